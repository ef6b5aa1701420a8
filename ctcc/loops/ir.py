"""The typed IR of a loop nest. It assumes no language.

A reader gives `For` loops and `Load`s from any address. `normalise` turns those into `Loop`s, which count
upwards between affine bounds, and `Element`s of arrays. Expressions have no effects but `errno` and the
floating-point flags. A node never changes, so it keeps its hash, and in its dict what `walk` has found in it.
"""

from __future__ import annotations

from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.polynomial import Polynomial


class Refusal(Exception):
    """Why a nest is left as it is, in the source's terms."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Type(Struct, frozen=True, cache_hash=True):
    kind: str  # "signed", "unsigned", "float" or "pointer"
    size: int

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def limits(self) -> tuple[int, int]:
        """An integer type's least and greatest value."""
        span = 1 << 8 * self.size
        return (-span // 2, span // 2 - 1) if self.kind == "signed" else (0, span - 1)


INT, LONG, POINTER = Type("signed", 4), Type("signed", 8), Type("pointer", 8)
FLOAT, DOUBLE = Type("float", 4), Type("float", 8)

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
# Besides these, an Op is one of C's binary arithmetic and bitwise operators.
CAST, SELECT, NEGATE, SQRT, ABSOLUTE, CALL = "cast", "?", "negate", "sqrt", "fabs", "call"
FUSED = "fma"  # a * b + c, rounded once
EXTREMES = ("fmax", "fmin")
ROUNDINGS = ("floor", "ceil", "trunc", "nearbyint", "round")
# The `function` of a product that stands for `pow(x, 2)`.
POWER = "pow"
# A part of a complex product, from `a * c - b * d`, `a * d + b * c`, a, b, c and d. It is the first or the
# second of those unless both are NaN, where C's Annex G looks for an infinity.
PRODUCT_PARTS = ("real part", "imaginary part")
# The address of an array that is a member: the start of an array of its own.
MEMBER_ARRAY = "member array"
# The `function` of the choice that keeps a loop's count from being negative.
COUNT = "count"
# The `function` of an addition that the compiler was seen not to fuse; and of one that it was seen to fuse,
# though perhaps for another use of the same text.
UNFUSED, BORROWED = "unfused", "borrowed"
# Which of the iterations that run side by side this is, from 0.
LANE = "ctcc_lane"
# One lane's share of a result.
PART = "ctcc_part"
# The iterations of the outermost loop that are one thread's.
FROM, TO = "ctcc_from", "ctcc_to"
# The bytes of the second-level cache where the code runs; and an array of BUFFER_BYTES that a call borrows.
CACHE, BUFFER, BUFFER_BYTES = "ctcc_cache", "ctcc_buffer", 8 << 20


class Const(Struct, frozen=True, cache_hash=True, dict=True):
    type: Type
    value: int | float


class Var(Struct, frozen=True, cache_hash=True, dict=True):
    type: Type
    name: str


class Op(Struct, frozen=True, cache_hash=True, dict=True):
    """A comparison gives the INT 0 or 1. SELECT evaluates only the arm that it chooses."""

    type: Type
    operator: str
    operands: tuple[Expr, ...]
    function: str = ""  # for CALL, a function of the C library


class _Keyed(Struct, frozen=True, dict=True, eq=False):
    """Two with the same key are equal, whatever their other fields."""

    @cached_property
    def key(self) -> tuple[object, ...]:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.key == other.key

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.key)


class Load(_Keyed, frozen=True):
    type: Type
    address: Expr
    text: str

    @cached_property
    def key(self) -> tuple[object, ...]:
        return self.type, self.address


class Affine(Struct, frozen=True, cache_hash=True, dict=True):
    """Affine in the counters; the parameters may multiply. It wraps to its type."""

    value: Polynomial
    type: Type = LONG


class Element(_Keyed, frozen=True):
    """What lies `offset + indirect` bytes into `array`, or into the row whose pointer is at `row` in it.

    Two elements of one array overlap only if all `subscripts` but the last are equal, and the last, in bytes,
    overlap. The guard sees to that, and that a written array overlaps no other. Those of a written array with
    an indirect element have no subscripts, so any two may overlap.
    """

    type: Type
    array: str
    offset: Polynomial
    text: str
    row: Polynomial | None = None
    indirect: Expr | None = None
    subscripts: tuple[Polynomial, ...] = ()
    exists: bool = False  # it may be read even where the source does not
    is_peeled: bool = False  # it is the first or the last of those that a loop goes through

    @cached_property
    def key(self) -> tuple[object, ...]:
        return self.type, self.array, self.offset, self.row, self.indirect


Expr = Const | Var | Op | Load | Affine | Element


class Assign(Struct, frozen=True, cache_hash=True, dict=True):
    target: Var | Load | Element
    value: Expr


class If(Struct, frozen=True, cache_hash=True, dict=True):
    condition: Expr
    then: Block
    otherwise: Block = ()
    # With this it has no arms, and the guard must test that it always holds. It is why the nest needs that.
    assumed: str = ""


class Origin(_Keyed, frozen=True):
    """A loop of the source: which of its nest's loops it is, in the order of the text."""

    number: int
    line: int
    counter: str
    offset: int  # in the preprocessed text
    part: tuple[int | str, ...] = ()  # which of the loops that steps have made of it

    @cached_property
    def key(self) -> tuple[object, ...]:
        return self.number, self.part

    def __str__(self) -> str:
        return f"the `{self.counter}` loop"

    def with_part(self, part: int | str) -> Origin:
        return replace(self, part=(*self.part, part))


class For(Struct, frozen=True, cache_hash=True, dict=True):
    """`final`, if there is one, is a variable of the source that keeps the counter's last value.

    A loop with no counter in the source gets one from 0, which its condition names only after `induction`.
    """

    origin: Origin
    counter: Var
    start: Expr
    condition: Op
    step: int  # 1 or -1
    body: Block
    final: Var | None
    steps: tuple[Expr, ...] = ()  # of its other variables, which must not change while it runs
    tested: tuple[Expr, ...] = ()  # the sides of the source's test, which must not wrap
    is_optional: bool = False  # it may not run, and holds only what an earlier loop does too


class Loop(Struct, frozen=True, cache_hash=True, dict=True):
    """Runs while `counter + step <= stop`. One that `resumes` goes on where the loop before it stopped."""

    origin: Origin | None  # None for a few iterations left over, which no further step should touch
    counter: str
    start: Polynomial
    stop: Polynomial
    body: Block
    step: int = 1
    resumes: bool = False
    is_unrolled: bool = False  # by the compiler
    known: tuple[Polynomial, ...] = ()  # at least 0 in each iteration: the limits that a step has narrowed
    spaced: Element | None = None  # it runs only while this falls into another cache set in each iteration
    held: tuple[tuple[Var, Element], ...] = ()  # loaded before the first iteration, stored after the last
    carried: tuple[tuple[Var, Element], ...] = ()  # only loaded before the first
    transposed: tuple[
        tuple[Element, tuple[Var, ...]], ...
    ] = ()  # loaded for each of its `step` iterations at once

    @property
    def trips(self) -> int | None:
        """Of the source's loop, if it is constant."""
        return None if (count := self.stop - self.start).names else max(count.constant, 0)

    @property
    def limit_names(self) -> frozenset[str]:
        return self.start.names | self.stop.names


class Vector(Struct, frozen=True, cache_hash=True, dict=True):
    """Runs each statement for all LANEs at once, loads first, in `copies` vectors of `width` lanes."""

    width: int
    copies: int
    body: Block
    varying: frozenset[Var]  # these have a value for each lane
    kept: frozenset[Var]  # and these are left with that of the last
    totals: frozenset[Var] = frozenset()  # or are summed in each lane from 0, and added up after the loop
    merges: tuple[tuple[Var, Expr], ...] = ()  # totals that start as they are, and take each PART in this way


class EachLane(Struct, frozen=True, cache_hash=True, dict=True):
    """Runs all of `body` for one LANE after another."""

    body: Block


Statement = Assign | If | For | Loop | Vector | EachLane
Block = tuple[Statement, ...]


class Input(Struct, frozen=True):
    """What the call hands to the generated code. `text` is an expression of the source, which cannot fail."""

    variable: Var
    text: str
    is_object: bool = False  # a pointer to something that is sure to exist
    is_constant: bool = False  # a pointer to something whose value the compiler may know


class Nest(Struct, frozen=True):
    """`outputs` are the inputs that it assigns, less those that nothing reads afterwards."""

    inputs: tuple[Input, ...]
    outputs: frozenset[Var]
    body: Block


def cast(to: Type, value: Expr) -> Expr:
    if value.type == to:
        return value
    if isinstance(value, Const) and not value.type.is_float:
        if not to.is_float:
            return integer(to, int(value.value))
        if abs(value.value) < 1 << 24:  # exact in any precision
            return Const(to, float(value.value))
    # The compiler works this out, so it must raise no "inexact" at run time.
    if (
        isinstance(value, Const)
        and to.kind in ("signed", "unsigned")
        and to.limits[0] <= value.value <= to.limits[1]
    ):
        return Const(to, int(value.value))
    return Op(to, CAST, (value,))


def integer(to: Type, value: int) -> Const:
    least, greatest = to.limits
    return Const(to, (value - least) % (greatest - least + 1) + least)


def binary(operator: str, left: Expr, right: Expr) -> Expr:
    """Of the left operand's type, unless it is a comparison. Integer constants are worked out."""
    result = INT if operator in COMPARISONS else left.type
    if isinstance(left, Const) and isinstance(right, Const) and not left.type.is_float:
        first, second = int(left.value), int(right.value)
        known = {"+": first + second, "-": first - second, "*": first * second}
        known |= {"/": first // second, "%": first % second} if first >= 0 and second > 0 else {}
        known |= {"<<": first << second, ">>": first >> second} if 0 <= second < 64 else {}
        known |= {"<": first < second, "<=": first <= second, ">": first > second, ">=": first >= second}
        known |= {"==": first == second, "!=": first != second}
        if operator in known:
            return integer(result, known[operator])
    return Op(result, operator, (left, right))


def extreme(operator: str, *choices: Expr | Polynomial) -> Expr:
    """The least for `<`, and the greatest for `>`."""
    best, *others = dict.fromkeys(Affine(each) if isinstance(each, Polynomial) else each for each in choices)
    for other in others:
        best = Op(LONG, SELECT, (binary(operator, best, other), best, other))
    return best


def without_sign(value: Expr) -> Expr:
    return without_sign(value.operands[0]) if isinstance(value, Op) and value.operator == NEGATE else value


def is_true(value: Expr) -> Expr:
    """As a comparison, or a choice between comparisons."""
    if isinstance(value, Const):
        return Const(INT, int(value.value != 0))
    if isinstance(value, Op) and value.operator == SELECT:
        condition, then, otherwise = value.operands
        return Op(INT, SELECT, (condition, is_true(then), is_true(otherwise)))
    if isinstance(value, Op) and value.operator in COMPARISONS:
        return value
    return Op(INT, "!=", (value, Const(value.type, 0)))


def can_raise(value: Expr) -> bool:
    """Whether this operation alone can trap, or set a floating-point flag."""
    if not isinstance(value, Op) or value.operator in (SELECT, NEGATE, ABSOLUTE):
        return False
    if value.operator in ("/", "%") and not value.type.is_float:
        divisor = value.operands[1]
        return not (isinstance(divisor, Const) and divisor.value > 0)
    return value.type.is_float or value.operands[0].type.is_float
