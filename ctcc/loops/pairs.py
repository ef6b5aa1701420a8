"""Finds the stores that fill an array of pairs, such as complex numbers, to store whole vectors."""

from __future__ import annotations

from ctcc.loops.ir import Assign, Block, Element, Loop
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.walk import elements, targets
from ctcc.loops.work import CACHE_LINE


def skips_one(element: Element, counter: str) -> bool:
    """Whether successive iterations take every other element."""
    is_direct = not element.indirect and (element.row is None or counter not in element.row.names)
    return (
        is_direct
        and element.type.size >= 4
        and element.offset.coefficient(counter) == Polynomial.of(2 * element.type.size)
    )


def paired_stores(block: Block, counter: str) -> dict[int, int]:
    """By the place of each store that can wait, that of the store to its neighbour."""
    pairs: dict[int, int] = {}
    for place, statement in enumerate(block):
        first = statement.target if isinstance(statement, Assign) else None
        if not isinstance(first, Element) or not skips_one(first, counter) or place in pairs.values():
            continue
        for later, other in enumerate(block[place + 1 :], place + 1):
            touched = [each for each, _ in elements((other,)) if each.array == first.array]
            if isinstance(other, Loop) or not all(_is_other_half(each, first) for each in touched):
                break
            if isinstance(other, Assign) and isinstance(other.target, Element) and other.target in touched:
                is_next = abs((other.target.offset - first.offset).constant) == first.type.size
                pairs |= {place: later} if is_next and later not in pairs.values() else {}
                break
    return pairs


def reads_across_own_stores(loop: Loop) -> bool:
    """A vector would load what the last one has just stored lane by lane, and so wait for the cache."""
    paired = paired_stores(loop.body, loop.counter)
    alone = (each for place, each in enumerate(loop.body) if place not in (*paired, *paired.values()))
    stored = [each for each in targets(tuple(alone)) if isinstance(each, Element)]
    return any(
        _is_other_half(read, store) and 0 < (store.offset - read.offset).constant < CACHE_LINE
        for store in stored
        if skips_one(store, loop.counter)
        for read, _ in elements(loop.body)
        if read.array == store.array
    )


def _is_other_half(element: Element, first: Element) -> bool:
    gap, size = element.offset - first.offset, first.type.size
    return (
        element.type == first.type
        and element.row == first.row
        and not gap.names
        and gap.constant % (2 * size) == size
    )
