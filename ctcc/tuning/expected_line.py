"""One line of the baseline's output, with the fields that are allowed to change."""

from collections.abc import Callable

from ctcc.tuning.fields import Field, agree, significant_digits, split_fields


class ExpectedLine:
    def __init__(self, text: str, tolerance: float | None) -> None:
        self.text = text
        self.fields = split_fields(text)
        self.free: set[int] = set()
        self._tolerance = tolerance
        self._stretches = False  # the free fields are one run, whose number of fields varies too

    def matches(self, text: str) -> bool:
        if text == self.text:
            return True
        if not self.free and self._tolerance is None:
            return False
        actual = split_fields(text)
        if self._stretches:
            before, after = min(self.free), len(self.fields) - 1 - max(self.free)
            head, tail = self._common_ends(actual)
            return head >= before and tail >= min(after, len(actual) - head) and len(actual) >= before + after
        return len(actual) == len(self.fields) and all(map(self._fits, range(len(actual)), actual))

    def widen(self, text: str) -> None:
        """Free whatever differs in this other run of the baseline."""
        actual = split_fields(text)
        if len(actual) == len(self.fields):
            self.free |= {index for index, field in enumerate(actual) if not self._fits(index, field)}
        else:
            head, tail = self._common_ends(actual)
            last = max(len(self.fields) - 1, 0)
            self.free |= {min(head, last), min(max(head, last - tail), last)}
            self._stretches = bool(self.fields)
        if self._stretches:
            self.free = set(range(min(self.free), max(self.free) + 1))

    def free_where(self, test: Callable[[Field], bool]) -> None:
        if not self._stretches:
            self.free |= {index for index, field in enumerate(self.fields) if test(field)}

    def rounds_differently(self, text: str) -> bool:
        """Whether a result differs in its last digits only, as a sum in another order does."""
        return any(
            ours.kind == "number"
            and not ours.looks_timed
            and significant_digits(ours.number) >= 6
            and abs(float(ours.number) - 2e9) > 5e8  # not a Unix time
            and not agree(ours, theirs, self._tolerance)
            and agree(ours, theirs, 1e-5)
            for ours, theirs in zip(self.fields, split_fields(text), strict=False)
        )

    @property
    def free_fields(self) -> list[Field]:
        return [field for index, field in enumerate(self.fields) if index in self.free]

    @property
    def keeps_a_result(self) -> bool:
        return any(field.is_result for index, field in enumerate(self.fields) if index not in self.free)

    def _fits(self, index: int, actual: Field) -> bool:
        return index in self.free or agree(self.fields[index], actual, self._tolerance)

    def _common_ends(self, actual: list[Field]) -> tuple[int, int]:
        """How many fields agree at the start, and then how many at the end."""
        shorter = min(len(self.fields), len(actual))
        head = tail = 0
        while head < shorter and agree(self.fields[head], actual[head], self._tolerance):
            head += 1
        while head + tail < shorter and agree(self.fields[-1 - tail], actual[-1 - tail], self._tolerance):
            tail += 1
        return head, tail
