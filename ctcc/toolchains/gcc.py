"""How gcc spells each knob. See `spelling` for the notation."""

SPELLINGS = {
    "level": "-O{value}",
    # Its vectoriser fuses complex products whenever it has the instructions.
    "target=full": {"x86_64": "-march={full_level} {no_contraction} {no_fma} {tune}", "aarch64": "{cpu}"},
    "unroll=off": "-fno-unroll-loops -fno-peel-loops",
    "unroll=on": "-funroll-loops",
    "unroll": "-funroll-loops --param=max-unroll-times={value} --param=max-unrolled-insns=600"
    " --param=max-average-unrolled-insns=300",
    "unroll_jam=off": "-fno-loop-unroll-and-jam",
    "unroll_jam=on": "-floop-unroll-and-jam --param=unroll-jam-min-percent=0",
    "vectorize=off": "-fno-tree-loop-vectorize",
    "vectorize=on": "-ftree-loop-vectorize",
    "slp=off": "-fno-tree-slp-vectorize",
    "slp=on": "-ftree-slp-vectorize",
    "vector_width": {
        "x86_64": "-mprefer-vector-width={value}",
        "aarch64": "{if_neon} --param=aarch64-autovec-preference=1"
        " | {if_sve} --param=aarch64-autovec-preference=2",
    },
    "vector_cost": "-fvect-cost-model={value}",
    "inline=less": "-fno-inline-functions -fno-inline-functions-called-once",
    "inline=more": "--param=max-inline-insns-auto=100 --param=inline-unit-growth=100",
    "inline=most": "--param=max-inline-insns-auto=500 --param=max-inline-insns-single=1000"
    " --param=inline-unit-growth=400 --param=large-function-growth=400",
    "align=off": "-fno-align-loops -fno-align-functions -fno-align-jumps",
    "align": "-falign-loops={value} -falign-functions={value}",
    "schedule=off": "-fno-schedule-insns2",
    "schedule=pressure": "-fschedule-insns -fsched-pressure",
    "schedule=latency": "-frename-registers -fsched2-use-superblocks",
    "prefetch=on": {
        "x86_64": "-fprefetch-loop-arrays",
        # Most cores' tunings allow no prefetches in flight, and the flag alone then does nothing.
        "aarch64": "-fprefetch-loop-arrays --param=simultaneous-prefetches=8 --param=l1-cache-line-size=64",
    },
    "if_conversion=off": "-fno-if-conversion -fno-if-conversion2",
    "if_conversion=more": "-ftree-loop-if-convert -fno-split-paths -fno-tree-sink"
    " --param=max-rtl-if-conversion-unpredictable-cost=200"
    " --param=max-rtl-if-conversion-predictable-cost=200",
    "interchange=off": "-fno-loop-interchange",
    "interchange=on": "-floop-interchange --param=loop-interchange-stride-ratio=1"
    " --param=loop-interchange-max-num-stmts=256",
    "distribute=on": "-ftree-loop-distribution -fsplit-loops",
    "unswitch=off": "-fno-unswitch-loops",
    "unswitch=on": "-funswitch-loops --param=max-unswitch-insns=200",
    "redundancy=less": "-fno-tree-pre -fno-gcse -fno-predictive-commoning",
    "redundancy=more": "-fgcse-sm -fgcse-las -fgcse-after-reload -fpredictive-commoning",
    "alias=more": "-fipa-pta --param=vect-max-version-for-alias-checks=40",
    "lto=on": "-flto",
    "math_errors=off": "-fno-math-errno -fno-trapping-math",
    # The parts of -ffast-math, since the flag itself links code that changes the whole process.
    "math=fma": "-ffp-contract=fast",
    "math=fast": "-ffp-contract=fast -fassociative-math -freciprocal-math -fno-signed-zeros"
    " -fno-trapping-math -fno-math-errno",
}

WORKAROUNDS = {
    "split_jumps": "-Wa,-mbranches-within-32B-boundaries",
    "slow_gathers": "-mno-gather | -mtune-ctrl=^use_gather,^use_gather_2parts,^use_gather_4parts"
    " | -mtune-ctrl=^use_gather",
}

DIRECTIVES = {"unroll": "#pragma GCC unroll {value}"}
DIRECTIVE_FLAGS = ""
DIRECTIVE_LTO_FLAGS = ""
JAM_FLAGS = ""

# Counts are found by the source's name in -dumpdir, and matched to functions by their order.
PROFILE_GENERATE = "-fprofile-generate --param=profile-func-internal-id=1 -dumpdir {folder}/"
PROFILE_USE = (
    "-fprofile-use -fprofile-correction --param=profile-func-internal-id=1 -dumpdir {folder}/"
    " -Wno-missing-profile -Wno-coverage-mismatch"
)
REMARKS = "-fopt-info-vec-optimized-missed -fopt-info-loop-optimized"
