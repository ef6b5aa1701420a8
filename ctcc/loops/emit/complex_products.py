"""The C for a part of (a + bi)(c + di), given x and y, its parts by the plain formula.

Where both are NaN, an infinite factor or an overflow still gives an infinity, by Annex G of the C standard.
"""

from __future__ import annotations

_RESCUE = """
{target} static __attribute__((noinline, cold))
{real} {name}({real} a, {real} b, {real} c, {real} d, int which)
{{
    {real} f[4] = {{a, b, c, d}}, terms[4] = {{a * c, b * d, a * d, b * c}};
    int is_infinite[2], overflows = 0, i;
    for (i = 0; i < 4; i++)
        overflows |= __builtin_isinf(terms[i]);
    for (i = 0; i < 2; i++)
        is_infinite[i] = __builtin_isinf(f[2 * i]) || __builtin_isinf(f[2 * i + 1]);
    if (!(is_infinite[0] || is_infinite[1] || overflows))
        return __builtin_nan{suffix}("");
    for (i = 0; i < 4; i++)
        if (is_infinite[i / 2] || f[i] != f[i])
            f[i] = __builtin_copysign{suffix}(__builtin_isinf(f[i]) ? 1 : 0, f[i]);
    return __builtin_inf{suffix}() * (which ? f[0] * f[3] + f[1] * f[2] : f[0] * f[2] - f[1] * f[3]);
}}"""


def rescue(name: str, real: str, target: str) -> str:
    return _RESCUE.format(name=name, real=real, target=target, suffix="f" * (real == "float"))


def of_scalars(rescuer: str, which: int) -> list[str]:
    return [f"return __builtin_expect(x != x && y != y, 0) ? {rescuer}(a, b, c, d, {which}) : {'xy'[which]};"]


def of_vectors(rescuer: str, which: int, width: int, mask: str, any_lane: str) -> list[str]:
    own = "xy"[which]
    return [
        f"{mask} lost = ({mask})(x != x) & ({mask})(y != y);",
        "int lane;",
        f"if (__builtin_expect({any_lane}(lost), 0)) {{",
        f"    volatile __typeof__({own}) f[5] = {{a, b, c, d, {own}}};",
        f"    for (lane = 0; lane < {width}; lane++)",
        "        if (lost[lane])",
        f"            f[4][lane] = {rescuer}(f[0][lane], f[1][lane], f[2][lane], f[3][lane], {which});",
        "    return f[4];",
        "}",
        f"return {own};",
    ]
