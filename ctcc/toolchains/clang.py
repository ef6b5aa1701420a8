"""How clang spells each knob. See `spelling` for the notation."""

SPELLINGS = {
    "level": "-O{value}",
    "target=full": {"x86_64": "-march={full_level} {no_contraction} {tune}", "aarch64": "{cpu}"},
    "unroll=off": "-fno-unroll-loops",
    "unroll=on": "-funroll-loops -mllvm -unroll-runtime -mllvm -unroll-threshold=600",
    "unroll": "-funroll-loops -mllvm -unroll-runtime -mllvm -unroll-max-count={value}",
    "unroll_jam=on": "-mllvm -enable-unroll-and-jam -mllvm -allow-unroll-and-jam"
    " -mllvm -unroll-and-jam-count=4",
    "vectorize=off": "-fno-vectorize",
    "vectorize=on": "-fvectorize -mllvm -force-ordered-reductions",
    "slp=off": "-fno-slp-vectorize",
    "vector_width": {
        "x86_64": "-mprefer-vector-width={value}",
        "aarch64": "{if_neon} -mllvm -scalable-vectorization=off"
        " | {if_sve} -mllvm -scalable-vectorization=preferred",
    },
    "vector_cost=unlimited": "-mllvm -vectorizer-maximize-bandwidth -mllvm -enable-interleaved-mem-accesses",
    "interleave": "-mllvm -force-vector-interleave={value}",
    "inline=less": "-finline-hint-functions",
    "inline=more": "-mllvm -inline-threshold=1000",
    "inline=most": "-mllvm -inline-threshold=5000",
    "align=32": "-falign-loops=32 -falign-functions=32",
    "align=64": "-falign-loops=64 -falign-functions=64",
    "schedule=off": "-mllvm -enable-misched=false",
    "schedule=pressure": "-mllvm -misched=ilpmin",
    "schedule=latency": "-mllvm -misched=ilpmax",
    "prefetch=on": {
        "aarch64": "-mllvm -prefetch-distance=512 -mllvm -cache-line-size=64 -mllvm -min-prefetch-stride=1"
    },
    "if_conversion=off": {"x86_64": "-mllvm -x86-cmov-converter-force-all"},
    "if_conversion=more": {"x86_64": "-mllvm -x86-cmov-converter=false -mllvm -phi-node-folding-threshold=8"},
    "interchange=on": "-mllvm -enable-loopinterchange",
    "distribute=on": "-mllvm -enable-loop-distribute",
    "redundancy=less": "-mllvm -enable-load-pre=false -mllvm -enable-pre=false",
    "alias=more": "-mllvm -enable-loop-versioning-licm -mllvm -runtime-memory-check-threshold=32",
    "lto=on": "-flto -fuse-ld=lld | -flto",
    "math_errors=off": "-fno-math-errno",
    # The parts of -ffast-math, since the flag itself links code that changes the whole process.
    "math=fma": "-ffp-contract=fast",
    "math=fast": "-ffp-contract=fast -fassociative-math -freciprocal-math -fno-signed-zeros"
    " -fno-trapping-math -fno-math-errno",
}

WORKAROUNDS = {"split_jumps": "-mbranches-within-32B-boundaries", "slow_gathers": "-mno-gather"}

DIRECTIVES = {
    "unroll": "#pragma clang loop unroll_count({value})",
    "unroll_jam": "#pragma unroll_and_jam({value})",
    "vector_width": "#pragma clang loop vectorize_width({value})",
    "interleave": "#pragma clang loop interleave_count({value})",
}
# Without this, a vectorisation hint lets clang reorder floating-point sums.
DIRECTIVE_FLAGS = "-mllvm -hints-allow-reordering=false"
DIRECTIVE_LTO_FLAGS = "-Wl,-plugin-opt=-hints-allow-reordering=false"
# The pass that heeds the unroll_and_jam pragma is off by default.
JAM_FLAGS = "-mllvm -enable-unroll-and-jam"

PROFILE_GENERATE = "-fprofile-generate={folder}"
PROFILE_USE = "-fprofile-use={folder}/default.profdata -Wno-backend-plugin -Wno-profile-instr-unprofiled"
REMARKS = "-Rpass=loop-vectorize|loop-unroll -Rpass-missed=loop-vectorize -Rpass-analysis=loop-vectorize"
