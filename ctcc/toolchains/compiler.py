"""A compiler as it describes itself. Each question is put to it once, and the answer cached."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.process_tree import run_tree
from ctcc.toolchains.dialects import DIALECTS, compiles_cuda

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from subprocess import CompletedProcess

# These change which compiler a wrapper runs, or what it is given.
STEERING_VARIABLES = (
    *("OMPI_CC", "OMPI_CXX", "OMPI_CFLAGS", "OMPI_CXXFLAGS", "OMPI_CPPFLAGS"),
    *("MPICH_CC", "MPICH_CXX", "I_MPI_CC", "I_MPI_CXX", "NVCC_CCBIN"),
    *("OMPI_FC", "OMPI_FCFLAGS", "MPICH_FC", "I_MPI_F90"),
    *("GCC_EXEC_PREFIX", "COMPILER_PATH", "CCC_OVERRIDE_OPTIONS", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CLANG_NO_DEFAULT_CONFIG", "PATH"),
)
# These differ from call to call within one build.
VOLATILE_VARIABLES = {"_", "PWD", "OLDPWD", "SHLVL", "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "CTCC_INSIDE"}
DEPENDENCY_VARIABLES = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES")
# Compilers that define gcc's or clang's macros but have their own options and defaults.
_LOOKALIKES = (
    *("__INTEL_COMPILER", "__INTEL_LLVM_COMPILER", "__NVCOMPILER", "__PGI", "__ibmxl__", "__open_xl__"),
    *("_CRAYC", "__cray__", "__FUJITSU", "__CLANG_FUJITSU", "__TINYC__", "__LCC__", "__PCC__"),
)
_PROBE_SECONDS = 60
_PROBE_PROGRAM = """int main(int count, char **words) {
  int sum = 0;
  while (count--) sum += words[count][0];
  return sum;
}
"""
_ROUND_TRIP_PROGRAM = """void f(double *__restrict to, const double *__restrict from) {
  float first = from[0], second = from[1];
  to[0] = first, to[1] = second;
}
"""
_COMPLEX_PRODUCT_PROGRAM = """void f(double *__restrict r, double *__restrict a, double *__restrict b) {
  r[0] = a[0] * b[0] - a[1] * b[1], r[1] = a[0] * b[1] + a[1] * b[0];
}
"""


def steering() -> list[str | None]:
    return [os.environ.get(name) for name in STEERING_VARIABLES]


def environment_digest() -> str:
    """For what may depend on any variable."""
    return cache.digest(sorted(item for item in os.environ.items() if item[0] not in VOLATILE_VARIABLES))


def without_dependency_variables() -> dict[str, str]:
    """The environment for a run that must not write the user's dependency file."""
    return {name: value for name, value in os.environ.items() if name not in DEPENDENCY_VARIABLES}


class Compiler:
    """`command` is the program's path, with the user's options that select a machine."""

    __slots__ = ("command", "dialect", "family", "macros", "version")

    def __init__(self, command: list[str], family: str, version: str, macros: dict[str, str]) -> None:
        self.command, self.family, self.version, self.macros = command, family, version, macros
        self.dialect = DIALECTS[family]

    @property
    def name(self) -> str:
        """The value of the `compiler` knob."""
        return f"{self.family}-{self.version.partition('.')[0]}"

    @property
    def architecture(self) -> str | None:
        """What it generates code for, if that is a platform that ctcc supports."""
        if self.family == "nvcc":
            return os.uname().machine
        if "__linux__" not in self.macros or "__LP64__" not in self.macros:
            return None
        return next((name for name in ("x86_64", "aarch64") if f"__{name}__" in self.macros), None)

    @property
    def can_fuse(self) -> bool:
        """Whether the user's own target has fused multiply-add."""
        fused = ("__FMA__", "__FMA4__", "__AVX512F__")
        return self.architecture != "x86_64" or any(macro in self.macros for macro in fused)

    def accepts(self, words: list[str], linking: bool = False) -> bool:
        stage = ["-o", os.devnull] if linking else ["-S", "-o", "-"]
        if not linking and any(word.startswith("-Wa,") for word in words):
            stage = ["-c", "-o", os.devnull]
        if self.family == "nvcc":
            question = [*words, "--dryrun", "-c", "-x", "cu", os.devnull]
        else:
            question = ["-O2", *words, "-Werror", *stage, "-x", "c", "-"]
        return _ask([*self.command, *question], keep_output=False) is not None

    def loses_rounding_to_float(self) -> bool:
        """gcc 12.2's block vectoriser turns double → float → double into a plain copy."""
        if self.family != "gcc":
            return False
        assembly = _ask([*self.command, "-O3", "-S", "-o", "-", "-x", "c", "-"], program=_ROUND_TRIP_PROGRAM)
        return "cvt" not in (assembly or "")

    def fuses_pairs_unasked(self, has_x86_fma: bool) -> bool:
        """gcc 12.2's vectoriser fuses a sum and a difference of products, even under -ffp-contract=off."""
        words = ["-O3", "-ffp-contract=off", *["-mfma"] * has_x86_fma, "-S", "-o", "-", "-x", "c", "-"]
        assembly = _ask([*self.command, *words], program=_COMPLEX_PRODUCT_PROGRAM)
        return assembly is None or any(each in assembly for each in ("fmaddsub", "fmsubadd", "fcmla"))

    def macros_under(self, words: list[str], language: str, basis: str = "") -> dict[str, str]:
        """Empty if it refuses the words. `basis` stands for whatever else the answer depends on."""
        return _predefined_macros([self.command[0], *words, "-w"], language, basis)

    def companion(self, tool: str) -> str:
        """The path, or failing that the name, of a tool that belongs with this compiler."""
        return (_ask([*self.command, f"-print-prog-name={tool}"]) or tool).strip()


def identify(command: list[str]) -> Compiler | None:
    if compiles_cuda(command[0]):
        _, found, version = (_ask([*command, "--version"]) or "").partition(", V")
        return Compiler(command, "nvcc", version.split()[0], {}) if found else None
    macros = _predefined_macros(command)
    if "__GNUC__" not in macros or any(name in macros for name in _LOOKALIKES):
        return None
    if "__clang__" in macros:
        family, parts = "clang", ("__clang_major__", "__clang_minor__", "__clang_patchlevel__")
    else:
        family, parts = "gcc", ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__")
    return Compiler(command, family, ".".join(macros[part] for part in parts), macros)


def run_probe(
    command: list[str], changes: Mapping[str, str | None], program: str = "", seconds: float = _PROBE_SECONDS
) -> CompletedProcess[bytes] | None:
    """With messages in English, and without the variables that `changes` maps to None."""
    from subprocess import TimeoutExpired

    changed = {**without_dependency_variables(), "LANGUAGE": "C", **changes}
    environment = {name: value for name, value in changed.items() if value is not None}
    try:
        return run_tree(command, environment, program.encode(), seconds)
    except (OSError, TimeoutExpired):
        return None


def _predefined_macros(command: list[str], language: str = "c", basis: str = "") -> dict[str, str]:
    listing = _ask([*command, "-dM", "-E", "-x", language, os.devnull], basis=basis) or ""
    definitions = (line.split(" ", 2) for line in listing.splitlines() if line.startswith("#define "))
    return {parts[1]: "".join(parts[2:]) for parts in definitions}


def _ask(
    command: list[str], keep_output: bool = True, program: str = _PROBE_PROGRAM, basis: str = ""
) -> str | None:
    """What the command prints, or None if it fails."""
    # Machines that share a home folder differ in what `native` means.
    host = os.uname().nodename if any(word.endswith("native") for word in command) else None
    key = ("answer", command, program, steering(), host, basis)
    if (known := cache.recall(key)) is not None:
        return known[0]  # type: ignore[no-any-return]
    watched = cache.stamps(command[:1])
    if (result := run_probe(command, {}, program)) is None:
        return None
    answer = None if result.returncode else os.fsdecode(result.stdout) if keep_output else ""
    # Only a refused flag is a lasting failure. A compiler that cannot start may be repaired.
    if result.returncode == 0 or (result.returncode > 0 and not keep_output):
        cache.remember(key, [answer], watched)
    return answer
