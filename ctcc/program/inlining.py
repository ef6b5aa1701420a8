"""Small functions that every compiler inlines, so that a loop that calls one has no call in it."""

from __future__ import annotations

from ctcc.program.counts import count_loops
from ctcc.program.indices import field, read_polynomial, symbol
from ctcc.program.lexical import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node, Parser

    from ctcc.program.indices import Polynomial
    from ctcc.program.outline import FunctionSpan

_MAX_INLINED_TOKENS = 100


class Accessor:
    """A function that only returns an array element, such as `at(i, j) { return cells[i*n + j]; }`."""

    def __init__(self, parameters: list[bytes], element: Node, text: bytes) -> None:
        self._parameters, self._text = parameters, text
        self._indices: list[Node] = []
        while element.type == "subscript_expression":
            self._indices.insert(0, element.named_children[-1])
            element = field(element, "argument")
        self.array = symbol(element, text)

    def subscripts(self, arguments: list[Polynomial]) -> list[Polynomial]:
        values = dict(zip(self._parameters, arguments, strict=True))
        return [read_polynomial(index, self._text, values) for index in self._indices]


class SmallFunctions:
    """Short functions with no loop or call. `accessors` is keyed by name and number of parameters."""

    def __init__(self, masked: bytes, shapes: dict[FunctionSpan, bytes], parser: Parser) -> None:
        self.names: set[bytes] = set()
        self.accessors: dict[tuple[bytes, int], Accessor] = {}
        for function, shape in shapes.items():
            if len(shape) > _MAX_INLINED_TOKENS or count_loops(shape) or _has_call(shape):
                continue
            self.names.add(function.name)
            if shape.startswith(b"{r") and shape.endswith(b"];}") and shape.count(b";") == 1:
                self._read_accessor(function, b"void f()" + masked[function.start : function.end], parser)

    def _read_accessor(self, function: FunctionSpan, text: bytes, parser: Parser) -> None:
        end = text.rindex(b"]")
        bracket = parser.parse(text).root_node.named_descendant_for_byte_range(text.index(b"return") + 6, end)
        element = bracket.named_children[-1] if bracket and bracket.type == "return_statement" else bracket
        parameters = [names[-1] for part in function.parameters.split(b",") if (names := words(part))]
        if element and element.type == "subscript_expression":
            self.accessors[function.name, len(parameters)] = Accessor(parameters, element, text)


def _has_call(shape: bytes) -> bool:
    return any(call in shape for call in (b"n(", b"o(", b"h(", b"y("))
