"""Things in a source that make some added flags unsafe."""


class Hazard:
    PRECOMPILED = "uses a precompiled header"
    WIDE_VECTORS = "has vector types over 16 bytes, whose layout depends on the target"
    FLOATS = "has floating-point arithmetic"
    MIXED_PRECISION = "may round doubles to float"
    OVERFLOW = "multiplies what may be a signed integer by a large constant"
    OWN_FUSION = "turns fused multiply-add on for some functions"
    OWN_MATH = "lets the compiler reorder its sums"
    SIMD_REDUCTION = "has an OpenMP simd reduction"
    TESTS_LEVEL = "tests whether it is optimised"
