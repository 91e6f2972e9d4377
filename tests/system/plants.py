"""Sampled plants whose true response is known, and signals to drive them."""

import numpy as np


def levels(rng, count, longest_hold):
    holds = rng.integers(longest_hold // 5, longest_hold + 1, count)
    return np.repeat(rng.uniform(-1, 1, count), holds)[:count]


def lags(u, *time_constants, dead=0):
    """Distinct lags of gain 1 after a dead time, from rest at 0, with u held over each sample."""
    y = np.zeros(len(u))
    for own in time_constants:
        weight = np.prod([own / (own - other) for other in time_constants if other != own])
        pole, x = np.exp(-1 / own), 0
        for t in range(dead + 1, len(u)):
            x = pole * x + (1 - pole) * u[t - dead - 1]
            y[t] += np.real(weight * x)
    return y


def noisy(rng, y, sigma):
    return y + rng.normal(0, sigma, len(y))


def learn(python, inputs, outputs, **settings):
    """A new session that has seen these columns, given by name."""
    session = python.open(f"s{len(python.sessions())}", inputs=list(inputs), outputs=list(outputs),
                          **settings)
    session.push(np.column_stack([*inputs.values(), *outputs.values()]))
    return session
