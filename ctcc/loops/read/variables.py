"""The variables of a nest: its own, and the inputs that it takes from the code around it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container
from contextlib import suppress

from ctcc.loops.ir import LONG, POINTER, Const, Expr, Input, Refusal, Type, Var, binary
from ctcc.loops.read.function import Function
from ctcc.loops.read.places import Local, Memory, Place
from ctcc.loops.read.syntax import Node, SourceType

# Words that one of C and C++ allows as a name and the other does not, and the generated code's own.
_RESERVED = {"restrict", "typeof", "asm", "this", "ctcc", "linux", "unix", "bool", "true", "false"}
_MOST_STEPS = 4000


class Variables:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.inputs: dict[str, Input] = {}
        # Constant expressions of the source, which hold if the compiler agrees with libclang.
        self.premises: dict[str, None] = {}
        self._names = set(_RESERVED)
        self._steps = 0
        self.uses_thread_local = False
        self.sums: Counter[Node] = Counter()  # how often each has been read

    def count_step(self) -> None:
        """Functions that are read in place of their calls can multiply the work."""
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Refusal("it is too large, with the functions that it calls")

    @property
    def names(self) -> frozenset[str]:
        return frozenset(self._names)

    def new(self, kind: Type, hint: str) -> Var:
        """With no underscore in its name, which leaves those to derived names."""
        stem = re.sub(r"[^A-Za-z0-9]", "", hint)
        name = stem = stem if stem[:1].isalpha() and stem == hint else f"v{stem.title()}"
        count = 1
        while name in self._names:
            name = f"{stem}{(count := count + 1)}"
        self._names.add(name)
        return Var(kind, name)

    def this(self) -> Var:
        return self._input(POINTER, "this", "self", is_object=True)

    def outside(self, use: Node, in_callee: bool) -> Place | Expr:
        """A variable that is declared outside the nest."""
        declared, source_type = use.referenced, use.type
        is_scalar = not (source_type.is_aggregate or source_type.is_iterator or declared.type.is_reference)
        is_fixed = source_type.is_const and is_scalar
        if is_fixed and (known := self._constant(use)):
            return known
        if in_callee and not self.function.can_name(declared):
            raise Refusal(f"a function that it calls uses `{declared.name}`")
        self.uses_thread_local |= declared.cursor.tls_kind.name != "NONE"
        is_pointer = _is_array_parameter(use, self.function)
        text = declared.name if in_callee else use.text
        self._note_size(text, declared)
        if is_fixed:
            return self._input(source_type.scalar, text, declared.name)
        if is_pointer:
            return self._input(POINTER, text, declared.name)
        part = declared.type.part if declared.type.kind == "COMPLEX" else None
        if (is_scalar or part) and declared.is_automatic and not self.function.may_escape(declared):
            if part is None:
                return Local({0: self._input(source_type.scalar, text, declared.name)})
            halves = {0: "__real__", part.size: "__imag__"}
            return Local(
                {at: self._input(part, f"{half} {text}", declared.name) for at, half in halves.items()}
            )
        if source_type.is_const and declared.scope.type.kind == "RECORD" and declared.definition is None:
            raise Refusal(f"the constant `{declared.name}` may have no definition to link with")
        address = f"__builtin_addressof({text})" if use.unit.is_cxx else f"&{text}"
        exists = not declared.has_attributes  # A weak symbol may have no address.
        is_constant = source_type.is_const and not declared.is_automatic and not declared.type.is_reference
        # The compiler may follow what is stored in a local array, or in a record such as std::array.
        is_constant |= source_type.is_aggregate and declared.is_automatic and not declared.type.is_reference
        return Memory(self._input(POINTER, address, declared.name, is_object=exists, is_constant=is_constant))

    def size_of_element(self, pointer: Node, element: SourceType, inner: Container[Node]) -> Expr:
        """A variable length is the one that the array was declared with, which only `sizeof` still knows."""
        if not element.is_variable_size:
            return Const(LONG, element.size)
        array, depth = pointer.bare, 1
        while array.kind == "ARRAY_SUBSCRIPT_EXPR" and array.type.is_array:
            array, depth = array.children[0].bare, depth + 1
        if (
            array.kind != "DECL_REF_EXPR"
            or array.referenced in inner
            or array.referenced.scope != self.function.node
        ):
            raise Refusal(f"the row length of {pointer.quoted} is not known")
        size: Expr = Const(LONG, 1)
        while element.is_variable_size:
            whole, part = (f"sizeof {array.text}{'[0]' * levels}" for levels in (depth, depth + 1))
            length = self._input(LONG, f"({part} ? {whole} / {part} : 0)", f"{array.name}Length")
            size, element, depth = binary("*", size, length), element.inner, depth + 1
        return binary("*", size, Const(LONG, element.size))

    def _constant(self, use: Node) -> Const | None:
        """A local's floating value is left to the compiler, which may round it in its own way."""
        if use.referenced.is_automatic and use.type.scalar.is_float:
            return None
        return use.evaluated() if use.type.scalar != POINTER else None

    def _note_size(self, text: str, declared: Node) -> None:
        source_type = declared.type.inner if declared.type.is_reference else declared.type
        if source_type.kind == "POINTER" or source_type.is_array:
            text, source_type = f"{text}[0]", source_type.inner
        # What has no size cannot be indexed.
        with suppress(Refusal):
            if source_type.kind not in ("FUNCTIONPROTO", "FUNCTIONNOPROTO"):
                self.premises[f"sizeof {text} == {source_type.size}"] = None

    def _input(
        self, kind: Type, text: str, hint: str, is_object: bool = False, is_constant: bool = False
    ) -> Var:
        if text not in self.inputs:
            self.inputs[text] = Input(self.new(kind, hint), text, is_object, is_constant)
        return self.inputs[text].variable


def _is_array_parameter(use: Node, function: Function) -> bool:
    """libclang gives one the array type that it was written with."""
    declared = use.referenced
    if not declared.type.is_array:
        return False
    user = next(node for node in use.ancestors() if node.kind != "PAREN_EXPR")
    if function.may_escape(declared) if declared.kind == "PARM_DECL" else user.type.kind != "POINTER":
        raise Refusal(f"the address of `{declared.name}` is taken")
    return declared.kind == "PARM_DECL"
