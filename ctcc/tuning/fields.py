"""Splitting a line of a program's output into fields, and telling timings from results."""

import math
import re
from dataclasses import dataclass

NUMBER = r"[-+]?(?:(?:\d+\.\d*|\.\d+|\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan)"

_SECONDS_PER_UNIT = {
    r"ns|nsecs?|nanoseconds?": 1e-9,
    r"[uµμ]s|usecs?|microseconds?": 1e-6,
    r"ms|msecs?|milliseconds?": 1e-3,
    r"s|secs?|seconds?": 1.0,
    r"mins?|minutes?": 60.0,
}
_DURATION = "|".join(_SECONDS_PER_UNIT)
_RATE = (
    r"(?:[kmgt]?i?b|[kmgt]?it|[a-z]{3,})(?:/| per )(?:sec(?:ond)?|s)|[kmgt]?flops?|[kmg]ops|mips|fps"
    rf"|(?:{_DURATION})/[a-z]+"
)
_FIELD = re.compile(
    rf"(?P<clock>\d+(?::\d\d)+(?:\.\d+)?|\d+m ?\d+(?:\.\d+)?s)(?!\w)"
    rf"|(?P<rate>\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|{NUMBER}) ?[kmg]?\s*(?:{_RATE})(?!\w)"
    rf"|(?P<duration>{NUMBER})\s*(?P<unit>{_DURATION})(?![\w/])"
    rf"|(?P<number>{NUMBER})(?!\w)"
    r"|\w+|\S",
    re.IGNORECASE,
)
_TIME_LABEL = re.compile(
    rf"(?:(?:\b|_|run|wall|cpu)(?:time|elapsed|took|duration)|\b(?:seconds|secs?))"
    rf"(?:[\W_]+(?:taken|used|spent|was|is|in))*(?:[\W_]+(?P<unit>{_DURATION}))?\W*$",
    re.IGNORECASE,
)
_RATE_LABEL = re.compile(rf"\b(?:{_RATE}|throughput|bandwidth)\W*$", re.IGNORECASE)
_VERDICT = re.compile(r"ok|pass(ed)?|success(ful)?|correct|valid|verified|true|false|yes|no", re.IGNORECASE)
_LABEL_LENGTH = 48


@dataclass(frozen=True)
class Field:
    text: str
    kind: str  # clock, rate, duration, number or word
    number: str  # without its unit; empty for a clock or a word
    unit: str  # of a duration
    label: str  # the text just before it

    @property
    def is_rate(self) -> bool:
        return self.kind == "rate" or (self.kind == "number" and bool(_RATE_LABEL.search(self.label)))

    @property
    def seconds_per_unit(self) -> float | None:
        """None unless it is written or labelled as a length of time."""
        unit = self.unit
        if self.kind == "number" and (label := _TIME_LABEL.search(self.label)):
            unit = label["unit"] or "s"
        scales = (scale for names, scale in _SECONDS_PER_UNIT.items() if re.fullmatch(names, unit, re.I))
        return next(scales, None)

    @property
    def looks_timed(self) -> bool:
        return self.kind == "clock" or self.is_rate or self.seconds_per_unit is not None

    @property
    def is_result(self) -> bool:
        """Whether it says something, where a label or punctuation would not."""
        if self.kind != "word":
            return True
        is_value = self.text.isalnum() and self.label.rstrip().endswith((":", "="))
        return is_value or any(map(str.isdigit, self.text)) or bool(_VERDICT.fullmatch(self.text))

    def could_be_coarse_timing(self, run_seconds: float) -> bool:
        """Whether a clock too coarse to differ between runs of this length could have printed it."""
        scale = self.seconds_per_unit
        if scale is None or scale > 1:  # `min` is as often a minimum
            return False
        if "simul" in self.label.lower() or significant_digits(self.number) > 4:
            return False
        return 0 <= float(self.number) * scale <= 1.2 * run_seconds + resolution(self.number) * scale / 2


def split_fields(line: str) -> list[Field]:
    return [
        Field(
            text=match[0],
            kind=next((kind for kind in ("clock", "rate", "duration", "number") if match[kind]), "word"),
            number=(match["rate"] or match["duration"] or match["number"] or "").replace(",", ""),
            unit=match["unit"] or "",
            label=line[max(0, match.start() - _LABEL_LENGTH) : match.start()],
        )
        for match in _FIELD.finditer(line)
    ]


def significant_digits(number: str) -> int:
    return len(re.sub(r"\D", "", number.lower().partition("e")[0]).strip("0"))


def resolution(number: str) -> float:
    """One unit in the last printed place."""
    mantissa, _, exponent = number.lower().partition("e")
    return float(f"1e{int(exponent[:6] or 0) - len(mantissa.partition('.')[2])}")


def agree(expected: Field, actual: Field, tolerance: float | None) -> bool:
    """Equal, or numbers within the tolerance. Integers and text have to be equal."""
    if expected.text == actual.text:
        return True
    if tolerance is None or not (expected.number and actual.number):
        return False
    if (expected.number + actual.number).replace("-", "").replace("+", "").isdigit():
        return False
    if expected.text.removeprefix(expected.number) != actual.text.removeprefix(actual.number):
        return False
    first, second = float(expected.number), float(actual.number)
    return math.isclose(first, second, rel_tol=tolerance) or (math.isnan(first) and math.isnan(second))


def plainly_agree(expected: str, actual: str, tolerance: float) -> bool:
    """A short cut for tables of numbers, which can be long. False only means: compare the fields."""
    try:
        return all(
            ours == theirs or ("." in ours and math.isclose(float(ours), float(theirs), rel_tol=tolerance))
            for ours, theirs in zip(
                expected.replace(",", " , ").split(), actual.replace(",", " , ").split(), strict=True
            )
        )
    except ValueError:
        return False
