"""What each question to a model costs a client, at two sizes of model and with no settings."""

import sys
import timeit

import numpy as np

import narxd

PLANS = np.random.default_rng(2).uniform(-1, 1, (1000, 50))
QUERIES = {
    "status": lambda session: session.status(),
    "linearize": lambda session: session.linearize(),
    "model": lambda session: session.model(),
    **{f"model as {form}": lambda session, form=form: session.call("model", format=form)
       for form in ("c", "fmu", "mat")},
    "export": lambda session: session.export(),
    "forecast, 100 steps": lambda session: session.forecast([[0.5]], steps=100),
    "forecast, 10,000 steps": lambda session: session.forecast([[0.5]], steps=10_000),
    "forecast, 100,000 steps": lambda session: session.forecast([[0.5]], steps=100_000),
    "forecast, 50 steps": lambda session: session.forecast(PLANS[0]),
    "  with the Jacobian": lambda session: session.forecast(PLANS[0], jacobian=True),
    "1,000 such plans": lambda session: session.forecast_plans(PLANS),
    "  without sigma": lambda session: session.forecast_plans(PLANS, sigma=False),
    "  without the blend": lambda session: session.forecast_plans(PLANS, blend=False),
    "  out of range": lambda session: session.forecast_plans(2 * PLANS),
    "400 with the Jacobian": lambda session: session.forecast_plans(PLANS[:400], jacobian=True),
    "Jacobian, 1,000 by 1,000": lambda session: session.forecast(PLANS[:20].ravel(), jacobian=True),
    "Jacobian, 100,000 by 10": lambda session: session.forecast(PLANS[0, :10], 100_000,
                                                                jacobian=True),
}

u = np.random.default_rng(1).uniform(-1, 1, 3000)
y = np.convolve(u + u**2, [0, 3, 2, 1])[:len(u)]
with narxd.private(sys.argv[1]) as client:
    sessions = [client.open(f"s{nodes}", inputs=["u"], outputs=["y"], lags=[2, 3, 1],
                            model={"hidden": [nodes]}) for nodes in (8, 88)]
    sessions.append(client.open("default", inputs=["u"], outputs=["y"]))
    for each in sessions:
        each.push({"u": u, "y": y})
    print(f"{'Queries from Python, ms':26}"
          + "".join(f"{each.status()['parameters']:6} parameters" for each in sessions))
    for label, query in QUERIES.items():
        times = [min(timeit.repeat(lambda: query(each), number=1, repeat=7)) for each in sessions]
        print(f"{label:26}" + "".join(f"{1e3 * seconds:17.2f}" for seconds in times))
