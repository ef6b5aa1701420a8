"""From gains at each size to the versions in the code."""

from math import log
from types import SimpleNamespace

import pytest

from ctcc.loops.choose import Forecast, choose


class Named(str):
    needs_vectoriser = False

    @property
    def is_wide(self):
        return "wide" in self

    @property
    def blocking(self):
        return SimpleNamespace(packs="packed" in self)


@pytest.mark.parametrize(
    ("speedups", "can_part", "expected"),
    [
        ({"a": (2, 2, 2), "b": (1.5, 2, 2.02)}, True, [("a", 0, 3)]),
        ({"a": (2, 2, 1.2), "b": (1.2, 1.5, 3)}, True, [("a", 0, 2), ("b", 2, 3)]),
        ({"a": (2, 2, 1.2), "b": (1.2, 1.5, 3)}, False, [("b", 0, 3)]),
        ({"a": (None, 2, None)}, True, [("a", 1, 2)]),
        ({"a": (None, 2, None)}, False, []),
        ({"a": (3, 1.02, 1.02)}, True, []),
        ({"wide": (3, 3, 3)}, True, []),
        ({"a": (2, 2, 2), "wide": (3, 3, 3)}, True, [("a wide", 0, 3)]),
        ({"a": (2, 2, 2), "packed": (3, 3, 3)}, True, [("a", 0, 1), ("packed", 1, 3)]),
    ],
)
def test_each_size_gets_its_best_safe_schedule_or_the_users_loop(speedups, can_part, expected):
    forecasts = [Forecast(Named(x), tuple(y and log(y) for y in own)) for x, own in speedups.items()]
    chosen = choose(forecasts, [can_part] * 2)
    assert [
        (" ".join(x.candidate for x in y.forecasts), y.sizes.start, y.sizes.stop) for y in chosen
    ] == expected
