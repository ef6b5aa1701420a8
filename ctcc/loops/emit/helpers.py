"""The types and small functions that generated code uses. Each is written out once, if it is asked for."""

from __future__ import annotations

from ctcc.loops.emit import complex_products, shuffles
from ctcc.loops.ir import NEGATE, PRODUCT_PARTS, SELECT, Expr, Op, Type

AVX2_TARGET = '__attribute__((target("avx2")))'
AVX512_TARGET = '__attribute__((target("avx512f,avx512dq,avx512vl")))'
LIBRARY_PREFIX = "ctcc_libm_"

_INLINE = "static __inline__ __attribute__((always_inline))"
_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
# The name of each comparison, and its predicate that raises nothing for a quiet NaN.
_QUIET = {
    "<": ("less", "lt_oq"),
    "<=": ("at_most", "le_oq"),
    ">": ("greater", "gt_oq"),
    ">=": ("at_least", "ge_oq"),
    "==": ("equal", "eq"),
    "!=": ("unequal", "neq"),
}


def c_type(kind: Type) -> str:
    if kind.is_float:
        return "float" if kind.size == 4 else "double"
    sign = "unsigned " if kind.kind != "signed" else "signed " * (kind.size == 1)
    return sign + _INTEGERS[kind.size]


def mask_type(size: int) -> Type:
    return Type("signed", size)


class Helpers:
    """`ignores_exceptions`: the compiler moves and invents operations without regard to floating-point flags.

    With `calls_by_name`, maths functions are called as in the user's own code, and not through weak aliases.
    """

    def __init__(self, ignores_exceptions: bool, calls_by_name: bool = False) -> None:
        self.ignores_exceptions, self.calls_by_name = ignores_exceptions, calls_by_name
        self.definitions: dict[str, str] = {}

    def library(self, function: str, kind: Type) -> str:
        if self.calls_by_name:
            return f"__builtin_{function}"
        name, real = LIBRARY_PREFIX + function, c_type(kind)
        self.definitions[name] = f"extern {real} {name}({real}) __attribute__((weak));"
        return name

    def vector_type(self, kind: Type, width: int) -> str:
        name = f"ctcc_{_short(kind)}{width}"
        attributes = f"vector_size({kind.size * width}), aligned(1), may_alias"
        self.definitions.setdefault(name, f"typedef {c_type(kind)} {name} __attribute__(({attributes}));")
        return name

    def scalar(self, job: str, kind: Type) -> str:
        real, letter = c_type(kind), "s" if kind.size == 4 else "d"
        if job == "pinned":
            lines = [f'__asm__ __volatile__("" : "+{"x" if kind.is_float else "r"}"(x));', "return x;"]
            return self._function(real, f"pinned_{_short(kind)}", f"{real} x", lines)
        if job == "choose":
            parameters = f"int holds, {real} then, {real} otherwise"
            return self._function(
                real, f"choose_{_short(kind)}", parameters, ["return holds ? then : otherwise;"], ""
            )
        if job == "root":
            lines = [
                f"*negative |= {self.scalar('<', kind)}(x, 0);",
                f"return __builtin_sqrt{'f' * (kind.size == 4)}(x);",
            ]
            return self._function(real, f"sqrt_{real}", f"{real} x, int *negative", lines)
        operator = job.removesuffix(SELECT)
        name, predicate = _QUIET[operator]
        if operator != job:
            lines = [
                f'__asm__("vcmp{predicate}s{letter} %2, %1, %0" : "=x"(x) : "x"(x), "x"(y));',
                f'__asm__("vblendvp{letter} %3, %1, %2, %0" : "=x"(x) : "x"(then), "x"(otherwise), "x"(x));',
            ]
            parameters = ", ".join(f"{real} {each}" for each in ("x", "y", "then", "otherwise"))
            return self._function(real, f"if_{name}_{real}", parameters, [*lines, "return x;"])
        order, flag = "%1, %2" if operator[0] == "<" else "%2, %1", "ae" if operator[-1] == "=" else "a"
        lines = ["int holds;", f'__asm__("vucomis{letter} {order}" : "=@cc{flag}"(holds) : "x"(x), "x"(y));']
        return self._function("int", f"{name}_{real}", f"{real} x, {real} y", [*lines, "return holds;"])

    def vector(self, job: str, kind: Type, width: int) -> str:
        whole, mask = self.vector_type(kind, width), self.vector_type(mask_type(kind.size), width)
        real, letter, size = c_type(kind), "s" if kind.size == 4 else "d", kind.size * width
        name = f"{_QUIET[job][0] if job in _QUIET else job}_{_short(kind)}{width}"

        def define(result: str, parameters: str, *lines: str) -> str:
            return self._function(
                result, name, parameters, list(lines), AVX512_TARGET if size > 32 else AVX2_TARGET
            )

        if job in _QUIET:
            compare = f'__asm__("vcmp{_QUIET[job][1]}p{letter} %2, %1, %0" : "=x"(holds) : "x"(x), "x"(y));'
            return define(mask, f"{whole} x, {whole} y", f"{mask} holds;", compare, "return holds;")
        if job in ("load", "store", "any"):
            return self._masked(job, kind, width)
        if job in ("every_other", "store_pairs", "transpose"):
            result, parameters, lines = self._rearranging(job, kind, width)
            return define(result, parameters, *lines)
        if job == "sqrt":
            is_negative = f"{self.vector('<', kind, width)}(x, {self.vector('all', kind, width)}(0))"
            note = f"*negative |= {self.vector('any', mask_type(kind.size), width)}({is_negative});"
            root = f'__asm__("vsqrtp{letter} %1, %0" : "=x"(x) : "x"(x));'
            return define(whole, f"{whole} x, int *negative", note, root, "return x;")
        lists = {"all": ["x"] * width, "reversed": [f"x[{lane}]" for lane in reversed(range(width))]}
        if job in lists:
            listed = f"{whole} lanes = {{{', '.join(lists[job])}}};"
            return define(whole, f"{real if job == 'all' else whole} x", listed, "return lanes;")
        if job == "fabs":
            magnitude = f"0x7f{'ff' * (kind.size - 1)}"
            return define(whole, f"{whole} x", f"return ({whole})(({mask})x & {magnitude});")
        if job == "only":  # The empty statement hides the mask from the compiler, which might drop it.
            masking = f"x = ({whole})(({mask})x & active);"
            return define(whole, f"{mask} active, {whole} x", masking, '__asm__("" : "+x"(x));', "return x;")
        assert job == "blend"
        blend = f"return ({whole})((({mask})then & holds) | (({mask})otherwise & ~holds));"
        if size >= 16 and kind.size >= 4:
            instruction = (
                f'"vblendvp{letter} %3, %1, %2, %0" : "=x"(then) : "x"(then), "x"(otherwise), "x"(holds)'
            )
            return define(
                whole,
                f"{mask} holds, {whole} then, {whole} otherwise",
                f"__asm__({instruction});",
                "return then;",
            )
        return define(whole, f"{mask} holds, {whole} then, {whole} otherwise", blend)

    def fused(self, value: Op, width: int) -> tuple[str, list[Expr]]:
        """The function, and its operands without the negations that it does itself."""
        factor, other, term = value.operands
        (factor, negates), (term, subtracts) = map(_unsigned, (factor, term))
        kind, job = value.type, f"f{'n' * negates}m{'sub' if subtracts else 'add'}"
        whole = self.vector_type(kind, width) if width > 1 else c_type(kind)
        instruction = f"v{job}231{'p' if width > 1 else 's'}{'s' if kind.size == 4 else 'd'}"
        lines = [f'__asm__("{instruction} %2, %1, %0" : "+v"(z) : "v"(x), "v"(y));', "return z;"]
        target = AVX512_TARGET if kind.size * width > 32 else AVX2_TARGET
        name = self._function(
            whole, f"{job}_{_short(kind)}{width}", f"{whole} x, {whole} y, {whole} z", lines, target
        )
        return name, [factor, other, term]

    def product_part(self, value: Op, width: int) -> str:
        kind, which = value.type, PRODUCT_PARTS.index(value.operator)
        whole = self.vector_type(kind, width) if width > 1 else c_type(kind)
        rescue = f"ctcc_infinite_product_{_short(kind)}"
        self.definitions.setdefault(rescue, complex_products.rescue(rescue, c_type(kind), AVX2_TARGET))
        if width == 1:
            lines = complex_products.of_scalars(rescue, which)
        else:
            mask = mask_type(kind.size)
            lines = complex_products.of_vectors(
                rescue, which, width, self.vector_type(mask, width), self.vector("any", mask, width)
            )
        parameters = ", ".join(f"{whole} {each}" for each in "xyabcd")
        return self._function(whole, f"product{which}_{_short(kind)}{width}", parameters, lines)

    def _rearranging(self, job: str, kind: Type, width: int) -> shuffles.Function:
        self.definitions.setdefault("shuffle", shuffles.MACRO)
        whole, picks = (self.vector_type(each, width) for each in (kind, mask_type(kind.size)))
        writer = shuffles.Shuffles(c_type(kind), whole, picks, width)
        if job == "transpose":
            return writer.transpose(self.vector_type(kind, width // 2))
        return writer.every_other() if job == "every_other" else writer.store_pairs()

    def lane_by_lane(self, source: Type, to: Type, width: int) -> str:
        """A conversion."""
        given, result, pinned = (
            self.vector_type(source, width),
            self.vector_type(to, width),
            self.scalar("pinned", source),
        )
        lanes = ", ".join(f"({c_type(to)}){pinned}(x[{lane}])" for lane in range(width))
        name = f"{_short(to)}{width}_of_{_short(source)}"
        return self._function(result, name, f"{given} x", [f"{result} lanes = {{{lanes}}};", "return lanes;"])

    def _masked(self, job: str, kind: Type, width: int) -> str:
        """The built-in functions take floating vectors, of exactly these types."""
        whole, mask = self.vector_type(kind, width), self.vector_type(mask_type(kind.size), width)
        real, bits = ("float", "int") if kind.size == 4 else ("double", "long long")
        size, name = kind.size * width, f"{job}_{_short(kind)}{width}"
        suffix = ("ps" if kind.size == 4 else "pd") + "256" * (size == 32)
        types = [f"typedef {real} reals __attribute__((vector_size({size})));"]
        if job == "any":
            return self._function(
                "int", name, f"{mask} holds", [*types, f"return __builtin_ia32_movmsk{suffix}((reals)holds);"]
            )
        types.append(f"typedef {bits} bits __attribute__((vector_size({size})));")
        if job == "load":
            load = f"return ({whole})__builtin_ia32_maskload{suffix}((const reals *)from, (bits)active);"
            return self._function(whole, name, f"{mask} active, const void *from", [*types, load])
        store = f"__builtin_ia32_maskstore{suffix}((reals *)to, (bits)active, (reals)x);"
        return self._function("void", name, f"{mask} active, void *to, {whole} x", [*types, store])

    def _function(
        self, result: str, job: str, parameters: str, lines: list[str], target: str = AVX2_TARGET
    ) -> str:
        name = f"ctcc_{job}"
        head = f"{target} {_INLINE} {result} {name}({parameters})".lstrip()
        self.definitions.setdefault(name, "\n".join(["", head, "{", *(f"    {line}" for line in lines), "}"]))
        return name


def _short(kind: Type) -> str:
    return c_type(kind).replace("unsigned ", "u").replace("signed ", "s")


def _unsigned(value: Expr) -> tuple[Expr, bool]:
    return (value.operands[0], True) if isinstance(value, Op) and value.operator == NEGATE else (value, False)
