"""A nest as it was read, in ordinary C with numbered variables. It stands for the user's loop in a timing."""

from __future__ import annotations

from ctcc.loops.emit.function import slot
from ctcc.loops.emit.helpers import c_type
from ctcc.loops.emit.scalar import constant
from ctcc.loops.emit.statements import Lines, braced
from ctcc.loops.ir import (
    ABSOLUTE,
    CALL,
    CAST,
    EXTREMES,
    FUSED,
    MEMBER_ARRAY,
    NEGATE,
    POINTER,
    PRODUCT_PARTS,
    ROUNDINGS,
    SELECT,
    SQRT,
    Assign,
    Block,
    Const,
    Expr,
    For,
    If,
    Load,
    Nest,
    Op,
    Type,
    Var,
)

PLAIN = "ctcc_plain"


def plain_function(nest: Nest) -> str:
    """It takes and gives back the slots that generated code does."""
    writer = _Writer()
    given = [writer.text(each.variable) for each in nest.inputs]
    body = writer.block(nest.body)
    # The compiler knows that a variable's own memory lies apart from any other.
    restrictions = ("__restrict" * (each.is_object and each.variable.type == POINTER) for each in nest.inputs)
    parameters = [
        f"{_type(each.variable.type)}{restriction} {name}"
        for each, restriction, name in zip(nest.inputs, restrictions, given, strict=True)
    ]
    slots = [slot(number, each.variable.type) for number, each in enumerate(nest.inputs)]
    own = [f"{_type(each.type)} {name} = 0;" for each, name in writer.names.items() if name not in given]
    results = [
        f"{place} = {name};"
        for each, name, place in zip(nest.inputs, given, slots, strict=True)
        if each.variable in nest.outputs
    ]
    head = f"static __inline__ void ctcc_loop({', '.join([*parameters, 'ctcc_slot *ctcc_slots'])})"
    call = [
        "ctcc_slot *ctcc_slots = ctcc_given;",
        f"ctcc_loop({', '.join([*slots, 'ctcc_slots'])});",
        "return 1;",
    ]
    lines = [*braced(head, [*own, *body, *results]), *braced(f"static int {PLAIN}(void *ctcc_given)", call)]
    return "\n".join(lines) + "\n"


def _type(kind: Type) -> str:
    return "char *" if kind == POINTER else c_type(kind)


class _Writer:
    def __init__(self) -> None:
        self.names: dict[Var, str] = {}

    def block(self, block: Block) -> Lines:
        lines: Lines = []
        for each in block:
            if isinstance(each, Assign):
                lines.append(f"{self.text(each.target)} = {self.text(each.value)};")
            elif isinstance(each, If) and not each.assumed:
                lines += braced(f"if ({self.text(each.condition)})", self.block(each.then))
                lines += braced("else", self.block(each.otherwise)) if each.otherwise else []
            elif isinstance(each, For):
                counter, start, test = map(self.text, (each.counter, each.start, each.condition))
                head = f"for ({counter} = {start}; {test}; {counter} += {each.step})"
                lines += braced(head, self.block(each.body))
                lines += [f"{self.text(each.final)} = {counter};"] if each.final else []
        return lines

    def text(self, value: Expr) -> str:
        if isinstance(value, Const):
            return f"(({_type(value.type)}){constant(value)})"
        if isinstance(value, Var):
            return self.names.setdefault(value, f"v{len(self.names)}")
        if isinstance(value, Load):
            return f"(*({_type(value.type)} *){self.text(value.address)})"
        assert isinstance(value, Op)
        return f"(({_type(value.type)})({_operation(value, [*map(self.text, value.operands)])}))"


def _operation(value: Op, operands: list[str]) -> str:
    operator = value.operator
    if operator in (CALL, SQRT, ABSOLUTE, FUSED, *EXTREMES, *ROUNDINGS):
        name = value.function if operator == CALL else operator + "f" * (value.type.size == 4)
        return f"__builtin_{name}({', '.join(operands)})"
    if operator in PRODUCT_PARTS:
        product = "__builtin_complex({}, {}) * __builtin_complex({}, {})".format(*operands[2:])
        return f"{('__real__', '__imag__')[PRODUCT_PARTS.index(operator)]} ({product})"
    forms = {CAST: "{}", MEMBER_ARRAY: "{}", NEGATE: "-{}", SELECT: "{} ? {} : {}"}
    return forms[operator].format(*operands) if operator in forms else f" {operator} ".join(operands)
