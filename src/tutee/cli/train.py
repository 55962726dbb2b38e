import tutee
from tutee.cli import options
from tutee.cli.inspect import show_model
from tutee.cli.output import progress_bars


def train(
    data: options.Data,
    out: options.Out,
    domain: options.Domain = None,
    rows: options.Rows = "all",
    architecture: options.Architecture = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Train a model on labelled samples."""
    options.check_out(out, data)
    samples = tutee.read(data, domain=domain, rows=rows)
    with progress_bars() as progress:
        model = tutee.train(samples, architecture, seed=seed, progress=progress)
    model.save(out)
    show_model(model, out, as_json)
