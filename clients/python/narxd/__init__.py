"""Client of narxd, the daemon for real-time system identification.

    print(narxd.identify("run.csv", inputs="power", outputs="temperature"))

    with narxd.private() as client:
        oven = client.open("oven", inputs=["power"], outputs=["temperature"])
        results = oven.push(samples)
        print(results["temperature_pred"], oven.status()["verdict"])
"""

from .client import Client, connect
from .daemon import private
from .link import NarxError
from .outcome import Outcome
from .records import fit, identify
from .rows import Flag, Results, Samples, State
from .session import Session
from .subscription import Notice, Subscription

__all__ = [
    "Client", "Flag", "NarxError", "Notice", "Outcome", "Results", "Samples", "Session", "State",
    "Subscription", "connect", "fit", "identify", "private",
]
