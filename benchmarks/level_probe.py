"""C for programs whose cost follows from their level, so that a busy machine changes nothing."""

# Knows at run time whether it was built at -O3: only there does gcc clone a function for a constant.
IS_O3 = """
volatile int sink;
__attribute__((noinline)) int is_known(int mode) {
    if (mode != 3) for (int i = 0; i < mode; i++) sink = sink * mode / (i + 1);
    return __builtin_constant_p(mode);
}
__attribute__((hot, noinline)) int built_at_o3(void) {
    int known = 0;
    for (int i = 0; i < 100; i++) known = is_known(3);
    is_known(sink);
    return known;
}
"""
