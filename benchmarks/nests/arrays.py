"""The ways in which a nest is given an array, and which elements it touches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from benchmarks.nests.counters import Loop, Sizes, Span
from benchmarks.nests.values import Type

Box = list[tuple[int, int]]  # the least and greatest subscript in each dimension


class Form(Enum):
    FLAT = auto()  # a[i * a_1 + j], a[i] or *a
    SQUARE = auto()  # a[i * n + j]
    HELPER = auto()  # a[place(i, j, a_1)]
    MEMBER = auto()  # a->values[i * a->stride + j]
    VARIABLE = auto()  # double (*a)[a_1]
    FIXED = auto()  # double (*a)[72]
    STATIC = auto()
    TABLE = auto()  # double **a
    VECTOR = auto()  # also of vectors
    ACCESSOR = auto()  # a(i, j)


# The nest gets a copy of the driver's memory, so these overlap nothing.
COPIED = (Form.STATIC, Form.VECTOR)
# The rows of these may run into each other.
ANY_STRIDE = (Form.FLAT, Form.HELPER, Form.MEMBER, Form.TABLE, Form.ACCESSOR)


@dataclass(frozen=True)
class Subscript:
    text: str
    span: Span


@dataclass
class Array:
    name: str
    fields: tuple[Type, ...]  # With several, an element is a struct.
    form: Form
    axes: tuple[Loop, ...]
    is_written: bool = False
    is_alone: bool = False  # Values from another array would break what the nest assumes of this one's.
    is_ragged: bool = False  # In some calls one row is shorter.
    pair_type: str = ""  # a type of the nest's own for two fields
    accesses: list[tuple[Sequence[Loop], Sequence[Subscript]]] = field(default_factory=list)

    @property
    def layout(self) -> str:
        return "".join(each.code for each in self.fields)

    @property
    def element(self) -> str:
        return self.fields[0].name if len(self.fields) == 1 else self.pair_type or f"record_{self.layout}"

    @property
    def element_bytes(self) -> int:
        end = 0
        for size in (*(each.bits // 8 for each in self.fields), 0):
            alignment = size or max(each.bits for each in self.fields) // 8
            end += -end % alignment + size
        return end

    def access(self, loops: Sequence[Loop], subscripts: Sequence[Subscript]) -> str:
        """The text of an element, which is touched whenever none of these loops is empty."""
        self.accesses.append((loops, subscripts))
        name, texts = self.name, [each.text for each in subscripts]
        if not texts:
            return f"(*{name})"
        if self.form is Form.ACCESSOR:
            return f"{name}({', '.join(texts)})"
        if self.form is Form.HELPER:
            return f"{name}[place({texts[0]}, {texts[1]}, {name}_1)]"
        if self.form not in (Form.FLAT, Form.SQUARE, Form.MEMBER):
            return name + "".join(f"[{text}]" for text in texts)
        index = texts[0]
        for axis, text in enumerate(texts[1:], 1):
            stride = {Form.SQUARE: self.axes[-1].size, Form.MEMBER: f"{name}->stride"}.get(self.form)
            index = f"{f'({index})' if ' ' in index else index} * {stride or f'{name}_{axis}'} + {text}"
        return f"{name}->values[{index}]" if self.form is Form.MEMBER else f"{name}[{index}]"

    def boxes(self, sizes: Sizes) -> list[Box]:
        return [
            [subscript.span(sizes) for subscript in subscripts]
            for loops, subscripts in self.accesses
            if all(low <= high for low, high in (loop.span(sizes) for loop in loops))
        ]

    def lengths(self, boxes: list[Box]) -> list[int]:
        return [max((box[axis][1] + 1 for box in boxes), default=0) for axis in range(len(self.axes))]
