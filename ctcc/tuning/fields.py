"""Splitting a line of a program's output into fields, and telling timings from results."""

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
RATE = (
    r"(?:[kmgt]?i?b|[kmgt]?it|[a-z]{3,})(?:/| per )(?:sec(?:ond)?|s)|[kmgt]?flops?|[kmg]ops|mips|fps"
    rf"|(?:{_DURATION})/[a-z]+"
)
_FIELD = re.compile(
    rf"(?P<clock>\d+(?::\d\d)+(?:\.\d+)?|\d+m ?\d+(?:\.\d+)?s)(?!\w)"
    rf"|(?P<rate>\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|{NUMBER}) ?[kmg]?\s*(?:{RATE})(?!\w)"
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
_RATE_LABEL = re.compile(rf"\b(?:{RATE}|throughput|bandwidth)\W*$", re.IGNORECASE)
_VERDICT = re.compile(r"ok|pass(ed)?|success(ful)?|correct|valid|verified|true|false|yes|no", re.IGNORECASE)
_LABEL_LENGTH = 48
_DIGITS = re.compile(r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
CLOCK_WORDS = re.compile(r"wall|cpu|elapsed|took|timers?\b|run(?:ning)?[ _]?time|execution", re.IGNORECASE)
SIMULATED_WORDS = re.compile(
    r"(?<![a-z])(?:simul|sim(?:[\W_]|time)|physical|virtual|(?:t|dt|period|time[ _]?step|step size)\W*$"
    r"|(?:model|final|end|stop|current|at|reached)[ _]time)",
    re.IGNORECASE,
)
_REAL_CLOCK = re.compile(r"wall|cpu|took|\bin\W*$", re.IGNORECASE)


@dataclass(frozen=True)
class Field:
    text: str
    kind: str  # clock, rate, duration, number or word
    number: str  # without its unit; empty for a clock or a word
    unit: str  # of a duration
    label: str  # the text just before it
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_integer(self) -> bool:
        return self.number.lstrip("+-").isdigit()

    @property
    def ticks(self) -> float:
        """Its value in units of its last printed place."""
        return abs(float(self.number)) / (resolution(self.number) or 1.0)

    @property
    def names_a_clock(self) -> bool:
        return bool(CLOCK_WORDS.search(self._own_label)) and not self.is_simulated

    @property
    def is_simulated(self) -> bool:
        return bool(SIMULATED_WORDS.search(self._own_label)) and not _REAL_CLOCK.search(self._own_label)

    @property
    def _own_label(self) -> str:
        """Less what belongs to the number before."""
        return re.split(r"(?<![a-z])\d+", self.label)[-1]

    @property
    def is_rate(self) -> bool:
        return self.kind == "rate" or (self.kind == "number" and bool(_RATE_LABEL.search(self.label)))

    @property
    def seconds_per_unit(self) -> float | None:
        """None unless it is written or labelled as a length of time."""
        unit = self.unit
        if self.kind == "number" and (label := _TIME_LABEL.search(self.label)):
            unit = label["unit"] or "s"
        return _seconds_per(unit) if unit else None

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
        if self.is_simulated or significant_digits(self.number) > 4:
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
            start=match.start(),
        )
        for match in _FIELD.finditer(line)
    ]


def significant_digits(number: str) -> int:
    return len(re.sub(r"\D", "", number.lower().partition("e")[0]).strip("0"))


def resolution(number: str) -> float:
    """One unit in the last printed place."""
    mantissa, _, exponent = number.lower().partition("e")
    return float(f"1e{int(exponent[:6] or 0) - len(mantissa.partition('.')[2])}")


def seconds_in(heading: str) -> float | None:
    """The unit of time that it names."""
    found = re.search(rf"(?<![a-z])(?:{_DURATION})(?![a-z])", re.sub(r"(?i)\bmins?", "", heading), re.I)
    return _seconds_per(found[0]) if found else None


def shape_of(line: str) -> str:
    """Equal for lines that differ only in their numbers and spacing."""
    return " ".join(_DIGITS.sub("#", line).split())


def _seconds_per(unit: str) -> float | None:
    return next(
        (scale for names, scale in _SECONDS_PER_UNIT.items() if re.fullmatch(names, unit, re.I)), None
    )
