"""How nvcc spells each knob. See `spelling` for the notation.

There is no host `target`: instruction-set flags reach device preprocessing, and break some releases.
"""

SPELLINGS = {
    "level=2": "-O2",
    "level=3": "-O3",
    "unroll=on": "-Xcompiler -funroll-loops",
    "gpu_arch=native": "-arch={gpu_architecture}",
    "gpu_registers": "-maxrregcount={value}",
    "gpu_level": "-Xptxas -O{value}",
    "gpu_load_cache": "-Xptxas -dlcm={value}",
    "gpu_vectorize=on": "--extra-device-vectorization",
    "math=fast": "--use_fast_math",
}

DIRECTIVES: dict[str, str] = {}
DIRECTIVE_FLAGS = DIRECTIVE_LTO_FLAGS = JAM_FLAGS = PROFILE_GENERATE = PROFILE_USE = REMARKS = ""
