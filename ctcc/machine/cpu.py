"""The kind of CPU, from /proc/cpuinfo or from a name, by archspec's table."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path

import archspec.cpu
from archspec.cpu import TARGETS, Microarchitecture
from archspec.cpu.schema import TARGETS_JSON

from ctcc.errors import CtccError
from ctcc.machine.hardware import Hardware
from ctcc.machine.linux import read_text, whole_number

_X86_LEVELS = ("x86_64", "x86_64_v2", "x86_64_v3", "x86_64_v4")
_VECTOR_EXTENSION = re.compile(
    r"(s?sse|avx|amx|fma|asimd|sve)[a-z0-9_]{0,32}|f16c|xop|gfni|vaes|vpclmulqdq|fcma|i8mm|bf16"
)
# Hypervisors and old kernels hide these, which tell nothing of a core. archspec's own detection
# requires them, and so takes a Zen 4 guest without pku for a generic CPU.
_OFTEN_HIDDEN = frozenset({"pku", "flush_l1d", "clzero", "tsc_adjust", "waitpkg"})
# Cores that archspec lacks, and would leave untuned or tune as another: (implementer, part).
_ARM_TUNE_NAMES = {
    ("0x41", "0xd03"): "cortex-a53",
    ("0x41", "0xd05"): "cortex-a55",
    ("0x41", "0xd07"): "cortex-a57",
    ("0x41", "0xd0b"): "cortex-a76",
    ("0x43", "0x0a0"): "thunderx",
    ("0x43", "0x0a1"): "thunderxt88",
    ("0x43", "0x0a2"): "thunderxt81",
    ("0x43", "0x0a3"): "thunderxt83",
    ("0x50", "0x000"): "xgene1",
}
_SVE_BITS = {"a64fx": 512, "neoverse_v1": 256}
# gcc's names that archspec lacks, each with an entry whose vector extensions that CPU has.
_NEAREST = {
    "cooperlake": "cascadelake",
    "icelake-server": "icelake",
    "tigerlake": "icelake",
    "rocketlake": "icelake",
    "emeraldrapids": "sapphirerapids",
    "graniterapids": "sapphirerapids",
    "raptorlake": "alderlake",
    "meteorlake": "alderlake",
    **dict.fromkeys(_ARM_TUNE_NAMES.values(), "aarch64"),
}
_GENERIC_SPELLINGS = {"arm64": "aarch64", "armv8-a": "aarch64", "armv9-a": "armv9.0a", "amd64": "x86_64"}


def read_cpu(root: Path, architecture: str) -> Hardware:
    """A Hardware with only the CPU's kind filled in."""
    lines = [line.partition(":") for line in read_text(root / "proc/cpuinfo").splitlines()]
    fields = {name.strip(): value.strip() for name, _, value in reversed(lines)}
    flag_lines = {value for name, _, value in lines if name.strip() in ("flags", "Features")}
    # A thread may move to any core, so only what they all have counts.
    flags = set.intersection(*(set(line.split()) for line in flag_lines)) if flag_lines else set()
    if architecture == "x86_64":
        return _x86_cpu(fields.get("vendor_id", ""), flags)
    if architecture == "aarch64":
        cpu = arm_cpu(fields.get("CPU implementer", ""), fields.get("CPU part", ""), flags)
        sve_bytes = whole_number(read_text(root / "proc/sys/abi/sve_default_vector_length"))
        if "sve" in flags and 16 <= sve_bytes <= 256:
            cpu.vector_bits = 8 * sve_bytes
        return cpu
    host = archspec.cpu.host()
    target = (
        host if host.family.name == architecture else archspec.cpu.generic_microarchitecture(architecture)
    )
    return _described(target, set())


def cpu_named(name: str, other_names: Iterable[str] = ()) -> Hardware:
    """`other_names` are only suggested, to someone who has misspelt one."""
    known = {spelling: target.name for target in TARGETS.values() for spelling in _spellings(target)}
    known |= _NEAREST | _GENERIC_SPELLINGS | {entry: entry for entry in TARGETS}
    spelling = next((each for each in reversed(known) if _letters(each) == _letters(name)), None)
    if spelling is None or known[spelling] not in TARGETS:
        close = difflib.get_close_matches(name[:64].lower(), [*known, *other_names])
        close = close or ["x86-64-v3", "znver4", "neoverse-n1"]
        raise CtccError(
            f"{name[:64]!r} is not a CPU that ctcc knows. Give a name such as {', '.join(close)}, "
            "or a file saved from `ctcc hardware --json` on that machine."
        )
    target = TARGETS[known[spelling]]
    cpu = _described(target, set(target.features))
    if spelling in _NEAREST:
        cpu.tune_names = (spelling, *cpu.tune_names)
    return cpu


def _letters(name: str) -> str:
    return re.sub(r"[-_.]", "", name.strip().lower())


def _x86_cpu(vendor: str, flags: set[str]) -> Hardware:
    if "pni" in flags:
        flags = flags | {"sse3"}
    level = _x86_level(flags)
    # A guest without AVX2 is most likely a masked modern CPU, which tuning for an old one would slow.
    masked = "hypervisor" in flags and level < 3
    fitting = [] if masked else [t for t in _made_by(vendor, "x86_64") if t.features - _OFTEN_HIDDEN <= flags]
    return _described(max(fitting, key=_newness, default=TARGETS[_X86_LEVELS[level - 1]]), flags)


def _x86_level(flags: set[str]) -> int:
    return sum(TARGETS[name].features <= flags for name in _X86_LEVELS)


def arm_cpu(implementer: str, part: str, flags: set[str]) -> Hardware:
    if tune_name := _ARM_TUNE_NAMES.get((implementer, part)):
        cpu = _described(TARGETS["aarch64"], flags)
        cpu.tune_names = (tune_name,)
        return cpu
    made = _made_by(TARGETS_JSON["conversions"]["arm_vendors"].get(implementer, ""), "aarch64")
    fitting = [t for t in made if t.cpu_part == part] or [t for t in made if t.features <= flags]
    return _described(max(fitting, key=_newness, default=TARGETS["aarch64"]), flags)


def _made_by(vendor: str, family: str) -> list[Microarchitecture]:
    return [t for t in TARGETS.values() if t.vendor == vendor != "generic" and t.family.name == family]


def _newness(target: Microarchitecture) -> tuple[int, int]:
    return len(target.ancestors), len(target.features)


def _described(target: Microarchitecture, flags: set[str]) -> Hardware:
    architecture = target.family.name
    flags = flags | {"x86_64": {"sse", "sse2"}, "aarch64": {"asimd"}}.get(architecture, set())
    widths = {"sse2": 128, "asimd": 128, "avx": 256, "avx512f": 512, "sve": _SVE_BITS.get(target.name, 128)}
    lineage = sorted([target, *target.ancestors], key=_newness, reverse=True)
    return Hardware(
        architecture=architecture,
        microarchitecture=target.name,
        vector_bits=max((bits for flag, bits in widths.items() if flag in flags), default=0),
        vector_extensions=tuple(sorted(filter(_VECTOR_EXTENSION.fullmatch, flags))),
        x86_level=_x86_level(flags) if architecture == "x86_64" else 0,
        tune_names=tuple(dict.fromkeys(name for each in lineage for name in _spellings(each))),
    )


def _spellings(target: Microarchitecture) -> list[str]:
    """What the newest gcc and clang call this CPU."""
    if target.vendor == "generic":
        return []
    options = " ".join(
        entry["flags"].format(name=entry.get("name", target.name))
        for compiler in ("gcc", "clang")
        for entry in target.compilers.get(compiler, ())
        if entry["versions"].endswith(":")
    )
    return [name for name in re.findall(r"-m(?:tune|cpu)=([a-z0-9._-]+)", options) if name != "generic"]
