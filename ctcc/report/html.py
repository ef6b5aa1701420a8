"""A search's summary as one HTML page that needs no script and no other file."""

import math
import shlex
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, count

from jinja2 import Environment, PackageLoader, StrictUndefined

from ctcc.report.redaction import redacted
from ctcc.report.terminal import describe_extras, describe_settings
from ctcc.searching.summary import Summary

_MOST_TICKS = 6
_RATIO_STEPS = (0.02, 0.05, 0.1, 0.2, 0.5)


@dataclass(frozen=True)
class RatioAxis:
    """Logarithmic, so that half as fast and twice as fast are equally far from the baseline."""

    low: float
    high: float

    @classmethod
    def around(cls, ratios: Iterable[float]) -> "RatioAxis":
        shown = [0.98, 1.02, *ratios]
        margin = (max(shown) / min(shown)) ** 0.06
        return cls(min(shown) / margin, max(shown) * margin)

    def percent(self, ratio: float) -> float:
        within = min(max(ratio, self.low), self.high)
        return round(100 * math.log(within / self.low) / math.log(self.high / self.low), 2)

    def ticks(self) -> list[float]:
        for step in _RATIO_STEPS if self.high / self.low < 5 else ():
            steps = range(math.ceil((self.low - 1) / step), math.floor((self.high - 1) / step) + 1)
            if len(steps) <= _MOST_TICKS:
                return [1 + step * index for index in steps]
        powers = range(math.ceil(math.log2(self.low)), math.floor(math.log2(self.high)) + 1)
        return [2.0**power for power in powers if power % math.ceil(len(powers) / _MOST_TICKS) == 0]


def render(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("ctcc.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(shell=shlex.join, settings=describe_settings)
    return environment.get_template(f"{template}.html.jinja").render(values)


def render_report(summary: Summary) -> str:
    shown = redacted(summary)
    candidates = shown["candidates"]
    return render(
        "search",
        search=shown,
        is_redacted=shown != summary,
        extras=describe_extras(summary),
        finished=time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(summary["finished_at"])),
        axis=RatioAxis.around([summary["speedup"], *filter(None, (each["speedup"] for each in candidates))]),
        contribution_axis=RatioAxis.around(
            ratio for each in summary["contributions"] for ratio in each["interval"] or [each["speedup"]]
        ),
        best_so_far=list(accumulate((each["speedup"] or 1.0 for each in candidates), max, initial=1.0))[1:],
        trial_step=round_step(len(candidates)),
        ranked=sorted(candidates, key=lambda each: -(each["speedup"] or 0)),
    )


def round_step(trials: int) -> int:
    steps: Iterator[int] = (digit * 10**power for power in count() for digit in (1, 2, 5))
    return next(step for step in steps if trials <= step * _MOST_TICKS)
