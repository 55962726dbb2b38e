"""Results that are kept as they come, so that an experiment can be stopped and run again."""

import json
import sys
from pathlib import Path

import numpy as np


class Results:
    def __init__(self, path: Path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        lines = (json.loads(line) for line in path.read_text().splitlines() if line.endswith("}"))
        self._path, self._known = path, {line["key"]: line["value"] for line in lines}

    def get(self, key, compute, *arguments, **options):
        if (key := " / ".join(map(str, key))) not in self._known:
            self._known[key] = value = json.loads(json.dumps(compute(*arguments, **options), default=float))
            with self._path.open("a") as file:
                file.write(f"\n{json.dumps({'key': key, 'value': value})}")
            print(key, file=sys.stderr, flush=True)
        return self._known[key]


def standard_error(values):
    return np.std(values, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan


def with_error(values, digits=1):
    """The mean and its standard error."""
    error = f" ± {standard_error(values):.{digits}f}" if len(values) > 1 else ""
    return f"{np.mean(values):.{digits}f}{error}"


def table(header, rows):
    """Print cells by row name as Markdown."""
    lines = [header, *([name, *cells] for name, cells in rows.items())]
    first, *rest = (f"| {' | '.join(map(str, line))} |" for line in lines)
    print("", first, "|---" * len(header) + "|", *rest, sep="\n", flush=True)


def plot(path, panels, across, up):
    """`panels` holds, by title and line, each run's value at each place on the axis. Bands are standard errors."""
    from matplotlib.figure import Figure

    columns = min(4, len(panels))
    rows = -(-len(panels) // columns)
    figure = Figure((3 * columns + 1.8, 2.6 * rows), layout="constrained")
    for place, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=title, xlabel=across)
        for name, line in lines.items():
            means = np.array([np.mean(values) if len(values) else np.nan for values in line.values()])
            errors = np.array([standard_error(values) for values in line.values()])
            axes.plot(list(line), means, label=name, marker="o" if len(line) < 12 else None, markersize=4)
            axes.fill_between(list(line), means - errors, means + errors, alpha=0.1)
        axes.tick_params("x", labelrotation=30 * any(len(str(at)) > 5 for at in line))
    figure.supylabel(up)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right")
    figure.savefig(path, dpi=80)
