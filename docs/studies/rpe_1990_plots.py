"""The figures of the 1990 study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

Array = npt.NDArray[np.float64]

TESTS = {"ee": "e with e", "ue": "u with e", "eeu": "e·u with e", "u2e": "u² with e",
         "u2e2": "u² with e²"}
WORST_INDEX_SHOWN = 10


def make_axes(rows: int, columns: int, size: tuple[float, float], **sharing: bool) -> Any:
    axes = Figure(size, dpi=100, layout="constrained").subplots(rows, columns, squeeze=False,
                                                                **sharing)
    for each in axes.flat:
        each.spines[["top", "right"]].set_visible(False)
    return axes


def plot_curves(path: Path, panels: Mapping[str, Mapping[str, Array]], step: int) -> None:
    """The error index against samples learnt. Each array has a row for each seed."""
    axes = make_axes(1, len(panels), (4.5 + 2.5 * len(panels), 4), sharey=True)[0]
    for each, (title, curves) in zip(axes, panels.items()):
        for label, runs in curves.items():
            samples = step * np.arange(1, runs.shape[1] + 1)
            low, median, high = np.percentile(np.minimum(runs, WORST_INDEX_SHOWN), [25, 50, 75], 0)
            each.semilogy(samples, median, label=label)
            each.fill_between(samples, low, high, alpha=0.12)
        each.set(title=title, xlabel="Samples learnt")
        each.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}",
                       minor_locator=NullLocator())
        each.grid(alpha=0.25)
    axes[0].set_ylabel("Error index: median and quartiles")
    axes[0].legend()
    axes[0].figure.savefig(path)


def plot_tests(path: Path, title: str, models: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """A row of the five correlation tests for each model, with a line for each input."""
    axes = make_axes(len(models), len(TESTS), (12, 0.8 + 1.8 * len(models)), sharey=True)
    for row, (name, tests) in zip(axes, models.items()):
        row[0].set_ylabel(name.replace(", ", ",\n"))
        for each, kind in zip(row, TESTS):
            curves = [test for test in tests if test["test"] == kind]
            for test in curves:
                each.plot(test["lags"], np.array(test["values"], float), linewidth=1,
                          label=test["input"], color=None if test["input"] else "black")
            if curves:
                each.axhspan(-curves[0]["band"], curves[0]["band"], color="0.88")
    for top, bottom, label in zip(axes[0], axes[-1], TESTS.values()):
        top.set_title(label)
        bottom.set_xlabel("Lag")
    if len(axes[0, -1].lines) > 1:
        axes[0, -1].legend(fontsize="x-small", ncol=2)
    axes[0, 0].figure.suptitle(f"{title}, with the 95% band")
    axes[0, 0].figure.savefig(path)


def plot_predictions(path: Path, title: str, measured: Array, predicted: Array, unit: str,
                     first: int) -> None:
    top, bottom = make_axes(2, 1, (10, 5), sharex=True)[:, 0]
    times = first + np.arange(len(measured))
    top.plot(times, measured, color="black", linewidth=1, label="Measured")
    top.plot(times, predicted, linewidth=1, label="RPE, one step ahead")
    top.set_title(title, loc="left")
    top.legend(ncol=2, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    bottom.plot(times, measured - predicted, linewidth=1)
    bottom.axhline(0, color="0.6", linewidth=0.5)
    bottom.set(xlabel=unit, ylabel="Residual")
    top.figure.savefig(path)
