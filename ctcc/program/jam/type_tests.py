"""Constant expressions with which the compiler itself settles what type something has."""

from ctcc.program.jam.surroundings import Surroundings

# What __builtin_classify_type answers. An array counts as a pointer.
INTEGERS, POINTERS, REALS = (1, 2, 3, 4), (5,), (8,)


def is_among(value: str, classes: tuple[int, ...]) -> str:
    return f"({sum(1 << each for each in classes)} >> (__builtin_classify_type({value}) & 31) & 1)"


def size_of(value: str) -> str:
    """sizeof would evaluate an array of variable length."""
    return f"({is_among(value, POINTERS)} ? 8 : (long)sizeof({value}))"


class TypeTests:
    def __init__(self, surroundings: Surroundings) -> None:
        self._is_c = surroundings.language == "c"
        self._has_vector = surroundings.has_vector
        self._has_operators = b"operator" in surroundings.words

    def is_plain(self, value: str, classes: tuple[int, ...]) -> str:
        """Of one of the classes, not volatile, and with no operators but the built-in ones."""
        same, its = "__builtin_types_compatible_p" if self._is_c else "__is_same", f"__typeof__({value})"
        test = f"{is_among(value, classes)} && !{same}({its} *, volatile {its} *)"
        return f"({test} && !__is_enum({its}))" if self._has_operators and not self._is_c else f"({test})"

    def is_array(self, value: str) -> str:
        its = f"__typeof__({value})"
        if self._is_c:
            return f"!__builtin_types_compatible_p({its}, __typeof__((void)0, {value}))"
        return f"({is_among(value, POINTERS)} && !__is_trivially_constructible({its}, {its} &))"

    def is_vector(self, value: str) -> str:
        if not self._has_vector:
            return "0"
        element = f"typename ::std::remove_const<__typeof__({value}[0])>::type"
        return f"__is_same(const __typeof__({value}), const ::std::vector<{element}>)"

    def holds_its_members(self, record: str) -> str:
        """False if a member may lie elsewhere, as a reference or in a virtual base."""
        return "1" if self._is_c else f"__is_standard_layout(__typeof__({record}))"

    def address_if_real(self, name: str) -> str:
        """The address of a floating variable; any address for a name that has none, as an enumerator."""
        if self._is_c:
            return f"&__builtin_choose_expr({is_among(name, REALS)}, {name}, ctcc_pass)"
        return f"({is_among(name, REALS)} ? &static_cast<const __typeof__({name}) &>({name}) : 0)"
