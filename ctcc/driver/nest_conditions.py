"""Whether a command's nests may be rewritten at all, and what the optimiser must know of it."""

from __future__ import annotations

from ctcc.driver.plan import AT_LINK
from ctcc.loops.build import Build
from ctcc.toolchains.gnu_options import DEPENDENCY_OPTIONS, Trait
from ctcc.toolchains.in_force import in_force
from ctcc.toolchains.invocation import Role

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.toolchains.compiler import Compiler
    from ctcc.toolchains.invocation import Invocation
    from ctcc.toolchains.knobs import Settings

_SSE2, _AVX2 = 16, 32
_ABOUT_LOOPS = ("unroll", "vectorize", "vect-cost", "-loops", "trapping-math")


def obstacle_to_edits(compiler: Compiler, invocation: Invocation, settings: Settings) -> str | None:
    """Why the compiler cannot be given edited text."""
    side = invocation.side_options()
    side += ["-gsplit-dwarf or -dumpbase"] * (Trait.SIDE_FILES in invocation.traits)
    side += [word for word in invocation.words(Role.CODE) if word == "-fverbose-asm"]
    if option := next((each for each in side if not each.startswith(DEPENDENCY_OPTIONS)), None):
        return f"{option} writes a file or a report that must describe the object"
    has_profile = any(
        word.startswith(("-fprofile-", "-fauto-profile")) for word in invocation.words(Role.CODE)
    )
    if has_profile or ("pgo" in settings and not compiler.dialect.profiles_edited_sources):
        return "the profile describes the source as it is"
    return None


def build_for_nests(
    compiler: Compiler, invocation: Invocation, language: str, settings: Settings
) -> Build | str:
    """Or the reason to leave every nest alone."""
    if compiler.dialect.compiles_cuda or compiler.architecture is None:
        return "ctcc generates code only for x86-64 and ARM64, with gcc or clang"
    if obstacle := obstacle_to_edits(compiler, invocation, settings):
        return obstacle
    if (found := in_force(compiler, invocation, language)) is None:
        return "the compiler does not say which options are in force"
    if found.unknown_option:
        return f"generated code would not follow {found.unknown_option}"
    is_loose = "math" in settings
    if found.loose_math and not is_loose:
        return "with fast maths the compiler may reorder the loop itself"
    options = invocation.words(Role.CODE)
    at_link = "lto" in settings or _is_on(options, ("-flto",), ("-fno-lto",))
    if at_link and settings.get("nests") != AT_LINK:
        return "with -flto, only the link of a plain compile checks what the compiler works out ahead"
    level, dialect = settings.get("level") or found.level or "2", compiler.dialect
    major, is_late = int(compiler.version.partition(".")[0]), dialect.fuses_across_statements
    if level not in ("1", "2", "3"):
        return f"-O{level} asks for something other than speed"
    is_full = (
        level == "3"
        or (dialect.vectorises_at_o2 and level == "2")
        or _is_on(options, ("-ftree-vectorize", "-ftree-loop-vectorize"), ())
    )
    is_cheap = level == "2" and major >= dialect.first_to_vectorise_cheaply
    is_x86 = compiler.architecture == "x86_64"
    is_wide = is_x86 and ("__AVX2__" in found.macros or "target" in settings)
    if not is_x86 and not {"__ARM_NEON", "__AARCH64EL__", "__linux__"} <= found.macros.keys():
        return "on ARM64, generated code needs Neon and little-endian Linux"
    fuses = found.fuses and not is_loose
    # On ARM64, clang's vectoriser takes a sum's fused steps apart again.
    if fuses and found.contraction not in ("off", "fast" if is_late else "on" if is_x86 else ""):
        return "the compiler chooses which multiply-adds to fuse; -ffp-contract=off would allow it"
    if at_link and is_late and fuses and found.contraction != "off":
        return "gcc chooses at the link which multiply-adds to fuse; -ffp-contract=off would allow it"
    if is_x86 and fuses and found.contraction != "off" and "__FMA__" not in found.macros:
        return "generated code has no FMA4 instructions"
    contracts = found.contraction != "off"
    return Build(
        architecture=compiler.architecture,
        standard=found.standard,
        wraps=any(option.startswith(("-fwrapv", "-fno-strict-overflow")) for option in options),
        aliases_freely="-fno-strict-aliasing" in options,
        has_openmp=any(option.startswith("-fopenmp") for option in options),
        has_threads="_OPENMP" in found.macros,
        optimises_at_link=at_link,
        squares_by_product=major <= dialect.last_to_square_powers,
        interposes=("__PIC__" in found.macros and "__PIE__" not in found.macros)
        or any(option.startswith("-fno-inline") for option in options),
        sets_errno=found.math_errno and "math_errors" not in settings,
        fuses=is_loose or (fuses and contracts),
        fuses_late=is_late and fuses and contracts,
        folds_fused=not (is_late or is_loose or found.fuses) and contracts,
        fuses_complex_products=dialect.fuses_complex_products
        and (fuses or ("target" in settings and not is_loose)),
        fuses_pairs=dialect.fuses_complex_products
        and (fuses and not contracts)
        and compiler.fuses_pairs_unasked(is_x86),
        is_loose=is_loose,
        reorders_sums=settings.get("math") == "fast",
        loses_rounding_to_float=compiler.loses_rounding_to_float(),
        ignores_exceptions=dialect.ignores_exceptions,
        vector_size=(_AVX2 if is_wide else _SSE2) * (is_full or is_cheap),
        vectorises_any_length=is_full,
    )


def options_for_timing(invocation: Invocation, build: Build) -> list[str]:
    """Those that decide how fast the user's loop is, in words that hold for C too."""
    options = [f"-O{invocation.level or 2}", *invocation.words(Role.MACHINE)]
    options += [each for each in invocation.words(Role.CODE) if any(part in each for part in _ABOUT_LOOPS)]
    options += ["-fwrapv"] * build.wraps + ["-fno-strict-aliasing"] * build.aliases_freely
    return options + ["-fno-math-errno"] * (not build.sets_errno) + ["-ffp-contract=off"] * (not build.fuses)


def _is_on(options: list[str], on: tuple[str, ...], off: tuple[str, ...]) -> bool:
    chosen = [option for option in options if option.partition("=")[0] in (*on, *off)]
    return bool(chosen) and chosen[-1] not in off
