"""The bodies of the helpers that C cannot say, for each kind of CPU. Their parameters are x, y and so on."""

from __future__ import annotations

from ctcc.loops.ir import Type

Lines = list[str]


class X86:
    macro, register, has_masked_moves = "__x86_64__", "x", True
    # These raise nothing for a quiet NaN.
    _PREDICATES = (
        ("<", "lt_oq"),
        ("<=", "le_oq"),
        (">", "gt_oq"),
        (">=", "ge_oq"),
        ("==", "eq"),
        ("!=", "neq"),
    )

    def target(self, size: int = 0) -> str:
        """The attribute of a function with vectors of this many bytes."""
        return f'__attribute__((target("{"avx512f,avx512dq,avx512vl" if size > 32 else "avx2"}")))'

    def compare(self, operator: str, kind: Type) -> Lines:
        """Sets the int `holds`, quietly."""
        order, flag = "%1, %2" if operator[0] == "<" else "%2, %1", "ae" if operator[-1] == "=" else "a"
        return [f'__asm__("vucomis{_letter(kind)} {order}" : "=@cc{flag}"(holds) : "x"(x), "x"(y));']

    def choose(self, operator: str, kind: Type) -> Lines:
        """Sets x to `then` or `otherwise`, by a quiet comparison."""
        predicate, letter = dict(self._PREDICATES)[operator], _letter(kind)
        return [
            f'__asm__("vcmp{predicate}s{letter} %2, %1, %0" : "=x"(x) : "x"(x), "x"(y));',
            f'__asm__("vblendvp{letter} %3, %1, %2, %0" : "=x"(x) : "x"(then), "x"(otherwise), "x"(x));',
        ]

    def compare_lanes(self, operator: str, kind: Type, width: int) -> Lines:
        """Sets the mask `holds`, quietly."""
        instruction = f"vcmp{dict(self._PREDICATES)[operator]}p{_letter(kind)}"
        return [f'__asm__("{instruction} %2, %1, %0" : "=x"(holds) : "x"(x), "x"(y));']

    def root(self, kind: Type, width: int) -> str:
        return f'__asm__("vsqrtp{_letter(kind)} %1, %0" : "=x"(x) : "x"(x));'

    def rounding(self, job: str, kind: Type, width: int) -> str:
        """Of x. It does not raise "inexact"."""
        mode = {"floor": 9, "ceil": 10, "trunc": 11, "nearbyint": 12}[job]
        code = f"vroundp{_letter(kind)} ${mode}," if width > 1 else f"vrounds{_letter(kind)} ${mode}, %1,"
        return f'__asm__("{code} %1, %0" : "=x"(x) : "x"(x));'

    def blend(self, kind: Type, width: int) -> str | None:
        """Sets `then`. None where C does as well."""
        if kind.size < 4 or kind.size * width < 16:
            return None
        operands = '"=x"(then) : "x"(then), "x"(otherwise), "x"(holds)'
        return f'__asm__("vblendvp{_letter(kind)} %3, %1, %2, %0" : {operands});'

    def fuse(self, job: str, kind: Type, width: int) -> Lines:
        """Sets z. `job` is fmadd, fmsub, fnmadd or fnmsub: an n negates the product."""
        instruction = f"v{job}231{'p' if width > 1 else 's'}{_letter(kind)}"
        return [f'__asm__("{instruction} %2, %1, %0" : "+v"(z) : "v"(x), "v"(y));']

    def masked(self, job: str, kind: Type, width: int, whole: str) -> Lines:
        """`any`, `load` or `store`. The built-in functions take floating vectors, of exactly these types."""
        real, bits = ("float", "int") if kind.size == 4 else ("double", "long long")
        size = kind.size * width
        suffix = f"p{_letter(kind)}" + "256" * (size == 32)
        reals = f"typedef {real} reals __attribute__((vector_size({size})));"
        if job == "any":
            return [reals, f"return __builtin_ia32_movmsk{suffix}((reals)holds);"]
        types = [reals, f"typedef {bits} bits __attribute__((vector_size({size})));"]
        if job == "load":
            return [
                *types,
                f"return ({whole})__builtin_ia32_maskload{suffix}((const reals *)from, (bits)active);",
            ]
        return [*types, f"__builtin_ia32_maskstore{suffix}((reals *)to, (bits)active, (reals)x);"]


class Neon:
    macro, register, has_masked_moves = "__aarch64__", "w", False
    # After `fcmp`, none of these holds for a NaN.
    _CONDITIONS = (("<", "mi"), ("<=", "ls"), (">", "gt"), (">=", "ge"))

    def target(self, size: int = 0) -> str:
        return ""

    def compare(self, operator: str, kind: Type) -> Lines:
        code = "fcmp %{0}1, %{0}2; cset %w0, {1}".format(_letter(kind), dict(self._CONDITIONS)[operator])
        return [f'__asm__("{code}" : "=r"(holds) : "w"(x), "w"(y) : "cc");']

    def choose(self, operator: str, kind: Type) -> Lines:
        code = "fcmp %{0}1, %{0}2; fcsel %{0}0, %{0}3, %{0}4, {1}"
        code = code.format(_letter(kind), dict(self._CONDITIONS)[operator])
        return [f'__asm__("{code}" : "=w"(x) : "w"(x), "w"(y), "w"(then), "w"(otherwise) : "cc");']

    def compare_lanes(self, operator: str, kind: Type, width: int) -> Lines:
        """Only the test for equality is quiet, so the others get zeros in place of NaNs."""

        def compared(name: str, result: str, left: str, right: str) -> str:
            code = "fcm{0} %0.{1}, %1.{1}, %2.{1}".format(name, _lanes(kind, width))
            return f'__asm__("{code}" : "=w"({result}) : "w"({left}), "w"({right}));'

        if operator in ("==", "!="):
            return [compared("eq", "holds", "x", "y"), *["holds = ~holds;"] * (operator == "!=")]
        return [
            "__typeof__(holds) ordered;",
            compared("eq", "ordered", "x", "x"),
            compared("eq", "holds", "y", "y"),
            "ordered &= holds;",
            *(f"{each} = (__typeof__(x))((__typeof__(holds)){each} & ordered);" for each in "xy"),
            compared("ge" if operator[-1] == "=" else "gt", "holds", *("yx" if operator[0] == "<" else "xy")),
            "holds &= ordered;",
        ]

    def root(self, kind: Type, width: int) -> str:
        return '__asm__("fsqrt %0.{0}, %1.{0}" : "=w"(x) : "w"(x));'.format(_lanes(kind, width))

    def rounding(self, job: str, kind: Type, width: int) -> str:
        mode = {"floor": "m", "ceil": "p", "trunc": "z", "nearbyint": "i"}[job]
        operands = (
            "%0.{0}, %1.{0}".format(_lanes(kind, width))
            if width > 1
            else "%{0}0, %{0}1".format(_letter(kind))
        )
        return f'__asm__("frint{mode} {operands}" : "=w"(x) : "w"(x));'

    def blend(self, kind: Type, width: int) -> str | None:
        return None

    def fuse(self, job: str, kind: Type, width: int) -> Lines:
        negates = job.startswith("fn")
        code = "fml{0} %0.{1}, %1.{1}, %2.{1}".format("as"[negates], _lanes(kind, width))
        if width == 1:
            code = "fm{0} %{1}0, %{1}1, %{1}2, %{1}0".format("sub" if negates else "add", _letter(kind))
        return [*["z = -z;"] * job.endswith("sub"), f'__asm__("{code}" : "+w"(z) : "w"(x), "w"(y));']

    def masked(self, job: str, kind: Type, width: int, whole: str) -> Lines:
        assert job == "any"
        return [f"return ({' | '.join(f'holds[{lane}]' for lane in range(width))}) != 0;"]


INSTRUCTIONS: dict[str, X86 | Neon] = {"x86_64": X86(), "aarch64": Neon()}


def _letter(kind: Type) -> str:
    return "s" if kind.size == 4 else "d"


def _lanes(kind: Type, width: int) -> str:
    return f"{width}{_letter(kind)}"
