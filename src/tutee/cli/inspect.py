from pathlib import Path

import tutee
from tutee.cli import options
from tutee.cli.output import show
from tutee.tables import table


def inspect(model: options.ModelFile, as_json: options.Json = False) -> None:
    """Show a model's classes, input, accuracy, origin and cost."""
    show_model(tutee.Model.load(model), model, as_json)


def show_model(model: "tutee.Model", path: Path, as_json: bool) -> None:
    from tutee.model.cost import measure

    metadata, cost = model.metadata, measure(model)
    calibration, lineage = metadata.calibration, metadata.lineage
    parents = ", ".join(parent.name for parent in lineage.parents)
    facts = {
        "File": path,
        "Model": f"{model.architecture}, made by {lineage.made_by}" + (f" from {parents}" if parents else ""),
        "Classes": ", ".join(model.classes),
        "Input": f"{model.layout}" + (f": {', '.join(model.layout.channels)}" if model.layout.channels else ""),
        "Accuracy": f"{calibration.accuracy:.1%} on {calibration.rows} rows of held-out {calibration.held_out}"
        if calibration
        else "unknown, and the probabilities are uncalibrated: nothing was held out",
        "Cost": cost,
    }
    result = {
        "file": str(path),
        "sha256": model.digest,
        **metadata.model_dump(mode="json", exclude={"familiarity"}),
        "cost": cost.model_dump(),
    }
    show(result, table(facts.items()), as_json)
