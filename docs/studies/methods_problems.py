"""The eight problems of Dhar, Tickoo, Koul and Dubey, and the errors that they report."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.float64]

IRIS_TEST_EACH = 15
SPIRAL_POINTS, SPIRAL_TEST_EACH = 97, 15


@dataclass
class Problem:
    """Rows hold the inputs, then the output. `paper` follows the order of the methods."""

    name: str
    nodes: int
    train: Array
    test: Array
    paper: list[float]
    classifies: bool = False
    spread: float = 1


def split(rows: Array, each: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Holds out the same number of rows from each class."""
    held = np.concatenate([rng.choice(np.flatnonzero(rows[:, -1] == label), each, replace=False)
                           for label in np.unique(rows[:, -1])])
    return rng.permutation(np.delete(rows, held, axis=0)), rows[held]


def iris(path: Path) -> Problem:
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    rows = np.column_stack([rows[:, :4] / 10, rows[:, 4] - rows[:, 4].min() + 1])
    return Problem("iris", 15, *split(rows, IRIS_TEST_EACH, np.random.default_rng(1)),
                   [2.00e-3, 1.75e-3, 1.92e-5, 9.64e-3, 3.99e-3, 1.20e-3, 1.14e-3, 1.21e-5], True,
                   spread=4)


def truth_table(bits: int, copies: int, noise: float, seed: int) -> Array:
    inputs = np.array(list(itertools.product([0.0, 1.0], repeat=bits)) * copies)
    blur = np.random.default_rng(seed).uniform(-noise, noise, inputs.shape)
    return np.column_stack([inputs + blur, inputs.sum(axis=1) % 2])


def xor() -> Problem:
    train = np.vstack([truth_table(2, 1, 0, 0), truth_table(2, 10, 0.1, 1)])
    return Problem("xor", 2, train, truth_table(2, 10, 0.1, 2),
                   [1.23e-3, 7.72e-3, 1.59e-8, 6.66e-5, 2.70e-3, 1.18e-4, 2.88e-9, 3.67e-7], True)


def parity() -> Problem:
    test = np.random.default_rng(1).permutation(truth_table(4, 1, 0.1, 2))[:10]
    return Problem("parity", 2, truth_table(4, 1, 0, 0), test,
                   [9.81e-7, 7.12e-7, 3.43e-8, 4.03e-7, 1.27e-4, 9.01e-7, 3.42e-3, 5.16e-4], True)


def spirals() -> Problem:
    step = np.arange(SPIRAL_POINTS)
    angle, radius = step * np.pi / 16, 0.5 * (104 - step) / 104
    arm = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    rows = np.column_stack([0.5 + np.vstack([arm, -arm]), np.repeat([1.0, 0.0], SPIRAL_POINTS)])
    return Problem("spirals", 15, *split(rows, SPIRAL_TEST_EACH, np.random.default_rng(1)),
                   [1.51e-1, 7.13e-1, 1.09e-1, 1.23e-1, 1.37e-1, 1.70e-1, 1.38e-1, 1.13e-1], True,
                   spread=4)


def curve(function: Callable[[Array], Array], high: float, counts: tuple[int, int]) -> list[Array]:
    rng = np.random.default_rng(1)
    return [np.column_stack([x := rng.uniform(0, high, count), function(x)]) for count in counts]


def cosine() -> Problem:
    train, test = curve(lambda x: np.asarray((np.cos(2 * x) + 1) / 3), np.pi, (200, 100))
    return Problem("cosine", 2, train, test,
                   [9.83e-6, 7.61e-5, 3.29e-7, 7.30e-6, 4.15e-5, 4.61e-6, 6.71e-6, 8.12e-7])


def log_gamma() -> Problem:
    train, test = curve(special.gammaln, 20, (1000, 100))
    return Problem("gamma", 20, train, test,
                   [2.25e-2, 8.97e-2, 1.25e-6, 5.01e-3, 5.68e-3, 5.23e-3, 4.12e-2, 7.16e-5])


def normal_tail() -> Problem:
    train, test = curve(lambda x: np.asarray(special.log_ndtr(-x)), 20, (1000, 100))
    return Problem("normal", 20, train, test,
                   [9.16e-1, 1.51e-1, 2.08e-9, 2.14e-2, 7.33e-3, 1.52e-2, 8.96e-2, 9.86e-8])


def chi_square_tail() -> Problem:
    points = np.random.default_rng(1).uniform(1, 100, (4000, 2))
    tail = special.chdtrc(points[:, 1], points[:, 0])
    rows = np.column_stack([points, np.log(tail)])[(tail > 1.757e-23) & (tail < 0.999)]
    return Problem("chi-square", 20, rows[:1000], rows[1000:1400],
                   [2.91, 2.01e-3, 1.72e-5, 4.87e-2, 5.71e-2, 4.20e-3, 1.16e-3, 6.42e-5])


def generated() -> list[Problem]:
    """All but iris, which needs a file."""
    return [xor(), parity(), spirals(), cosine(), log_gamma(), normal_tail(), chi_square_tail()]
