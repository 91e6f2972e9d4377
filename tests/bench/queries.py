"""What each question to a model costs a client, at two sizes of model."""

import sys
import timeit

import numpy as np

import narxd

QUERIES = {
    "status": lambda session: session.status(),
    "linearize": lambda session: session.linearize(),
    "model": lambda session: session.model(),
    "export": lambda session: session.export(),
    "forecast, 100 steps": lambda session: session.forecast([[0.5]], steps=100),
    "forecast, 10,000 steps": lambda session: session.forecast([[0.5]], steps=10_000),
    "forecast, 100,000 steps": lambda session: session.forecast([[0.5]], steps=100_000),
}

u = np.random.default_rng(1).uniform(-1, 1, 3000)
y = np.convolve(u + u**2, [0, 3, 2, 1])[:len(u)]
with narxd.private(sys.argv[1]) as client:
    sessions = [client.open(f"s{nodes}", inputs=["u"], outputs=["y"], lags=[2, 3, 1],
                            model={"hidden": [nodes]}) for nodes in (8, 88)]
    for each in sessions:
        each.push({"u": u, "y": y})
    print(f"{'Queries from Python, ms':26}"
          + "".join(f"{each.status()['parameters']:6} parameters" for each in sessions))
    for label, query in QUERIES.items():
        times = [min(timeit.repeat(lambda: query(each), number=1, repeat=7)) for each in sessions]
        print(f"{label:26}" + "".join(f"{1e3 * seconds:17.2f}" for seconds in times))
