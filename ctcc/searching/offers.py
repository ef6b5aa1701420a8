"""Makes one space of the knob values that each compiler offers."""

from collections import defaultdict
from collections.abc import Collection

from ctcc.toolchains.knobs import KNOBS, LOOP_KNOBS, split_loop_knob
from ctcc.tuning.space import Condition, Knob, Space


class Offers:
    def __init__(self) -> None:
        self._compilers: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._weights: dict[str, float] = {}
        self._costs: dict[str, float] = {}

    def add(self, compiler: str, name: str, value: str, weight: float, cost: float = 1.0) -> None:
        self._compilers[name][value].append(compiler)
        self._weights[name], self._costs[name] = weight, cost

    def space(self, compiler: Knob, user_knobs: Collection[str] = ()) -> Space:
        knobs = [
            Knob(
                name,
                tuple(value for value in _ordered_values(name) if value in values),
                self._weights[name],
                cost=self._costs[name],
                value_when={
                    value: [_condition(name, value, names, user_knobs)] for value, names in values.items()
                },
            )
            for name, values in self._compilers.items()
        ]
        return Space([compiler, *knobs])


def _ordered_values(name: str) -> tuple[str, ...]:
    return (LOOP_KNOBS if split_loop_knob(name) else KNOBS)[name.rpartition(".")[2]]


def _condition(name: str, value: str, compilers: list[str], user_knobs: Collection[str]) -> Condition:
    condition: dict[str, tuple[str, ...]] = {"compiler": tuple(compilers)}
    if name == "vector_width" and "target" not in user_knobs and value != "128":
        condition["target"] = ("full",)
    return condition
