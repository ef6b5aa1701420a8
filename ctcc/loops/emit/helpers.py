"""The types and small functions that generated code uses. Each is written out once, if it is asked for."""

from __future__ import annotations

from collections.abc import Iterable

from ctcc.loops.ir import NEGATE, SELECT, Expr, Op, Type

AVX2_TARGET = '__attribute__((target("avx2")))'
AVX512_TARGET = '__attribute__((target("avx512f,avx512dq,avx512vl")))'
LIBRARY_PREFIX = "ctcc_libm_"

_SHUFFLE = """#ifdef __clang__
#define CTCC_SHUFFLE(picks, x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#else
#define CTCC_SHUFFLE(picks, x, y, ...) __builtin_shuffle(x, y, __extension__ (picks){__VA_ARGS__})
#endif"""
_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
# The name of each comparison, and its predicate that raises nothing for a quiet NaN.
_QUIET = {
    **{
        "<": ("less", "lt_oq"),
        "<=": ("at_most", "le_oq"),
        ">": ("greater", "gt_oq"),
        ">=": ("at_least", "ge_oq"),
    },
    **{"==": ("equal", "eq"), "!=": ("unequal", "neq")},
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

    def _rearranging(self, job: str, kind: Type, width: int) -> tuple[str, str, list[str]]:
        whole, real = self.vector_type(kind, width), c_type(kind)
        self.definitions.setdefault("shuffle", _SHUFFLE)

        def shuffle(first: str, second: str, picks: Iterable[int]) -> str:
            return f"CTCC_SHUFFLE({self.vector_type(mask_type(kind.size), width)}, {first}, {second}, {', '.join(map(str, picks))})"

        if job == "every_other":  # The second load ends at the last lane's element.
            picks = [2 * lane + (2 * lane >= width) for lane in range(width)]
            return (
                whole,
                f"const {real} *from",
                [f"return {shuffle(f'*({whole} *)from', f'*({whole} *)(from + {width - 1})', picks)};"],
            )
        if job == "store_pairs":
            picks = [lane + half * width for lane in range(width) for half in (0, 1)]
            stores = [
                f"(({whole} *)to)[{part}] = {shuffle('even', 'odd', picks[part * width :][:width])};"
                for part in (0, 1)
            ]
            return "void", f"{real} *to, {whole} even, {whole} odd", stores
        # Each half of a vector gets a piece of one row, and then the halves are transposed side by side.
        side, piece = width // 2, self.vector_type(kind, width // 2)
        join = '__asm__("vmovups %1, %x0\\n\\tvinsertf128 $1, %2, %0, %0" : "=&x"(v{0}) : "m"(*({2} *)row{0}), "m"(*({2} *)row{1}));'
        lines = [
            f"{whole} {', '.join(f'v{row}' for row in range(side))};",
            *(join.format(row, row + side, piece) for row in range(side)),
        ]
        names = [f"v{row}" for row in range(side)]
        for stage in range(side.bit_length() - 1):
            zips = [
                [
                    half + start + lane + other * width
                    for half in (0, side)
                    for lane in range(side // 2)
                    for other in (0, 1)
                ]
                for start in (0, side // 2)
            ]
            merged = [
                shuffle(names[row], names[row + side // 2], picks)
                for row in range(side // 2)
                for picks in zips
            ]
            names = [f"t{stage}{row}" for row in range(side)]
            lines += [f"{whole} {name} = {value};" for name, value in zip(names, merged, strict=True)]
        outputs, rows = (
            (f"{whole} *to{row}" for row in range(side)),
            (f"const {real} *row{row}" for row in range(width)),
        )
        return (
            "void",
            ", ".join([*outputs, *rows]),
            [*lines, *(f"*to{row} = {name};" for row, name in enumerate(names))],
        )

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
        head = f"{target} static __inline__ __attribute__((always_inline)) {result} {name}({parameters})".lstrip()
        self.definitions.setdefault(name, "\n".join(["", head, "{", *(f"    {line}" for line in lines), "}"]))
        return name


def _short(kind: Type) -> str:
    return c_type(kind).replace("unsigned ", "u").replace("signed ", "s")


def _unsigned(value: Expr) -> tuple[Expr, bool]:
    return (value.operands[0], True) if isinstance(value, Op) and value.operator == NEGATE else (value, False)
