"""Knobs: what ctcc may ask of a compiler, as intents that each toolchain spells in its own way.

Settings map knob names to values. A knob that is absent stays as the user's command has it.
Stored data names these knobs and values, so a row is never renamed, and one that goes moves to `retired`.
"""

from ctcc.toolchains.retired import RETIRED, without_target

Settings = dict[str, str]

_SWITCH = ("off", "on")

# Values are ordered, so that neighbours are alike.
KNOBS: dict[str, tuple[str, ...]] = {
    "level": ("1", "2", "3", "s", "z"),
    "target": ("full",),
    # `unreached` is on in only those files of a project that its workloads never run.
    "nests": ("on", "unreached"),
    "unroll": ("off", "on", "2", "4", "8", "16"),
    "unroll_jam": _SWITCH,
    "jam_lanes": ("4", "8", "16"),
    "vectorize": _SWITCH,
    "slp": _SWITCH,
    "vector_width": ("128", "256", "512"),
    "vector_cost": ("cheap", "dynamic", "unlimited"),
    "interleave": ("1", "2", "4", "8"),
    "inline": ("less", "more", "most"),
    "align": ("off", "32", "64"),
    "schedule": ("off", "pressure", "latency"),
    "prefetch": ("on",),
    "if_conversion": ("off", "more"),
    "interchange": _SWITCH,
    "distribute": ("on",),
    "unswitch": _SWITCH,
    "redundancy": ("less", "more"),
    "alias": ("more",),
    "lto": ("on",),
    "pgo": ("on",),
    "math_errors": ("off",),
    "math": ("fma", "fast"),
    "gpu_arch": ("native",),
    "gpu_registers": ("32", "64", "96", "128", "255"),
    "gpu_level": ("1", "2", "3"),
    "gpu_load_cache": ("ca", "cg", "cs"),
    "gpu_vectorize": ("on",),
}

# These reach only the link of an executable.
MEMORY_KNOBS: dict[str, tuple[str, ...]] = {
    "huge_pages": ("on",),
    "keep_freed": ("on",),
    "allocator": ("mimalloc", "jemalloc"),
}

# These rewrite loop nests, and are no flag.
NEST_KNOBS = {"nests", "jam_lanes"}

# A directive on one loop is the knob `loop.<unit>.<loop>.<kind>`, both numbered from 0.
LOOP_KNOBS: dict[str, tuple[str, ...]] = {
    "unroll": ("1", "2", "4", "8", "16"),
    "unroll_jam": ("2", "4", "8"),
    "guarded_jam": ("2", "4", "8", "16"),
    "vector_width": ("1", "2", "4", "8", "16", "32"),
    "interleave": ("1", "2", "4", "8"),
}

# One of these for a project's hot file alone is the knob `file.<unit>.<name>`. They leave a profile valid.
FILE_KNOBS = (
    *("unroll", "vectorize", "slp", "vector_cost", "align", "schedule", "if_conversion", "redundancy"),
    *("unswitch", "prefetch"),
)

# These set how a program is started, and reach no compiler. `omp_threads`, a count, is one of them.
OPENMP_KNOBS: dict[str, tuple[str, ...]] = {
    "omp_bind": ("close", "spread"),
    "omp_places": ("threads", "nodes", "sockets"),
    "omp_schedule": ("static", "guided", "dynamic"),
    "omp_chunk": ("1", "4", "16", "64", "256", "1024"),
    "omp_wait": ("passive", "active"),
    "omp_numa": ("interleave",),
    "omp_huge_pages": ("on",),
}

# The levels that a search tries, by its objective.
SEARCHED_LEVELS = {"time": ("2", "3"), "size": ("2", "s", "z")}

FAMILIES = ("gcc", "clang", "nvcc")


def loop_knob(unit: int, loop: int, kind: str) -> str:
    return f"loop.{unit}.{loop}.{kind}"


def split_loop_knob(name: str) -> tuple[int, int, str] | None:
    """The unit, loop and kind that a loop knob names; None for any other name."""
    parts = name.split(".")
    if len(parts) == 4 and parts[0] == "loop" and all(map(_is_small_number, parts[1:3])):
        return int(parts[1]), int(parts[2]), parts[3]
    return None


def split_file_knob(name: str) -> tuple[int, str] | None:
    """The unit and knob that a file knob names; None for any other name."""
    parts = name.split(".")
    if len(parts) == 3 and parts[0] == "file" and _is_small_number(parts[1]) and parts[2] in FILE_KNOBS:
        return int(parts[1]), parts[2]
    return None


def clone_knob(function: str) -> str:
    """With the value `avx2`, it asks for a copy of the function that is chosen at run time."""
    return f"clone.{function}"


def is_clone_knob(name: str) -> bool:
    kind, _, function = name.partition(".")
    return kind == "clone" and function.isascii() and function.isidentifier() and len(function) < 200


def is_known(name: str, value: str) -> bool:
    """Whether stored or imported data may select this. `compiler` is a family and major version."""
    if name == "compiler":
        family, _, major = value.partition("-")
        return family in FAMILIES and _is_small_number(major)
    if loop := split_loop_knob(name):
        return value in LOOP_KNOBS.get(loop[2], ())
    if file := split_file_knob(name):
        return value in KNOBS[file[1]]
    if is_clone_knob(name):
        return value == "avx2"
    if name == "omp_threads":
        return _is_small_number(value) and int(value) > 0
    return any(value in table.get(name, ()) for table in (KNOBS, MEMORY_KNOBS, OPENMP_KNOBS, RETIRED))


def split_memory(settings: Settings) -> tuple[Settings, Settings]:
    """Those that make the objects, and those that need only a link."""
    memory = {name: value for name, value in settings.items() if name in MEMORY_KNOBS}
    return without(settings, set(memory)), memory


def split_openmp(settings: Settings) -> tuple[Settings, Settings]:
    """Those that make the build, and those that start it."""
    starting = {name: value for name, value in settings.items() if name.startswith("omp_")}
    return without(settings, set(starting)), starting


def without(settings: Settings, names: set[str]) -> Settings:
    return {name: value for name, value in settings.items() if name not in names}


def suits_any_unit(settings: Settings) -> bool:
    """Whether they ask nothing of the code, of the CPU or of the program's other objects."""
    return settings == for_lone_object(settings) and not any(
        name in ("compiler", "math") or name.startswith(("loop.", "file.", "clone.", "gpu_", "omp_"))
        for name in settings
    )


def for_lone_object(settings: Settings) -> Settings:
    """Without the knobs that must be the same for a whole program."""
    kept = without(settings, {"lto", "pgo", "math_errors", *MEMORY_KNOBS})
    return without_target(kept) if "target" in kept else kept


def _is_small_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 6
