"""Turns settings into one compiler's flags.

A table's key is `knob=value`, or `knob` for every other value. Its entry is a template, or one for
each architecture. `|` separates alternatives, and the first that the compiler accepts is used. An
alternative with a `{blank}` that cannot be filled here is skipped.
"""

from __future__ import annotations

from ctcc.toolchains import clang, gcc, nvcc
from ctcc.toolchains.knobs import KNOBS, NEST_KNOBS, split_loop_knob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.machine.hardware import Hardware
    from ctcc.toolchains.compiler import Compiler
    from ctcc.toolchains.knobs import Settings

TABLES = {"gcc": gcc, "clang": clang, "nvcc": nvcc}
_SKYLAKES = ("skylake", "skylake-avx512", "cascadelake")

# CPUs, named as for -mtune, on which a microcode fix made some code slow. Tables spell these as WORKAROUNDS.
ERRATA = {
    # Intel's "jump conditional code" erratum: a jump that touches a 32-byte boundary is decoded every time.
    "split_jumps": _SKYLAKES,
    # "Gather data sampling": a gather is now slower than loading each element.
    "slow_gathers": (*_SKYLAKES, "cooperlake", "icelake-client", "icelake-server", "tigerlake", "rocketlake"),
}


class Speller:
    """`hardware` is what will run the program, or None if that could be anything."""

    def __init__(self, compiler: Compiler, hardware: Hardware | None) -> None:
        self.compiler = compiler
        self.hardware = hardware if hardware and hardware.architecture == compiler.architecture else None
        self.table = TABLES[compiler.family]

    def flags(self, settings: Settings) -> list[str]:
        """In the order of KNOBS, so that equal settings give ccache equal commands."""
        words = [word for name in KNOBS if name in settings for word in self.spell(name, settings) or ()]
        if any(map(split_loop_knob, settings)):
            words += self.table.DIRECTIVE_FLAGS.split()
            words += self.table.DIRECTIVE_LTO_FLAGS.split() if "lto" in settings else []
        if "unroll_jam" not in settings and any(name.endswith(".unroll_jam") for name in settings):
            words += self.table.JAM_FLAGS.split()
        return words

    def spellable(self, settings: Settings) -> set[str]:
        return {name for name in settings if name not in KNOBS or self.spell(name, settings) is not None}

    def spell(self, name: str, settings: Settings) -> list[str] | None:
        """The flags for one knob, or None if this compiler, for this hardware, has none."""
        value = settings[name]
        if name in NEST_KNOBS:
            return None if self.compiler.family == "nvcc" else []
        entry = self.table.SPELLINGS.get(f"{name}={value}") or self.table.SPELLINGS.get(name)
        template = entry.get(self.compiler.architecture) if isinstance(entry, dict) else entry
        if not template:
            return None
        blanks = {"value": value}
        if name in ("target", "gpu_arch"):
            blanks |= self._hardware_blanks(may_fuse="math" in settings)
        elif name == "vector_width" and self.hardware and "sve" in self.hardware.vector_extensions:
            # ARM64 offers a choice only between Neon's 128 bits and the whole of a longer SVE vector.
            blanks |= {"if_neon": ""} if value == "128" else {}
            blanks |= {"if_sve": ""} if value == str(self.hardware.vector_bits) else {}
        for alternative in template.split(" | "):
            try:
                words: list[str] = alternative.format_map(blanks).split()
            except KeyError:
                continue
            if words and (name == "level" or self.compiler.accepts(words, linking=name == "lto")):
                return words
        return None

    def workarounds(self) -> list[str]:
        """The flags for the CPU's errata, which are part of its target."""
        names = self.hardware.tune_names if self.hardware and self.compiler.family != "nvcc" else ()
        words: list[str] = []
        for erratum, cpus in ERRATA.items():
            if names and names[0] in cpus:
                spellings = self.table.WORKAROUNDS[erratum].split(" | ")
                words += next(([word] for word in spellings if self.compiler.accepts([word])), [])
        return words

    def profile_flags(self, folder: str, generate: bool) -> list[str]:
        template: str = self.table.PROFILE_GENERATE if generate else self.table.PROFILE_USE
        return [word.format(folder=folder) for word in template.split()]

    def directive(self, kind: str, value: str) -> str | None:
        template: str | None = self.table.DIRECTIVES.get(kind)
        return template and template.format(value=value)

    def _hardware_blanks(self, may_fuse: bool) -> dict[str, str]:
        hardware, compiler = self.hardware, self.compiler
        if hardware is None:
            return {}
        if compiler.family == "nvcc":
            capabilities = [gpu.compute_capability.replace(".", "") for gpu in hardware.gpus]
            return {"gpu_architecture": f"sm_{min(capabilities, key=int)}"} if any(capabilities) else {}
        cpu = next((name for name in hardware.tune_names if compiler.accepts([f"-mtune={name}"])), None)
        may_fuse = may_fuse or compiler.can_fuse
        blanks = {
            "tune": " ".join([f"-mtune={cpu}", *self.workarounds()]) if cpu else "",
            "no_contraction": "" if may_fuse else "-ffp-contract=off",
            "no_fma": "" if may_fuse else "-mno-fma",
        }
        if cpu:
            blanks["cpu"] = f"-mcpu={cpu}"
        # Levels, not the CPU's name, which can imply features that a virtual machine hides.
        if hardware.x86_level > 1 and "__AVX512F__" not in compiler.macros:
            blanks["full_level"] = f"x86-64-v{hardware.x86_level}"
        return blanks
