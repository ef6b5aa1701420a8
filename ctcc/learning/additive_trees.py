"""Boosted trees as whole numbers, evaluated for many rows at once with neither scikit-learn nor NumPy.

A column is one long integer with 32 bits for each row, so that one subtraction compares all rows.
"""

from __future__ import annotations

from array import array
from operator import add
from typing import TYPE_CHECKING, Any

from ctcc.learning.model_files import numbers

if TYPE_CHECKING:
    from collections.abc import Sequence

VALUE_SCALE = 4096
_LANE_BYTES, _TOP_BIT = 4, 31


class AdditiveTrees:
    """A split's left child comes next, and its right child `skip` nodes further on. A leaf's `skip` is 0.

    `number` is a split's greatest value on the left, or a leaf's value.
    """

    def __init__(self, data: dict[str, Any], columns: int) -> None:
        self._skip, self._roots = numbers(data["skip"]), numbers(data["roots"])
        nodes = len(self._skip)
        self._column, self._number = numbers(data["column"], nodes), numbers(data["number"], nodes)
        (self._base,) = numbers([data["base"]])
        is_within = max(map(add, range(nodes), self._skip)) < nodes and max(self._roots) < nodes
        if not is_within or min(*self._skip, *self._roots, *self._column) < 0 or max(self._column) >= columns:
            raise ValueError("a tree names a node or a feature that does not exist")

    def predict(self, rows: Sequence[Sequence[int]]) -> list[float]:
        if not rows:
            return []
        ones = _packed([1] * len(rows))
        tops = ones << _TOP_BIT
        columns = [tops - _packed(each) for each in zip(*rows, strict=True)]
        skips, places, values = self._skip, self._column, self._number
        on_the_left: dict[int, int] = {}
        total = tops
        for root in self._roots:
            waiting = [(root, ones)]
            for node, here in waiting:  # which grows
                while skip := skips[node]:
                    if (left := on_the_left.get(key := values[node] << 16 | places[node])) is None:
                        left = on_the_left[key] = (
                            columns[places[node]] + ones * values[node] & tops
                        ) >> _TOP_BIT
                    if not (left := left & here):
                        node += skip
                        continue
                    if left != here:
                        waiting.append((node + skip, here ^ left))
                    node, here = node + 1, left
                total += here * values[node]
        sums = array("I", (total & ones * (2**32 - 1)).to_bytes(_LANE_BYTES * len(rows), "little"))
        return [(each - 2**_TOP_BIT + self._base) / VALUE_SCALE for each in sums]


def _packed(column: Sequence[int]) -> int:
    return int.from_bytes(array("I", column), "little")
