import json
from typing import Annotated

from typer import Option

import tutee
from tutee.cli import options
from tutee.cli.output import note, write_csv


def predict(
    model: options.ModelFile,
    data: options.Data,
    domain: options.Domain = None,
    rows: options.Rows = "all",
    unknown: Annotated[bool, Option(help="Answer unknown for a sample that is far from every class.")] = True,
    as_json: options.Json = False,
) -> None:
    """Write each sample's class and confidence as CSV."""
    from tutee.stats.familiarity import UNKNOWN
    from tutee.stats.metrics import accuracy

    classifier = tutee.Model.load(model)
    samples = tutee.read(data, domain=domain, rows=rows)
    predicted, probabilities = classifier.classify(samples, unknown=unknown)
    names, strange = classifier.classes, predicted.count(UNKNOWN) if unknown else 0
    score = accuracy(samples.labels, [names[i] for i in probabilities.argmax(1)]) if samples.classes else None
    header = ("row", "class", "confidence")
    answers = list(zip(range(len(samples)), predicted, probabilities.max(1).round(4).tolist(), strict=True))
    if as_json:
        print(json.dumps({"predictions": [dict(zip(header, row, strict=True)) for row in answers], "accuracy": score}))
    else:
        write_csv(header, answers)
        if score is not None:
            note(f"The likeliest class is right for {score:.1%} of the {samples.labelled.sum()} labelled rows")
        if strange:
            note(f"{strange} of {len(samples)} rows are far from every class; --no-unknown gives each its likeliest")
