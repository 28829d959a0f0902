"""A running plan as an editor draws it: counts for each step, and what each filter measured."""

from collections import defaultdict
from collections.abc import Container
from math import isfinite

import numpy as np

from shotwright.engine.ledger import Account
from shotwright.export.rows import Row
from shotwright.gauges import Reading
from shotwright.graph.plan import Step

MAX_VALUES = 400  # more are sent as so many quantiles


class Watch:
    def __init__(self) -> None:
        self._accounts: dict[str, Account] = {}
        self._unclaimed: list[Reading] = []
        self._values: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
        self._limits: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)

    @property
    def accounts(self) -> list[Account]:
        return list(self._accounts.values())

    def read(self, reading: Reading) -> None:
        self._unclaimed.append(reading)

    def note(self, account: Account) -> None:
        """The engine reports a step's progress straight after its work, so the readings since are that step's."""
        self._accounts[id := account.step.id] = account
        while self._unclaimed:
            reading = self._unclaimed.pop(0)
            if isfinite(reading.value):
                self._values[id][reading.name][reading.item] = float(reading.value)
                sides = {"min": reading.low, "max": reading.high}
                self._limits[id, reading.name] |= {side: limit for side, limit in sides.items() if isfinite(limit)}

    def as_rows(self, ids: Container[str] | None = None) -> dict[str, Row]:
        return {
            id: {
                "type": account.step.node.type,
                "in": account.received,
                "kept": account.out,
                "dropped": account.dropped,
                "gauges": [self._gauge(account.step, name, values) for name, values in self._values[id].items()],
            }
            for id, account in self._accounts.items()
            if ids is None or id in ids
        }

    def _gauge(self, step: Step, name: str, by_item: dict[str, float]) -> Row:
        values = np.sort(list(by_item.values()))
        if len(values) > MAX_VALUES:
            values = np.quantile(values, np.linspace(0, 1, MAX_VALUES))
        limits = [
            {"side": side, "value": limit, "widget": _widget_for(step, side, name, limit)}
            for side, limit in self._limits[step.id, name].items()
        ]
        return {"name": name, "count": len(by_item), "values": values.tolist(), "limits": limits}


def _widget_for(step: Step, side: str, score: str, limit: float) -> str | None:
    """The one that set a limit, so that the mark can follow it."""
    alike = [name for name, value in step.values.items() if name.startswith(f"{side}_") and value == limit]
    return f"{side}_{score}" if f"{side}_{score}" in alike else alike[0] if len(alike) == 1 else None
