"""C expressions that know their type and range, so that none of them overflows."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Type:
    name: str
    code: str  # as driver.c knows it: a capital for an unsigned type
    bits: int

    @property
    def is_real(self) -> bool:
        return self.code in "fd"

    @property
    def is_signed(self) -> bool:
        return self.code.islower()

    @property
    def can_overflow(self) -> bool:
        """Narrower types are computed in int, and storing to them wraps."""
        return self.code in "il"

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.is_signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.bits) - 1


FLOAT, DOUBLE = Type("float", "f", 32), Type("double", "d", 64)
INT, UNSIGNED = Type("int", "i", 32), Type("unsigned", "I", 32)
LONG, SIZE = Type("long", "l", 64), Type("size_t", "L", 64)
NARROW = (
    Type("signed char", "b", 8),
    Type("unsigned char", "B", 8),
    Type("short", "h", 16),
    Type("unsigned short", "H", 16),
)
INTEGERS = (*NARROW, INT, INT, INT, UNSIGNED, UNSIGNED, LONG, SIZE)


@dataclass(frozen=True)
class Value:
    text: str
    type: Type
    low: int = 0  # A real has no range.
    high: int = 0

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)


def whole(number: int) -> Value:
    return Value(str(number), INT, number, number)


def common_type(left: Type, right: Type) -> Type:
    """C's usual arithmetic conversions."""
    return next((each for each in (DOUBLE, FLOAT, SIZE, LONG, UNSIGNED) if each in (left, right)), INT)


def converted(value: Value, to: Type) -> Value:
    """As an assignment would. Not for a real to an integer, which needs a known range."""
    assert to.is_real or not value.type.is_real
    fits = to.low <= value.low and value.high <= to.high
    return replace(value, type=to) if fits else Value(value.text, to, to.low, to.high)


def cast(value: Value, to: Type) -> Value:
    return value if value.type == to else replace(converted(value, to), text=f"({to.name}){value.text}")


def binary(left: Value, operator: str, right: Value) -> Value:
    """Computed unsigned where signed arithmetic might overflow. The caller keeps a divisor from zero."""
    result = common_type(left.type, right.type)
    text = f"({left.text} {operator} {right.text})"
    if result.is_real:
        return Value(text, result)
    low, high = _range(converted(left, result), operator, converted(right, result))
    if result.is_signed and (low < result.low or high > result.high):
        return binary(cast(left, UNSIGNED if result == INT else SIZE), operator, right)
    return converted(Value(text, result, low, high), result)


def either(pattern: str, first: Value, second: Value) -> Value:
    """An expression that gives one of the two; they take the places of {0} and {1}."""
    result = common_type(first.type, second.type)
    one, other = converted(first, result), converted(second, result)
    low, high = min(one.low, other.low), max(one.high, other.high)
    return Value(pattern.format(first.text, second.text), result, low, high)


def bare(value: Value) -> str:
    """Without parentheses around the whole."""
    depth = 0
    for character in value.text[:-1]:
        depth += (character == "(") - (character == ")")
        if not depth:
            return value.text
    return value.text[1:-1] or value.text


def _range(left: Value, operator: str, right: Value) -> tuple[int, int]:
    if operator == "+":
        return left.low + right.low, left.high + right.high
    if operator == "-":
        return left.low - right.high, left.high - right.low
    if operator == "*":
        products = [x * y for x in (left.low, left.high) for y in (right.low, right.high)]
        return min(products), max(products)
    if operator == ">>":
        return left.low >> right.low, left.high >> right.low
    if operator == "&" and right.low >= 0:
        return 0, right.high
    if operator in "/%":
        most = left.magnitude if operator == "/" else right.magnitude - 1
    else:
        most = (1 << max(left.magnitude, right.magnitude).bit_length()) - 1
    return (-most - (operator in "&|^") if min(left.low, right.low) < 0 else 0), most
