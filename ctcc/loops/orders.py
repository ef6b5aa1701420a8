"""The orders into which a nest's loops can be put, before any of them gets lanes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module

from msgspec import Struct

from ctcc.loops.ir import Nest, Refusal
from ctcc.loops.schedule import Step
from ctcc.loops.transforms.distribute import Distribute
from ctcc.loops.transforms.reorder import sole_inner
from ctcc.loops.walk import loops

# Modules of `transforms`. A step tests its own legality, and the model says whether it gains.
REORDERINGS = ("reorder", "fuse", "reverse")
_PROPOSALS: list[Callable[[Nest], Iterable[Step]]] = [
    import_module(f"ctcc.loops.transforms.{name}").proposals for name in REORDERINGS
]
_MOST_STEPS, _MOST_ORDERS, _MOST_ATTEMPTS = 3, 8, 16


class Order(Struct, frozen=True, eq=False):
    steps: tuple[Step, ...]
    nest: Nest


def orders_of(nest: Nest) -> list[Order]:
    """The source's own first, and then those with the fewest steps."""
    found, attempts = [Order((), nest), *_distributed(nest)], 0
    for order in found:  # which grows
        taken = [each for each in order.steps if not isinstance(each, Distribute)]
        for step in (each for proposals in _PROPOSALS for each in proposals(order.nest)):
            if len(taken) == _MOST_STEPS or len(found) == _MOST_ORDERS or attempts == _MOST_ATTEMPTS:
                break
            if taken and _loops_of(step) == _loops_of(taken[-1]):
                continue
            attempts += 1
            with suppress(Refusal):
                if (changed := step.apply(order.nest)).body not in [each.nest.body for each in found]:
                    found.append(Order((*order.steps, step), changed))
    return found


def _loops_of(step: Step) -> set[object]:
    """A second step on the same loops would undo the first."""
    return {type(step), *(getattr(step, name, None) for name in ("loop", "inner", "second"))}


def _distributed(nest: Nest) -> list[Order]:
    """As far as it goes, if that leaves a loop with only another in it."""
    steps: list[Step] = []
    for origin in [each.origin for each in reversed(loops(nest.body)) if loops(each.body)]:
        with suppress(Refusal):
            if origin and not all(sole_inner(each) for each in loops(nest.body) if each.origin == origin):
                nest, steps = Distribute(origin).apply(nest), [*steps, Distribute(origin)]
    is_useful = any(each.origin and each.origin.part and sole_inner(each) for each in loops(nest.body))
    return [Order(tuple(steps), nest)] if steps and is_useful else []
