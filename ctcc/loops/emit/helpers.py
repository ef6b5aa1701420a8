"""The types and small functions that generated code uses. Each is written out once, if it is asked for."""

from __future__ import annotations

from ctcc.loops.build import Build
from ctcc.loops.emit import complex_products, shuffles
from ctcc.loops.emit.instructions import INSTRUCTIONS
from ctcc.loops.ir import NEGATE, PRODUCT_PARTS, ROUNDINGS, SELECT, Expr, Op, Type

LIBRARY_PREFIX = "ctcc_libm_"

_INLINE = "static __inline__ __attribute__((always_inline))"
_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_COMPARISONS = {
    "<": "less",
    "<=": "at_most",
    ">": "greater",
    ">=": "at_least",
    "==": "equal",
    "!=": "unequal",
}


def c_type(kind: Type) -> str:
    if kind.is_float:
        return "float" if kind.size == 4 else "double"
    sign = "unsigned " if kind.kind != "signed" else "signed " * (kind.size == 1)
    return sign + _INTEGERS[kind.size]


def mask_type(size: int) -> Type:
    return Type("signed", size)


class Helpers:
    """With `calls_by_name`, maths functions are called as the user's code does, not by weak aliases."""

    def __init__(self, build: Build, calls_by_name: bool = False) -> None:
        self.ignores_exceptions, self.calls_by_name = build.ignores_exceptions, calls_by_name
        self.instructions = INSTRUCTIONS[build.architecture]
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
        real, instructions = c_type(kind), self.instructions
        if job == "pinned":
            register = instructions.register if kind.is_float else "r"
            lines = [f'__asm__ __volatile__("" : "+{register}"(x));', "return x;"]
            return self._function(
                real, f"pinned_{_short(kind)}", f"{real} x", lines, 0 if kind.is_float else None
            )
        if job == "choose":
            parameters = f"int holds, {real} then, {real} otherwise"
            return self._function(
                real, f"choose_{_short(kind)}", parameters, ["return holds ? then : otherwise;"], None
            )
        if job == "root":
            lines = [
                f"*negative |= {self.scalar('<', kind)}(x, 0);",
                f"return __builtin_sqrt{'f' * (kind.size == 4)}(x);",
            ]
            return self._function(real, f"sqrt_{real}", f"{real} x, int *negative", lines)
        operator = job.removesuffix(SELECT)
        name = _COMPARISONS[operator]
        if operator != job:
            parameters = ", ".join(f"{real} {each}" for each in ("x", "y", "then", "otherwise"))
            lines = [*instructions.choose(operator, kind), "return x;"]
            return self._function(real, f"if_{name}_{real}", parameters, lines)
        lines = ["int holds;", *instructions.compare(operator, kind), "return holds;"]
        return self._function("int", f"{name}_{real}", f"{real} x, {real} y", lines)

    def vector(self, job: str, kind: Type, width: int) -> str:
        whole, mask = self.vector_type(kind, width), self.vector_type(mask_type(kind.size), width)
        real, instructions = c_type(kind), self.instructions
        name = f"{_COMPARISONS.get(job, job)}_{_short(kind)}{width}"

        def define(result: str, parameters: str, *lines: str) -> str:
            return self._function(result, name, parameters, list(lines), kind.size * width)

        if job in _COMPARISONS:
            compare = instructions.compare_lanes(job, kind, width)
            return define(mask, f"{whole} x, {whole} y", f"{mask} holds;", *compare, "return holds;")
        masked = {
            "any": ("int", f"{mask} holds"),
            "load": (whole, f"{mask} active, const void *from"),
            "store": ("void", f"{mask} active, void *to, {whole} x"),
        }
        if job in masked:
            return define(*masked[job], *instructions.masked(job, kind, width, whole))
        if job in ("every_other", "store_pairs", "transpose", "reversed"):
            result, parameters, lines = self._rearranging(job, kind, width)
            return define(result, parameters, *lines)
        if job == "sqrt":
            is_negative = f"{self.vector('<', kind, width)}(x, {self.vector('all', kind, width)}(0))"
            note = f"*negative |= {self.vector('any', mask_type(kind.size), width)}({is_negative});"
            return define(
                whole, f"{whole} x, int *negative", note, instructions.root(kind, width), "return x;"
            )
        if job == "all":
            return define(
                whole, f"{real} x", f"{whole} lanes = {{{', '.join('x' * width)}}};", "return lanes;"
            )
        if job == "fabs":
            magnitude = f"0x7f{'ff' * (kind.size - 1)}"
            return define(whole, f"{whole} x", f"return ({whole})(({mask})x & {magnitude});")
        if job == "only":  # The empty statement hides the mask from the compiler, which might drop it.
            masking = f"x = ({whole})(({mask})x & active);"
            hiding = f'__asm__("" : "+{instructions.register}"(x));'
            return define(whole, f"{mask} active, {whole} x", masking, hiding, "return x;")
        assert job == "blend"
        by_bits = f"then = ({whole})((({mask})then & holds) | (({mask})otherwise & ~holds));"
        parameters = f"{mask} holds, {whole} then, {whole} otherwise"
        return define(whole, parameters, instructions.blend(kind, width) or by_bits, "return then;")

    def exact(self, job: str, kind: Type, width: int) -> str:
        """One of ROUNDINGS or EXTREMES. Like the library's, it raises nothing for a NaN."""
        whole = self.vector_type(kind, width) if width > 1 else c_type(kind)
        name, beaten = f"{job}_{_short(kind)}{width}", "<" if job == "fmax" else ">"
        if job == "round":
            return self._function(whole, name, f"{whole} x", self._halves_away_from_zero(kind, width, whole))
        if job in ROUNDINGS:
            return self._function(
                whole, name, f"{whole} x", [self.instructions.rounding(job, kind, width), "return x;"]
            )
        if width == 1:
            result = f"x != x ? y : {self.scalar(beaten + SELECT, kind)}(x, y, y, x)"
        else:
            loses = f"{self.vector(beaten, kind, width)}(x, y) | {self.vector('!=', kind, width)}(x, x)"
            result = f"{self.vector('blend', kind, width)}({loses}, y, x)"
        return self._function(whole, name, f"{whole} x, {whole} y", [f"return {result};"])

    def _halves_away_from_zero(self, kind: Type, width: int, whole: str) -> list[str]:
        """Every step is exact. Only a number with a fraction is doubled, since a large one could overflow."""
        trunc = self.exact("trunc", kind, width)
        if width == 1:
            small, result = f"{self.scalar('pinned', kind)}(x != t ? x : 0)", "r != 0 ? r : t"
        else:
            differs, zero = self.vector("!=", kind, width), f"{self.vector('all', kind, width)}(0)"
            small = f"{self.vector('only', kind, width)}({differs}(x, t), x)"
            result = f"{self.vector('blend', kind, width)}({differs}(r, {zero}), r, t)"
        return [f"{whole} t = {trunc}(x), s = {small}, r = {trunc}(s + s) - {trunc}(s);", f"return {result};"]

    def fused(self, value: Op, width: int) -> tuple[str, list[Expr]]:
        """The function, and its operands without the negations that it does itself."""
        factor, other, term = value.operands
        (factor, negates), (term, subtracts) = map(_unsigned, (factor, term))
        kind, job = value.type, f"f{'n' * negates}m{'sub' if subtracts else 'add'}"
        whole = self.vector_type(kind, width) if width > 1 else c_type(kind)
        lines = [*self.instructions.fuse(job, kind, width), "return z;"]
        name = self._function(
            whole,
            f"{job}_{_short(kind)}{width}",
            f"{whole} x, {whole} y, {whole} z",
            lines,
            kind.size * width,
        )
        return name, [factor, other, term]

    def product_part(self, value: Op, width: int) -> str:
        kind, which = value.type, PRODUCT_PARTS.index(value.operator)
        whole = self.vector_type(kind, width) if width > 1 else c_type(kind)
        rescue = f"ctcc_infinite_product_{_short(kind)}"
        self.definitions.setdefault(
            rescue, complex_products.rescue(rescue, c_type(kind), self.instructions.target())
        )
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
        jobs = {
            "every_other": writer.every_other,
            "store_pairs": writer.store_pairs,
            "reversed": writer.reversed,
        }
        return jobs[job]()

    def lane_by_lane(self, source: Type, to: Type, width: int) -> str:
        """A conversion. One between integers is left in view, and becomes one instruction."""
        given, result = self.vector_type(source, width), self.vector_type(to, width)
        pinned = self.scalar("pinned", source) if source.is_float or to.is_float else ""
        lanes = ", ".join(f"({c_type(to)}){pinned}(x[{lane}])" for lane in range(width))
        name = f"{_short(to)}{width}_of_{_short(source)}"
        lines = [f"{result} lanes = {{{lanes}}};", "return lanes;"]
        if not pinned:
            lines = [
                "#ifdef __clang__",
                f"return __builtin_convertvector(x, {result});",
                "#else",
                *lines,
                "#endif",
            ]
        return self._function(result, name, f"{given} x", lines)

    def _function(
        self, result: str, job: str, parameters: str, lines: list[str], size: int | None = 0
    ) -> str:
        """`size` is that of its vectors, or None for a function that the guard may call on any CPU."""
        name, target = f"ctcc_{job}", "" if size is None else self.instructions.target(size)
        head = f"{target} {_INLINE} {result} {name}({parameters})".lstrip()
        self.definitions.setdefault(name, "\n".join(["", head, "{", *(f"    {line}" for line in lines), "}"]))
        return name


def _short(kind: Type) -> str:
    return c_type(kind).replace("unsigned ", "u").replace("signed ", "s")


def _unsigned(value: Expr) -> tuple[Expr, bool]:
    return (value.operands[0], True) if isinstance(value, Op) and value.operator == NEGATE else (value, False)
