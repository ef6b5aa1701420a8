"""Things in a source that make some added flags unsafe."""


class Hazard:
    PRECOMPILED = "uses a precompiled header"
    FLOATS = "has floating-point arithmetic"
    OWN_FUSION = "turns fused multiply-add on for some functions"
    OWN_MATH = "lets the compiler reorder its sums"
    SIMD_REDUCTION = "has an OpenMP simd reduction"
    NAMES_SYMBOLS = "has assembly or sections, whose use of symbols link-time optimisation cannot see"
    TESTS_LEVEL = "tests whether it is optimised"
