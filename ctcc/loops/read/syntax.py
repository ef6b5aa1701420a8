"""libclang's tree of a preprocessed unit.

It reads what the real compiler's preprocessor printed, so the two cannot disagree on a macro or a header.
"""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice
from typing import Any

from clang import cindex

from ctcc.loops.ir import DOUBLE, FLOAT, INT, POINTER, Const, Refusal, Type, integer
from ctcc.loops.read.built_ins import for_libclang, unreliable_trait

CASTS = ("CSTYLE_CAST_EXPR", "CXX_STATIC_CAST_EXPR", "CXX_FUNCTIONAL_CAST_EXPR", "CXX_CONST_CAST_EXPR")
FUNCTIONS = ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION")
_FILE = "unit"
_FLAGS = (
    "-undef",
    "-nostdinc",
    "-w",
    "-ferror-limit=0",
    "-fdollars-in-identifiers",
    "-fsized-deallocation",
)
# The values of CXBinaryOperatorKind and CXUnaryOperatorKind, from 1.
_BINARY = ".* ->* * / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,".split()  # noqa: SIM905
_UNARY = "++ -- ++ -- & * + - ~ ! __real__ __imag__ __extension__ co_await".split()  # noqa: SIM905
_EVALUATED_INTEGER, _EVALUATED_FLOAT = 1, 2
_SIGNED = ("CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG")
_UNSIGNED = ("CHAR_U", "UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG")
_SIMPLE = {"FLOAT": FLOAT, "DOUBLE": DOUBLE, "POINTER": POINTER, "BOOL": INT}
_ARRAYS = ("CONSTANTARRAY", "VARIABLEARRAY", "INCOMPLETEARRAY")
_LONGEST_QUOTE = 48
_NAMESPACES = ("NAMESPACE", "LINKAGE_SPEC")
_TYPE_NAMING = re.compile(rb"\b(typedef|using)\b")
# libstdc++'s iterator of a vector or a span is its pointer, in all that it does.
_ITERATOR = "__normal_iterator"
_ITERATOR_CALLS = {
    (_ITERATOR, 1): "COPY",
    ("->", 1): "COPY",
    ("[]", 2): "ARRAY_SUBSCRIPT_EXPR",
    **dict.fromkeys([("*", 1), ("++", 1), ("++", 2), ("--", 1), ("--", 2)], "UNARY_OPERATOR"),
    **dict.fromkeys([("+=", 2), ("-=", 2)], "COMPOUND_ASSIGNMENT_OPERATOR"),
    **{(each, 2): "BINARY_OPERATOR" for each in ("=", "+", "-", "==", "!=", "<", "<=", ">", ">=")},
}
# And std::complex does what C's complex types do.
_COMPLEX_CALLS = {
    **dict.fromkeys([("+", 1), ("-", 1)], "UNARY_OPERATOR"),
    **{(each, 2): "BINARY_OPERATOR" for each in "=+-*/"},
    **{(f"{each}=", 2): "COMPOUND_ASSIGNMENT_OPERATOR" for each in "+-*/"},
}
_AS_BUILT_IN = {symbol for symbol, _ in (*_ITERATOR_CALLS, *_COMPLEX_CALLS)}


@cache
def _function(name: str, result: Any, argument: Any = cindex.Cursor) -> Any:
    """One that the bindings lack, or declare otherwise."""
    function = cindex.conf.lib[name]
    function.argtypes, function.restype = [argument], result
    return function


def _kind_name(kinds: Any, number: int) -> str:
    try:
        return _known_kind(kinds, number)
    except ValueError:  # The library knows more kinds than its bindings.
        return "UNKNOWN"


@cache
def _known_kind(kinds: Any, number: int) -> str:
    return str(kinds.from_id(number).name)


def kind_of(cursor: Any) -> str:
    return _kind_name(cindex.CursorKind, cursor._kind_id)


def is_standard(declaration: Any) -> bool:
    """Whether it is the C++ library's. Another library among the system's headers may use the same names."""
    if not declaration.location.is_in_system_header:
        return False
    outermost, scope = "", declaration.semantic_parent
    while scope is not None:
        outermost, scope = (
            scope.spelling if kind_of(scope) == "NAMESPACE" else outermost,
            scope.semantic_parent,
        )
    return outermost in ("std", "__gnu_cxx")


class SourceType:
    """A type of the source, with typedefs resolved."""

    def __init__(self, written: Any) -> None:
        self.clang = written.get_canonical()
        self.kind = _kind_name(cindex.TypeKind, self.clang._kind_id)
        declaration = self.clang.get_declaration() if self.kind == "RECORD" else None
        self.library_class = str(declaration.spelling) if declaration and is_standard(declaration) else ""
        self.is_iterator: bool = self.library_class == _ITERATOR and self._argument().kind == "POINTER"
        self.kind = "POINTER" if self.is_iterator else self.kind

    @cached_property
    def part(self) -> Type | None:
        """The type of each half, if it is a complex number."""
        is_class = self.library_class == "complex"
        if not (is_class or self.kind == "COMPLEX") or self.clang.is_volatile_qualified():
            return None
        half = self._argument() if is_class else SourceType(self.clang.element_type)
        return {"FLOAT": FLOAT, "DOUBLE": DOUBLE}.get(half.kind)

    def _argument(self) -> SourceType:
        return SourceType(self.clang.get_template_argument_type(0))

    @property
    def is_array(self) -> bool:
        return self.kind in _ARRAYS

    @property
    def is_reference(self) -> bool:
        return self.kind in ("LVALUEREFERENCE", "RVALUEREFERENCE")

    @property
    def is_aggregate(self) -> bool:
        return self.kind in ("RECORD", "COMPLEX") or self.is_array

    @property
    def is_const(self) -> bool:
        return bool(self.clang.is_const_qualified()) or (self.is_array and self.inner.is_const)

    @property
    def inner(self) -> SourceType:
        """What it points or refers to, or is an array of."""
        if self.is_iterator:
            return self._argument().inner
        return SourceType(self.clang.get_array_element_type() if self.is_array else self.clang.get_pointee())

    @property
    def is_variable_size(self) -> bool:
        return self.kind == "VARIABLEARRAY" or (self.is_array and self.inner.is_variable_size)

    @property
    def size(self) -> int:
        size = -1 if self.kind == "VOID" or self.is_variable_size else int(self.clang.get_size())
        if size <= 0:
            raise Refusal(f"the size of `{self.clang.spelling}` is not known")
        return size

    @property
    def value_type(self) -> Type:
        """The same as `scalar`, with an array as its address."""
        return POINTER if self.is_array else self.scalar

    def is_same_record(self, other: SourceType) -> bool:
        return bool(self.clang.get_declaration() == other.clang.get_declaration())

    @property
    def scalar(self) -> Type:
        """The type of its values, in which a bool is an int."""
        if self.kind == "ENUM":
            return SourceType(self.clang.get_declaration().enum_type).scalar
        if self.clang.is_volatile_qualified() or self.kind not in (*_SIGNED, *_UNSIGNED, *_SIMPLE):
            raise Refusal(f"it uses the type `{self.clang.spelling}`")
        if self.kind == "POINTER" and self.inner.clang.get_address_space():
            raise Refusal(f"it uses the type `{self.clang.spelling}`")
        return _SIMPLE.get(self.kind) or Type("signed" if self.kind in _SIGNED else "unsigned", self.size)

    @property
    def stored(self) -> Type:
        """The type of its values in memory."""
        return self.scalar if self.scalar.size == self.size else Type("unsigned", self.size)


def _without_wrapping(cursor: Any) -> Any:
    while kind_of(cursor) in ("PAREN_EXPR", "UNEXPOSED_EXPR"):
        inner = list(cursor.get_children())
        if len(inner) != 1 or (kind_of(cursor) != "PAREN_EXPR" and inner[0].extent != cursor.extent):
            break
        cursor = inner[0]
    return cursor


class Node:
    """A cursor that remembers its answers, since each is a slow call."""

    def __init__(self, cursor: Any, unit: ParsedUnit, parent: Node | None = None) -> None:
        self.cursor, self.unit, self.parent = cursor, unit, parent
        self.kind = kind_of(cursor)
        if unit.is_cxx:
            self._as_in_c()

    def _as_in_c(self) -> None:
        """Gives what C++ spells in its own way the kind, the operator and the children that it has in C."""
        if self.kind == "DECL_REF_EXPR" and self.cursor.referenced is None:
            self.kind = "PAREN_EXPR" if len(self.children) == 1 else "UNKNOWN"  # a template's constant
        elif self.kind == "UNARY_OPERATOR" and self.operator == "!":
            # From C++20, `a != b` stands for `!(a == b)`, in which the `!` lies after the `a`.
            if (equality := self.children[0]).operator == "==" and equality.span[0] < self.span[0]:
                self.kind, self.operator = "BINARY_OPERATOR", "!="
                self.children, self.span = equality.children, equality.span
        elif self.kind == "CALL_EXPR" and (callee := self.callee) is None:
            # Before C++17 the tree has a copy that the compiler leaves out.
            is_elided = self.type.kind == "RECORD" and [each.span for each in self.children] == [self.span]
            self.kind = "UNEXPOSED_EXPR" if is_elided else self.kind
        elif self.kind == "CALL_EXPR":
            symbol = str(callee.spelling).removeprefix("operator")
            if (
                symbol in _AS_BUILT_IN
                and (symbol == _ITERATOR or symbol != callee.spelling)
                and is_standard(callee)
            ):
                self._as_built_in(symbol, self.arguments)

    def _as_built_in(self, symbol: str, given: list[Node]) -> None:
        owner = self if symbol == _ITERATOR else next(iter(given), self)
        calls = _ITERATOR_CALLS if owner.type.is_iterator else {}
        calls = _COMPLEX_CALLS if self.type.part and any(each.type.part for each in given) else calls
        if kind := calls.get((symbol, len(given))):
            self.kind, self.children = kind, given[:1] if kind == "UNARY_OPERATOR" else given
            self.operator = symbol if kind.endswith("_OPERATOR") else ""

    def __hash__(self) -> int:
        return int(self.cursor.hash)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and bool(self.cursor == other.cursor)

    @cached_property
    def children(self) -> list[Node]:
        """Without mentions of types and namespaces, and without attributes."""
        nodes = (Node(each, self.unit, self) for each in self.cursor.get_children())
        return [node for node in nodes if not node.kind.endswith(("_REF", "_ATTR"))]

    def descendants(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    def ancestors(self) -> Iterator[Node]:
        node = self
        while node.parent:
            yield (node := node.parent)

    @cached_property
    def type(self) -> SourceType:
        return SourceType(self.cursor.type)

    @cached_property
    def name(self) -> str:
        return str(self.cursor.spelling)

    @cached_property
    def span(self) -> tuple[int, int]:
        extent = self.cursor.extent
        return extent.start.offset, extent.end.offset

    @property
    def text(self) -> str:
        return self.unit.text_of(*self.span)

    @property
    def quoted(self) -> str:
        text = self.text
        return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[:_LONGEST_QUOTE]}...`"

    @cached_property
    def callee(self) -> Any:
        """The cursor of what a call names, or None. libclang would give `choose` for `choose(k)(x)`."""
        if (found := self.cursor.referenced) is None or kind_of(found) == "CONSTRUCTOR":
            return found
        # Through cursors, since nodes would unfold the whole of a long chain of `<<`.
        heads = islice(self.cursor.get_children(), 2 if found.spelling.startswith("operator") else 1)
        names = map(_without_wrapping, heads)
        is_named = any(kind_of(each).endswith("_REF_EXPR") and each.referenced == found for each in names)
        return found if is_named else None

    @cached_property
    def referenced(self) -> Node:
        if (cursor := self.callee if self.kind == "CALL_EXPR" else self.cursor.referenced) is None:
            raise Refusal(f"it is not known what {self.quoted} stands for")
        return self.unit.declaration(cursor.canonical)

    @property
    def definition(self) -> Node | None:
        cursor = self.cursor.get_definition()
        return None if cursor is None else self.unit.declaration(cursor)

    @property
    def scope(self) -> Node:
        return self.unit.declaration(self.cursor.semantic_parent)

    @property
    def arguments(self) -> list[Node]:
        """A call's arguments, or a function's parameters."""
        return [Node(each, self.unit, self) for each in self.cursor.get_arguments()]

    @cached_property
    def operator(self) -> str:
        if self.kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
            return _BINARY[int(_function("clang_getCursorBinaryOperatorKind", ctypes.c_int)(self.cursor)) - 1]
        if self.kind == "UNARY_OPERATOR":
            return _UNARY[int(_function("clang_getCursorUnaryOperatorKind", ctypes.c_int)(self.cursor)) - 1]
        return ""

    @property
    def is_postfix(self) -> bool:
        return self.span[0] == self.children[0].span[0]

    @property
    def is_implicit(self) -> bool:
        """Whether it is a conversion or a temporary that has no text of its own."""
        return self.kind == "UNEXPOSED_EXPR" and [each.span for each in self.children] == [self.span]

    @property
    def is_conversion(self) -> bool:
        """Written or not. A cast to a reference is none, since it reinterprets an object."""
        if self.kind not in CASTS or not self.children:
            return self.is_implicit
        return not (self.unit.is_cxx and "&" in self.unit.text_of(self.span[0], self.children[-1].span[0]))

    @property
    def bare(self) -> Node:
        """Without parentheses and implicit conversions."""
        return self.children[0].bare if self.kind in ("PAREN_EXPR", "COPY") or self.is_implicit else self

    @property
    def initialiser(self) -> Node | None:
        cursor = _function("clang_Cursor_getVarDeclInitializer", cindex.Cursor)(self.cursor)
        cursor._tu = self.cursor._tu
        node = Node(cursor, self.unit, self)
        return None if node.kind == "INVALID_FILE" else node

    @property
    def is_automatic(self) -> bool:
        """Whether it declares a variable that lives in a function's frame."""
        is_static = _function("clang_Cursor_hasVarDeclGlobalStorage", ctypes.c_int)(self.cursor)
        return self.kind == "PARM_DECL" or (self.kind == "VAR_DECL" and not is_static)

    @property
    def has_attributes(self) -> bool:
        return any(
            kind_of(each).endswith("_ATTR") and kind_of(each) != "ALIGNED_ATTR"
            for each in self.cursor.get_children()
        )

    @property
    def is_inline(self) -> bool:
        return bool(_function("clang_Cursor_isFunctionInlined", ctypes.c_uint)(self.cursor))

    @property
    def template(self) -> Node | None:
        """What it is an instance or a specialisation of."""
        cursor = cindex.conf.lib.clang_getSpecializedCursorTemplate(self.cursor)
        return None if cursor is None else self.unit.declaration(cursor)

    @property
    def is_in_system_header(self) -> bool:
        return bool(self.cursor.location.is_in_system_header)

    def evaluated(self) -> Const | None:
        """Its value, if the front end can work that out."""
        pointer = ctypes.c_void_p
        if not (result := _function("clang_Cursor_Evaluate", pointer)(self.cursor)):
            return None
        kind = _function("clang_EvalResult_getKind", ctypes.c_int, pointer)(result)
        value = None
        if kind == _EVALUATED_INTEGER:
            number = _function("clang_EvalResult_getAsLongLong", ctypes.c_longlong, pointer)(result)
            value = integer(self.type.scalar, number)
        elif kind == _EVALUATED_FLOAT:
            value = Const(
                self.type.scalar, _function("clang_EvalResult_getAsDouble", ctypes.c_double, pointer)(result)
            )
        _function("clang_EvalResult_dispose", None, pointer)(result)
        return value


class ParsedUnit:
    """Raises Refusal for an error that could change what other functions mean.

    libclang leaves out what it cannot parse, so no function that has an error may be read.
    """

    def __init__(
        self, preprocessed: bytes, language: str, standard: str, architecture: str = "x86_64"
    ) -> None:
        self.preprocessed, self.is_cxx = preprocessed, language == "c++"
        text, flags = for_libclang(preprocessed, language, architecture)
        flags += [f"-x{language}", f"-std={standard}", f"--target={architecture}-linux-gnu", *_FLAGS]
        try:
            self._unit = cindex.Index.create().parse(_FILE, flags, [(_FILE, text)])
        except cindex.TranslationUnitLoadError as error:
            raise Refusal("libclang cannot parse the file") from error
        self._declarations: dict[Node, Node] = {}
        self.with_statements: dict[Node, bool] = {}  # for each function that has been looked through
        self._errors: dict[int, str] = {}
        for each in self._unit.diagnostics:
            if each.severity >= cindex.Diagnostic.Fatal:  # It reports nothing after that.
                raise Refusal(f"libclang cannot parse the file: {each.spelling}")
            if each.severity >= cindex.Diagnostic.Error:
                self._errors.setdefault(each.location.offset, each.spelling)
        self._note_uses_of_broken_types()
        for offset, message in self._errors.items():
            is_own = not self._location(offset).is_in_system_header
            if is_own and not any(offset in body for body in self._plain_bodies):
                raise Refusal(f"libclang cannot parse the file: {message}")
        if trait := unreliable_trait(preprocessed, self._errors):
            raise Refusal(f"libclang cannot parse the library's traits, and the file uses `{trait}`")

    def _note_uses_of_broken_types(self) -> None:
        """libclang takes a typedef that has an error for `int`, and says no more of it."""
        text, pending, names = self.preprocessed, list(self._errors), {""}
        while pending:
            offset = pending.pop()
            if not (keyword := _TYPE_NAMING.search(text, text.rfind(b";", 0, offset) + 1, offset + 1)):
                continue
            named = self.at(keyword.start())
            if named.kind not in ("TYPEDEF_DECL", "TYPE_ALIAS_DECL") or named.name in names:
                continue
            # A member's name, such as `type`, is too common to look for.
            if named.scope.kind in ("TRANSLATION_UNIT", *_NAMESPACES):
                names.add(named.name)
                uses = [use.start() for use in re.finditer(re.escape(named.name.encode()) + rb"\b", text)]
                uses = [use for use in uses if not re.match(rb"\w", text[use - 1 : use])]
                self._errors = dict.fromkeys(uses, self._errors[offset]) | self._errors
                pending += uses

    @cached_property
    def _plain_bodies(self) -> list[range]:
        """Of the user's functions from which no constant, type or instance elsewhere can be worked out."""
        found, pending = [], list(self.root.get_children())
        while pending:
            if (cursor := pending.pop()).location.is_in_system_header:
                continue
            if (node := Node(cursor, self)).kind in _NAMESPACES:
                pending += cursor.get_children()
            elif node.kind in FUNCTIONS and cursor.is_definition() and node.children and not node.is_inline:
                start, end = node.children[-1].span
                if not re.search(r"\b(auto|template)\b", self.text_of(node.span[0], start)):
                    found += [range(start, end)] * (node.children[-1].kind == "COMPOUND_STMT")
        return found

    def error_in(self, node: Node) -> str | None:
        start, end = node.span
        inside = [offset for offset in self._errors if start <= offset < end]
        return self._errors[min(inside)] if inside else None

    def declaration(self, cursor: Any) -> Node:
        node = Node(cursor, self)
        return self._declarations.setdefault(node, node)

    @cached_property
    def has_complex_numbers(self) -> bool:
        return b"omplex" in self.preprocessed

    @cached_property
    def has_weak_pragma(self) -> bool:
        return b"#pragma weak" in self.preprocessed

    @property
    def root(self) -> Any:
        return self._unit.cursor

    def at(self, offset: int) -> Node:
        return Node(cindex.Cursor.from_location(self._unit, self._location(offset)), self)

    def _location(self, offset: int) -> Any:
        return cindex.SourceLocation.from_offset(self._unit, self._unit.get_file(_FILE), offset)

    def line_at(self, offset: int) -> int:
        """In the source, as the line markers give it."""
        text = self.preprocessed
        if (marker := text.rfind(b"\n# ", 0, offset)) < 0:
            return 0
        return int(text[marker : marker + 20].split()[1]) + text.count(b"\n", marker + 1, offset) - 1

    def text_of(self, start: int, end: int) -> str:
        """On one line, without line markers."""
        lines = self.preprocessed[start:end].split(b"\n")
        return os.fsdecode(b" ".join(word for line in lines if line[:1] != b"#" for word in line.split()))
