"""One line of the baseline's output, with the fields that are allowed to change."""

from collections.abc import Callable

from ctcc.tuning.fields import Field, agree, significant_digits, split_fields


class ExpectedLine:
    def __init__(self, text: str, tolerance: float | None) -> None:
        self.text = text
        self.fields = split_fields(text)
        self.free: set[int] = set()
        self._tolerance = tolerance
        # If the number of fields varies: how many at the start and at the end are outside that stretch.
        self._ends: tuple[int, int] | None = None

    def matches(self, text: str) -> bool:
        if not self.varies and self._tolerance is None:
            return text == self.text
        aligned = self._align(split_fields(text))
        return aligned is not None and all(self._fits(index, field) for index, field in aligned)

    def widen(self, text: str) -> None:
        """Free whatever differs in this other run of the baseline."""
        actual = split_fields(text)
        if len(actual) == len(self.fields) and not self._ends:
            self.free |= {index for index, field in enumerate(actual) if not self._fits(index, field)}
            return
        count, shorter = len(self.fields), min(len(self.fields), len(actual))
        head = next((i for i in range(shorter) if not self._fits(i, actual[i])), shorter)
        tail = next((i for i in range(shorter) if not self._fits(count - 1 - i, actual[-1 - i])), shorter)
        overlap = max(0, head + tail - shorter)  # a repeated field, as in a progress bar
        old_head, old_tail = self._ends or (count, count)
        self._ends = head, tail = min(head - overlap, old_head), min(tail - overlap, old_tail)
        self.free |= set(range(head, count - tail))

    def free_where(self, test: Callable[[Field], bool]) -> None:
        self.free |= {index for index, field in enumerate(self.fields) if test(field)}

    def rounds_differently(self, text: str) -> bool:
        """Whether a result differs in its last digits only, as a sum in another order does."""
        return any(
            ours.kind == "number"
            and not ours.looks_timed
            and significant_digits(ours.number) >= 6
            and not 1.5e9 < float(ours.number) < 2.5e9  # a Unix time
            and not agree(ours, theirs, self._tolerance)
            and agree(ours, theirs, 1e-5)
            for ours, theirs in zip(self.fields, split_fields(text), strict=False)
        )

    @property
    def varies(self) -> bool:
        return bool(self.free or self._ends)

    @property
    def free_fields(self) -> list[Field]:
        return [field for index, field in enumerate(self.fields) if index in self.free]

    @property
    def keeps_a_result(self) -> bool:
        return any(field.is_result for index, field in enumerate(self.fields) if index not in self.free)

    def _fits(self, index: int, actual: Field) -> bool:
        return index in self.free or agree(self.fields[index], actual, self._tolerance)

    def _align(self, actual: list[Field]) -> list[tuple[int, Field]] | None:
        """Each field with the index of ours that it answers to; None if they cannot be lined up."""
        if not self._ends:
            return list(enumerate(actual)) if len(actual) == len(self.fields) else None
        head, tail = self._ends
        if len(actual) < head + tail:
            return None
        return [*enumerate(actual[:head]), *enumerate(actual[len(actual) - tail :], len(self.fields) - tail)]
