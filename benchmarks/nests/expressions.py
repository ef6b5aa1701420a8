"""Random, well-defined expressions over a nest's arrays, counters and scalars."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from benchmarks.nests.arrays import Array, Form, Subscript
from benchmarks.nests.counters import Loop, Sizes, plus, size_of
from benchmarks.nests.values import (
    DOUBLE,
    FLOAT,
    INT,
    INTEGERS,
    LONG,
    NARROW,
    UNSIGNED,
    Type,
    Value,
    bare,
    binary,
    cast,
    common_type,
    either,
    whole,
)

_USUAL_ARRAYS = 5


@dataclass(frozen=True)
class Row:
    """A pointer to a row, taken in an outer loop."""

    name: str
    array: Array
    subscript: Subscript


@dataclass(frozen=True)
class Scope:
    loops: tuple[Loop, ...] = ()
    values: tuple[Value, ...] = ()
    rows: tuple[Row, ...] = ()

    def loop(self, name: str) -> Loop | None:
        return next((each for each in self.loops if each.name == name), None)

    def replacing(self, loop: Loop) -> "Scope":
        return replace(self, loops=tuple(loop if each.name == loop.name else each for each in self.loops))


class Expressions:
    """Makes up arrays as it needs them."""

    def __init__(self, random: Random, tag: str, is_cpp: bool, has_library: bool) -> None:
        self.random, self.tag, self.is_cpp, self.has_library = random, tag, is_cpp, has_library
        self.arrays: list[Array] = []
        self.inputs: list[Array] = []
        # Scales the chance of each construct that an optimiser may refuse. Most nests have few of them.
        self.oddness = 0.2 if self.chance(0.65) else 1.0
        integers = tuple(random.choices(INTEGERS, k=2))
        real = random.choice((FLOAT, DOUBLE))
        palettes = ((DOUBLE,), (FLOAT,), (FLOAT, DOUBLE), integers[:1], integers, (real, real, *integers))
        weights = (30, 17, 10, 8, 12 * self.oddness, 23 * self.oddness)
        self.types: tuple[Type, ...] = random.choices(palettes, weights)[0]
        # No int or long in an array that is read ever needs more bits than this, and a sign.
        self.bits = {INT: random.choice((8, 8, 15, 30)), LONG: random.choice((20, 40, 61))}
        self.favourite = random.random()  # Most arrays of a nest have the same form.

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def odd_chance(self, probability: float) -> bool:
        return self.chance(probability * self.oddness)

    def some_kind(self, usual: dict[str, float], odd: dict[str, float]) -> str:
        weights = (*usual.values(), *(weight * self.oddness for weight in odd.values()))
        return self.random.choices((*usual, *odd), weights)[0]

    def some_type(self) -> Type:
        return self.random.choice(self.types)

    def new_array(self, axes: Sequence[Loop], only: Type | None = None, form: Form | None = None) -> Array:
        count = self.random.choice((2, 3)) if axes and not only and self.odd_chance(0.1) else 1
        fields = tuple(only or self.some_type() for _ in range(count))
        forms = self._forms(axes)
        form = form or forms[int(len(forms) * (self.favourite if self.chance(0.7) else self.random.random()))]
        name = "abcdefghuvwxyzABCDEFGHUVWXYZ"[len(self.arrays)]
        self.arrays.append(
            Array(f"{name}{self.tag}" if form is Form.STATIC else name, fields, form, (*axes,))
        )
        return self.arrays[-1]

    def _forms(self, axes: Sequence[Loop]) -> list[Form]:
        vectors = [Form.VECTOR] * 5 if self.has_library else []
        if len(axes) == 1:
            return [*[Form.FLAT] * 8, Form.STATIC, Form.MEMBER, *vectors]
        own = [Form.ACCESSOR if self.is_cpp else Form.VARIABLE] * 2
        if len(axes) == 2:
            square = [Form.SQUARE if axes[1].top < 0 else Form.FLAT] * 3
            rest = [Form.HELPER, Form.MEMBER, Form.FIXED, Form.STATIC, Form.TABLE, Form.TABLE]
            return [Form.FLAT, Form.FLAT, *square, *own, *rest, *vectors]
        return [Form.FLAT, Form.FLAT, *(own if axes and not self.is_cpp else [])]

    def some_axes(self, scope: Scope) -> list[Loop]:
        count = min(len(scope.loops), self.random.choices((0, 1, 2, 3), (3, 35, 55, 7))[0])
        axes = self.random.sample(scope.loops, count)
        if axes and scope.loops[-1] not in axes and self.chance(0.6):
            axes[0] = scope.loops[-1]
        return self.ordered(axes)

    def ordered(self, axes: Sequence[Loop]) -> list[Loop]:
        """As the loops are nested, or now and then the other way round."""
        return sorted(axes, key=lambda loop: loop.name, reverse=self.chance(0.1 + 0.15 * self.oddness))

    def shifted(self, loop: Loop, by: int) -> Subscript:
        by = max(by, -loop.least)
        wraps = by < 0 and loop.type == UNSIGNED and self.chance(0.25)
        text = f"({loop.name} + {2**32 + by}u)" if wraps else plus(loop.name, by)
        return Subscript(text, lambda sizes: (loop.span(sizes)[0] + by, loop.span(sizes)[1] + by))

    def subscript(self, scope: Scope, loop: Loop, within_size: bool = False) -> Subscript:
        beyond_size = {"sum": 4, "double": 2, "shift": 3, "gathered": 4, "wrapping": 0.5}
        kind = self.some_kind(
            {"plain": 68, "near": 18}, {"reversed": 3, **({} if within_size else beyond_size)}
        )
        if kind == "near":
            by = self.random.choice((-2, -1, -1, 1, 1, 2))
            return self.shifted(loop, min(by, -1 - loop.top) if within_size else by)
        if kind == "gathered" and len(self.arrays) < _USUAL_ARRAYS:
            indices = self.new_array([loop], INT)
            return Subscript(
                f"({indices.access(scope.loops, [self.shifted(loop, 0)])} & 31)", lambda _: (0, 31)
            )
        if kind == "wrapping":
            return Subscript(f"(unsigned char)({loop.name} + 230)", lambda _: (0, 255))
        return _affine(kind, loop, self.random.choice(scope.loops))

    def element(self, scope: Scope, array: Array, subscripts: Sequence[Subscript] | None = None) -> Value:
        if subscripts is None:
            loops = [scope.loop(axis.name) or axis for axis in array.axes]
            subscripts = [self.subscript(scope, loop, array.form is Form.SQUARE) for loop in loops]
        return self._field(array, array.access(scope.loops, subscripts))

    def _field(self, array: Array, element: str) -> Value:
        index = self.random.randrange(len(array.fields))
        kind = array.fields[index]
        text = f"{element}.{'xyz'[index]}" if len(array.fields) > 1 else element
        if kind.can_overflow:
            return Value(text, kind, 1 - 2 ** self.bits[kind], 2 ** self.bits[kind] - 1)
        return Value(text, kind, kind.low, kind.high)

    def read(self, scope: Scope) -> Value:
        for row in scope.rows:
            if (loop := scope.loop(row.array.axes[1].name)) and self.chance(0.6):
                column = self.subscript(scope, loop)
                row.array.access(scope.loops, [row.subscript, column])
                return self._field(row.array, f"{row.name}[{column.text}]")
        known = [each for each in self.inputs if all(scope.loop(axis.name) for axis in each.axes)]
        if known and self.chance(0.35 if len(self.arrays) < _USUAL_ARRAYS else 1):
            return self.element(scope, self.random.choice(known))
        self.inputs.append(self.new_array(self.some_axes(scope)))
        return self.element(scope, self.inputs[-1])

    def constant(self, kind: Type) -> Value:
        if not kind.is_real:
            return whole(self.random.choice((1, 2, 3, 5, 7, 10, 100, 255)))
        number = self.random.choice(("0.5", "0.25", "0.1", "1.5", "0.333", "2.0", "0.7"))
        return Value(f"{number}f", FLOAT) if kind == FLOAT and self.chance(0.9) else Value(number, DOUBLE)

    def leaf(self, scope: Scope) -> Value:
        kind, draw = self.some_type(), self.random.random()
        if draw < 0.15 and scope.values:
            return self.random.choice(scope.values)
        if draw < 0.8:
            return self.read(scope)
        if draw < 0.85:
            loop = self.random.choice(scope.loops)
            return cast(Value(loop.name, loop.type, 0, 1024), kind)
        if draw < 0.93:
            return Value(f"alpha_{kind.code}", kind, 0, 100)
        return self.constant(kind)

    def expression(self, scope: Scope, depth: int) -> Value:
        if depth <= 0:
            return self.leaf(scope)
        left = self.expression(scope, depth - 1) if depth > 1 else self.read(scope)
        kind = self.some_kind({"binary": 70, "unary": 12, "choice": 4}, {"protected": 9})
        if kind == "unary":
            return self._real_function(left) if left.type.is_real else self._integer_function(left)
        if kind == "protected":
            condition, protected = self.protected(scope)
            return either(f"({condition} ? {{0}} : {{1}})", protected, left)
        right = self.expression(scope, self.random.randrange(depth))
        return self._choice(scope, left, right) if kind == "choice" else self.combined(left, right)

    def combined(self, left: Value, right: Value) -> Value:
        if not common_type(left.type, right.type).is_real:
            return binary(left, self.random.choice("+++--***&|^"), right)
        if self.chance(0.08):
            magnitude = self.call("fabs", right if right.type.is_real else cast(right, left.type))
            return binary(left, "/", binary(magnitude, "+", whole(1)))
        if left.type == right.type and self.chance(0.06):
            return Value(f"blend_{left.type.code}({bare(left)}, {bare(right)})", left.type)
        return binary(left, self.random.choice("+++--****"), right)

    def call(self, function: str, argument: Value) -> Value:
        name = f"std::{function}" if self.has_library else function + "f" * (argument.type == FLOAT)
        return Value(f"{name}({bare(argument)})", argument.type)

    def _real_function(self, value: Value) -> Value:
        kind = self.some_kind({"root": 4, "fabs": 3, "negated": 2, "cast": 3, "unsafe": 2}, {"libm": 4})
        if kind == "root":
            return self.call("sqrt", self.call("fabs", value))
        if kind == "negated":
            return Value(f"(-{value.text})", value.type)
        if kind == "cast":
            to = self.some_type()
            return cast(value, to) if to.is_real else self.truncated(value)
        if kind == "libm":
            return self.call(
                self.random.choice(("sin", "cos", "exp", "tanh", "atan", "floor", "ceil")), value
            )
        return self.call(self.some_kind({"sqrt": 2}, {"log": 1}) if kind == "unsafe" else "fabs", value)

    def _integer_function(self, value: Value) -> Value:
        if self.chance(0.3):
            return cast(value, self.some_type())
        if self.chance(0.15):
            return Value(f"({cast(value, UNSIGNED).text} << 3)", UNSIGNED, 0, UNSIGNED.high)
        return binary(value, self.random.choice((">>", ">>", "/", "%")), whole(self.random.choice((2, 3, 7))))

    def _choice(self, scope: Scope, first: Value, second: Value) -> Value:
        if self.chance(0.5):
            return either(f"({self.condition(scope)} ? {{0}} : {{1}})", first, second)
        if self.has_library:
            kind = common_type(first.type, second.type)
            function = self.random.choice(("std::min", "std::max"))
            return either(f"{function}({{0}}, {{1}})", cast(first, kind), cast(second, kind))
        return either(f"({{0}} {self.random.choice('<>')} {{1}} ? {{0}} : {{1}})", first, second)

    def condition(self, scope: Scope) -> str:
        left = self.read(scope)
        right = self.leaf(scope) if self.chance(0.5) else whole(self.random.choice((0, 0, 1)))
        text = f"{left.text} {self.random.choice(('<', '>', '>', '<=', '>=', '!=', '=='))} {right.text}"
        if self.chance(0.15):
            return f"({text} {self.random.choice(('&&', '||'))} {self.condition(scope)})"
        return text

    def narrowing(self, scope: Scope) -> tuple[str, Loop]:
        """A condition on a counter, and its loop as seen under that condition."""
        loop = self.random.choice(scope.loops)
        return self.random.choice(
            (
                (f"{loop.name} > {loop.least}", loop.narrowed(skipped_first=1)),
                (f"{plus(loop.name, -loop.top)} < {loop.size}", loop.narrowed(skipped_last=1)),
                (f"{loop.name} < limit", loop.narrowed(below="limit")),
                ("wanted", replace(loop, span=lambda at: loop.span(at) if at["wanted"] else (0, -1))),
            )
        )

    def protected(self, scope: Scope) -> tuple[str, Value]:
        """A condition, and a value that faults or raises an exception if computed without it."""
        if self.chance(0.35):
            condition, loop = self.narrowing(scope)
            # Nothing else touches this array, so it ends where the condition does.
            array, subscript = self.new_array([loop]), self.shifted(loop, self.random.choice((-1, 0, 1)))
            return condition, self.element(scope.replacing(loop), array, [subscript])
        value = self.read(scope)
        if value.type.is_real and self.chance(0.5):
            return f"{value.text} > 0", self.call(self.random.choice(("sqrt", "sqrt", "log")), value)
        return f"{value.text} != 0", binary(self.leaf(scope), "/", value)

    def truncated(self, value: Value) -> Value:
        to = self.random.choice((INT, INT, LONG, UNSIGNED, NARROW[2], NARROW[1]))
        low = -200 if to.is_signed else 0
        text = f"({value.text} > {low} && {value.text} < 200 ? ({to.name}){value.text} : 0)"
        return Value(text, common_type(to, INT), low, 200)

    def steady_truncation(self, scope: Scope) -> Value:
        """A conversion with no test: the driver gives an array that is alone no value beyond 2."""
        array = self.new_array(self.some_axes(scope), self.random.choice((FLOAT, DOUBLE)))
        array.is_alone = True
        to = self.random.choice((INT, INT, LONG, NARROW[0], NARROW[2]))
        return Value(f"({to.name})({self.element(scope, array).text} * 50)", to, -100, 100)

    def fitted(self, value: Value, to: Type, bits: int | None) -> Value:
        """Something to assign to that type; if it is an integer, of a magnitude under 2 ** bits."""
        if to.is_real:
            return value
        value = self.truncated(value) if value.type.is_real else value
        if bits is None or value.magnitude < 2**bits:
            return value
        if self.chance(0.6):
            shift = value.magnitude.bit_length() - bits + 1
            return binary(value, ">>", whole(shift))
        if bits > 8 and self.chance(0.3):
            return cast(value, NARROW[0])
        return binary(value, self.random.choice("&&&%"), whole(2 ** min(bits, 30) - 1))


def _affine(kind: str, loop: Loop, other: Loop) -> Subscript:
    def span(sizes: Sizes) -> tuple[int, int]:
        low, high = loop.span(sizes)
        if kind == "sum":
            return low + other.span(sizes)[0], high + other.span(sizes)[1]
        if kind == "reversed":
            last = size_of(loop.size, sizes) + loop.top
            return last - high, last - low
        if kind == "shift":
            return low + sizes["shift"], high + sizes["shift"]
        return (2 * low, 2 * high) if kind == "double" else (low, high)

    texts = {
        "sum": f"{loop.name} + {other.name}",
        "reversed": f"{plus(loop.size, loop.top)} - {loop.name}",
        "shift": f"{loop.name} + shift",
        "double": f"2 * {loop.name}",
    }
    return Subscript(texts.get(kind, loop.name), span)
