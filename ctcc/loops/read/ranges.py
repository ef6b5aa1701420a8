"""What a range-based `for` goes through: an array, or libstdc++'s `array`, `vector` or `span`."""

from __future__ import annotations

from msgspec import Struct

from ctcc.loops.ir import LONG, POINTER, Const, Expr, Load, Refusal, binary, cast
from ctcc.loops.read.places import Memory, Place, advanced
from ctcc.loops.read.records import is_made_by
from ctcc.loops.read.syntax import Node

# With an allocator that has no state, a vector is its start, its end and the end of its storage.
_VECTOR_SIZE, _SPAN_SIZE = 3 * POINTER.size, 2 * POINTER.size


class Range(Struct, frozen=True):
    """`position` is the variable that the compiler declares, from which `element` gets its value."""

    element: Node
    whole: Node
    position: Node
    body: list[Node]

    @property
    def step(self) -> int:
        return self.position.type.inner.size

    def limits(self) -> tuple[str, str]:
        kind = self.whole.type
        return "0", str(kind.size // self.step) if kind.is_array else f"({self.whole.text}).size()"

    def extent(self, place: Place) -> tuple[Expr, Expr]:
        """The first element's address, and how many there are."""
        kind, text = self.whole.type, self.whole.text
        if not isinstance(place, Memory):
            raise Refusal(f"it goes through {self.whole.quoted}, which is declared in the loop")
        if kind.is_array or (kind.library_class == "array" and not kind.clang.spelling.endswith(" 0>")):
            return place.address, Const(LONG, kind.size // self.step)

        def word(offset: int) -> Expr:
            return advanced(place.address, Const(LONG, offset))

        shape = (kind.library_class, kind.size) if self.position.type.is_iterator else None
        if shape == ("vector", _VECTOR_SIZE):
            start, end = (Load(POINTER, word(offset), text) for offset in (0, POINTER.size))
            return start, binary("/", binary("-", cast(LONG, end), cast(LONG, start)), Const(LONG, self.step))
        if shape == ("span", _SPAN_SIZE) and (offset := kind.clang.get_offset("_M_ptr") // 8) >= 0:
            return Load(POINTER, word(offset), text), Load(LONG, word(POINTER.size - offset), text)
        raise Refusal(f"it goes through a `{kind.clang.spelling}`")


def range_of(loop: Node) -> Range:
    element, whole, body = loop.children
    given = element.initialiser if element.kind == "VAR_DECL" else None
    names = (
        each.referenced for each in (given.descendants() if given else ()) if each.kind == "DECL_REF_EXPR"
    )
    position = next((each for each in names if each.name.startswith("__begin")), None)
    # libclang's tree leaves out a statement before the declaration.
    if ";" in loop.unit.text_of(loop.span[0], whole.span[0]):
        raise Refusal("its head holds a statement")
    if any(map(is_made_by, whole.descendants())):
        raise Refusal(f"it goes through {whole.quoted}, which is a temporary")
    if position is None or position.type.kind != "POINTER":
        raise Refusal(f"it goes through {whole.quoted} by more than a pointer")
    return Range(element, whole, position, body.children if body.kind == "COMPOUND_STMT" else [body])
