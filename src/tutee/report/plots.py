"""Plots as SVG images. Names in them are drawn as they are, never as formulas."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter
from numpy.typing import ArrayLike

from tutee.tables import printable

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tutee",
    "text.parse_math": False,
    "text.usetex": False,
    "font.family": "sans-serif",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_BLUE, _GREY = "#2a6fb0", "#b9c0c7"
_LONGEST_NAME = 28
_MOST_NUMBERED_CLASSES, _MOST_NAMED_CLASSES = 14, 40


@dataclass
class Plot:
    title: str
    caption: str
    source: str = ""
    """A data URL."""


@contextmanager
def _drawing(plot: Plot, height: float = 3.6) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type, unused-ignore]
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, with fonts of its own.
        figure = Figure((5.6, height), layout="constrained")
        yield figure.subplots()
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    plot.source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _short(names: Sequence[str]) -> list[str]:
    return [name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…" for name in map(printable, names)]


def bars(plot: Plot, rows: Sequence[tuple[str, float, bool]], are_shares: bool = False) -> Plot:
    """Each row is a name, a value, and whether it stands out."""
    names, values, marked = zip(*rows, strict=True)
    with _drawing(plot, 1 + 0.3 * len(rows)) as axes:
        drawn = axes.barh(range(len(rows)), values, color=[_BLUE if mark else _GREY for mark in marked])
        axes.bar_label(drawn, fmt="{:.0%}" if are_shares else "{:.2f}", padding=3)
        axes.set_yticks(range(len(rows)), _short(names))
        axes.invert_yaxis()
        axes.margins(x=0.12)
        axes.get_xaxis().set_visible(False)
        axes.spines["bottom"].set_visible(False)
    return plot


def curves(plot: Plot, lines: Mapping[str, Mapping[str, float] | Mapping[int, float]], across: str) -> Plot:
    """Shares, by step or by name."""
    with _drawing(plot) as axes:
        for name, line in zip(_short(list(lines)), lines.values(), strict=True):
            axes.plot(list(line), list(line.values()), marker="o" if len(line) < 20 else "", label=name)  # type: ignore[arg-type]
        _show_shares(axes, across)
        axes.legend(frameon=False)
    return plot


def against_size(plot: Plot, points: Mapping[str, tuple[float, float]]) -> Plot:
    """Each point is bytes and a share."""
    with _drawing(plot) as axes:
        for name, point in zip(_short(list(points)), points.values(), strict=True):
            axes.plot(*point, "o", label=name)
        sizes = [size for size, _ in points.values()]
        axes.set(xscale="log", xlim=(10 ** np.floor(np.log10(min(sizes))), 10 ** np.ceil(np.log10(max(sizes)) + 0.01)))
        axes.xaxis.set_major_formatter(EngFormatter("B"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        _show_shares(axes, "memory")
        axes.legend(frameon=False, loc="lower right")
    return plot


def _show_shares(axes: Axes, across: str) -> None:
    axes.set(xlabel=across, ylim=(0, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color="#e8ebee")


def confusion(plot: Plot, classes: Sequence[str], counts: ArrayLike) -> Plot:
    table = np.asarray(counts)
    shares = table / np.maximum(table.sum(1, keepdims=True), 1)
    with _drawing(plot, 5) as axes:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        axes.set(xlabel="answer", ylabel="label")
        if len(classes) <= _MOST_NAMED_CLASSES:
            size = min(10, 170 / len(classes))
            axes.set_xticks(range(len(classes)), _short(classes), rotation=45, ha="right", size=size)
            axes.set_yticks(range(len(classes)), _short(classes), size=size)
        for row, column in np.argwhere(table) if len(classes) <= _MOST_NUMBERED_CLASSES else ():
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(table[row, column]), ha="center", va="center", color=colour, size=9)
    return plot
