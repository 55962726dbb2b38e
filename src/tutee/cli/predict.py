import json
from typing import Annotated

from typer import Option

import tutee
from tutee.cli import options
from tutee.cli.output import note, write_csv
from tutee.cli.reading import Reader, reads_data
from tutee.errors import TuteeError, listing


@reads_data
def predict(
    read: Reader,
    model: options.ModelFile,
    data: options.Data,
    unknown: Annotated[bool, Option(help="Answer unknown for a sample that is far from every class.")] = True,
    same_units: options.SameUnits = False,
    as_json: options.Json = False,
) -> None:
    """Write each sample's time, class and confidence as CSV."""
    from tutee.stats.classes import missing
    from tutee.stats.familiarity import UNKNOWN
    from tutee.stats.metrics import accuracy

    classifier = tutee.Model.load(model)
    samples = read(data, classifier)
    if complaint := classifier.complaint(samples):
        if not same_units:
            raise TuteeError(f"{data}: {complaint}, or pass --same-units if they already are")
        classifier = classifier.with_metadata(extents=())
    predicted, probabilities = classifier.classify(samples, unknown=unknown)
    names, strange = classifier.classes, predicted.count(UNKNOWN) if unknown else 0
    is_scored = len(missing(samples.classes, names)) < len(samples.classes)
    score = accuracy(samples.labels, predicted) if is_scored else None
    whose = [] if samples.domain is None or len(set(samples.domain.tolist())) < 2 else samples.domain.tolist()
    is_folder = data.is_dir()
    answers = [
        ({"domain": whose[row]} if whose else {})
        | _place(samples.place(row), is_folder)
        | {"class": name, "confidence": confidence}
        for row, (name, confidence) in enumerate(zip(predicted, probabilities.max(1).round(4).tolist(), strict=True))
    ]
    if as_json:
        print(json.dumps({"predictions": answers, "accuracy": score, "unknown": strange}))
    else:
        write_csv([list(answers[0]), *(list(answer.values()) for answer in answers)])
        if score is not None:
            note(f"The answer is right for {score:.1%} of the {samples.labelled.sum()} labelled rows")
        elif samples.classes:
            note(f"No accuracy, since the model knows none of the labels {listing(samples.classes)}")
        if strange:
            note(f"{strange} of {len(samples)} rows are far from every class; --no-unknown gives each its likeliest")


def _place(place: dict[str, object], several_files: bool) -> dict[str, object]:
    if "start" not in place:
        return place
    return {"file": place["file"], "time": place["start"]} if several_files else {"time": place["start"]}
