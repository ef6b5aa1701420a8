"""The options that reach the compiler proper, which a wrapper, a file or a variable may have changed.

The driver shows them under `-###`. What the bare driver does not show for the same command was hidden.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections import Counter

from ctcc import cache
from ctcc.toolchains.compiler import Compiler, run_probe
from ctcc.toolchains.gnu_options import CAUTIONS, OBSTACLES, ROLES, TRAITS, OptionTable, Trait
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.wrapper_files import files_behind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.toolchains.hidden_options import FrontEnd

    Option = tuple[str, ...]

# These carry options past the driver, or change the driver itself.
_CARRIERS = ("-Wp,", "-Xpreprocessor", "-Xclang", "-specs", "--specs", "--config")
_OPERAND_MAY_BE_AN_OPTION = ("-mllvm", "-target-feature")
_CLANG_MACHINE = ("-target-cpu", "-tune-cpu", "-target-feature", "-target-abi")
# Nobody lists more by hand: they are what `native` expands to.
_MOST_NAMED_FEATURES = 30
_FIRST_CLANG_WITH_DEFAULT_CONFIG = 16
_SETTINGS_FILE = re.compile(r"^(?:Reading specs from|Configuration file:) (.+)$", re.MULTILINE)

# The driver's spelling of what clang's front end spells otherwise. "" is for the driver's bookkeeping.
_CLANG_SPELLINGS = OptionTable(
    {
        "-fassociative-math": "-mreassociate",
        "-ffinite-math-only": "-menable-no-infs -menable-no-nans",
        "-funsafe-math-optimizations": """-menable-unsafe-fp-math -fdenormal-fp-math=p*
            -fdenormal-fp-math-f32=p* -cl-fast-relaxed-math -cl-unsafe-math-optimizations""",
        "-fcx-limited-range": "-complex-range=basic -complex-range=limited",
        "-mno-red-zone": "-disable-red-zone",
        "-masm=intel": "-inline-asm=intel",
        "-funsigned-char": "-fno-signed-char",
        "-frecord-command-line": "-record-command-line",
        "-grecord-command-line": "-dwarf-debug-flags",
        "-g": "-debug-info-kind=*",
        "-fplugin=": "-load -add-plugin",
        "--coverage": "-coverage-notes-file* -coverage-data-file*",
        "": """-main-file-name -mrelocation-model -mframe-pointer=* -mconstructor-aliases
            -fcoverage-compilation-dir* -fdebug-compilation-dir* -fhalf-no-semantic-interposition
            -fgnuc-version=* -fdeprecated-macro -fskip-odr-check-in-gmf -fcxx-modules -fno-implicit-modules
            -fmodules-local-submodule-visibility -flto-unit -ferror-limit -fopenmp-target-new-runtime""",
    }
)


def read_front_end(
    compiler: Compiler, options: list[list[str]], language: str
) -> tuple[FrontEnd, bool, dict[str, cache.Stamp]] | None:
    """The answer, whether a wrapper gave it, and the files that it rests on. None if there is none."""
    program = compiler.command[0]
    stamps = cache.stamps(files_behind(program))
    report = _report([program], options, language, {})
    if not (line := _front_end_line(report)):
        return None
    is_clang = compiler.family == "clang"
    real = _grouped(line[1:])
    named = re.search(r"^COLLECT_GCC=(.+)$", report, re.MULTILINE)
    driver = line[0] if is_clang else shutil.which(named[1]) if named else None
    if driver is None:
        return None
    settings_files = _SETTINGS_FILE.findall(report)
    # A settings file that appears later changes the folder of the front end, or of gcc's own specs.
    places = [driver, line[0], os.path.dirname(line[0]), *settings_files]
    places.append(os.path.dirname(line[0]).replace("/libexec/", "/lib/"))
    if is_clang:
        places += [path for file in settings_files for path in files_behind(file)]
        places += re.findall(r"^\w+ configuration file directory: (.+)$", report, re.MULTILINE)
    stamps = cache.stamps(places) | stamps

    open_options = [option for option in options if not option[0].startswith(_CARRIERS)]
    is_wrapped = os.path.realpath(driver) != os.path.realpath(program)
    bare_driver = [driver, *(_bare_clang_options(compiler, real) if is_clang else [])]
    bare = real
    if is_wrapped or settings_files or open_options != options or "CCC_OVERRIDE_OPTIONS" in os.environ:
        bare = _ask_bare(bare_driver, open_options, language)
    added = list((Counter(real) - Counter(bare)).elements())
    # The output is a temporary file, with a new name each time.
    digest = cache.digest(line[0], [option for option in real if option[0] != "-o"])
    levels = [option[0] for option in real if ROLES.get(option[0]) == Role.LEVEL]
    # Of the levels only the last counts, and -Ofast would otherwise be taken for loose maths.
    real = [option for option in real if option[0] not in levels]
    if is_clang:
        is_native = sum(option[0] == "-target-feature" for option in added) > _MOST_NAMED_FEATURES
        native = _ask_bare(bare_driver, [["-march=native"]], language) if is_native else []
        spelled, hidden = _clang_spelled(real), _hidden_from_clang(added, native)
    else:
        spelled, hidden = _gcc_spelled(real), _hidden_from_gcc(real, added, options)
    answer: FrontEnd = {
        "digest": digest,
        "level": levels[-1] if levels else None,
        "options": spelled,
        "hidden": hidden,
    }
    return answer, is_wrapped, stamps


def _report(driver: list[str], options: list[list[str]], language: str, changes: dict[str, None]) -> str:
    words = [word for option in options for word in option]
    result = run_probe([*driver, *words, "-w", "-###", "-c", "-o", os.devnull, "-x", language, "-"], changes)
    # A wrapper may merge the two streams.
    return os.fsdecode(result.stderr + result.stdout) if result and not result.returncode else ""


def _ask_bare(driver: list[str], options: list[list[str]], language: str) -> list[Option]:
    return _grouped(_front_end_line(_report(driver, options, language, {"CCC_OVERRIDE_OPTIONS": None}))[1:])


def _front_end_line(report: str) -> list[str]:
    """The last, since a separate preprocessor comes first. Empty if there is none."""
    for line in reversed(report.splitlines()):
        if line.startswith(" ") and "cc1" in line:
            try:
                words = shlex.split(line)
            except ValueError:
                continue
            if words[1:2] == ["-cc1"] or os.path.basename(words[0]) in ("cc1", "cc1plus"):
                return words
    return []


def _grouped(words: list[str]) -> list[Option]:
    """Each option with its operands."""
    options: list[Option] = []
    for word in words:
        awaited = options and len(options[-1]) == 1 and options[-1][0] in _OPERAND_MAY_BE_AN_OPTION
        if options and (awaited or not word.startswith("-")):
            options[-1] += (word,)
        else:
            options.append((word,))
    return options


def _bare_clang_options(compiler: Compiler, real: list[Option]) -> list[str]:
    """clang takes its platform from the name that it is called by, which the front end's path lacks."""
    words = [f"--target={option[1]}" for option in real if option[0] == "-triple"][:1]
    has_default = int(compiler.version.partition(".")[0]) >= _FIRST_CLANG_WITH_DEFAULT_CONFIG
    return [*words, "--no-default-config"] if has_default else words


def _gcc_spelled(options: list[Option]) -> list[str]:
    """One word for each option, with `-march=native` in place of the many that it expands to."""
    words: list[str] = []
    in_native = False
    for option in options:
        word = "=".join(option) if option[0] == "--param" else option[0]
        if word in ("-mmmx", "-mno-mmx") and words and words[-1].startswith("-march="):
            words[-1], in_native = "-march=native", True
        in_native = in_native and word.startswith(("-m", "--param=l1-cache", "--param=l2-cache"))
        if not in_native:
            words.append(word)
        in_native = in_native and not word.startswith("-mtune=")
    return words


def _hidden_from_gcc(
    real: list[Option], added: list[Option], visible: list[list[str]]
) -> list[tuple[str, list[str], str]]:
    words, new = _gcc_spelled(real), _gcc_spelled(added)
    given = {option[0] for option in visible}
    # The bare driver reads an installed specs file too, so the comparison cannot show what that adds.
    new += [word for word in words if (OBSTACLES.get(word) or CAUTIONS.get(word)) and word not in given]
    # A target is the sum of its options in their order, so one hidden option brings them all.
    moves_target = any(ROLES.get(word) == Role.MACHINE for word in new)
    return [
        (role, [word], word)
        for word in words
        if (role := _role(word)) and (word in new or (moves_target and role == Role.MACHINE))
    ]


def _clang_spelled(options: list[Option]) -> list[str]:
    return [word for option in options if (word := _clang_word(option))]


def _clang_word(option: Option) -> str:
    name, operand = option[0], "".join(option[1:2])
    if name == "-target-feature":
        return f"-m{'no-' if operand.startswith('-') else ''}{operand[1:]}"
    prefixes = {"-target-cpu": "-march=", "-tune-cpu": "-mtune=", "-target-abi": "-mabi="}
    if prefix := (prefixes | {"-mllvm": "-mllvm=", "-mfpmath": "-mfpmath="}).get(name):
        return prefix + operand
    spelled = _CLANG_SPELLINGS.get(name)
    return name if spelled is None else spelled


def _hidden_from_clang(added: list[Option], native: list[Option]) -> list[tuple[str, list[str], str]]:
    """`native` is what `-march=native` expands to, if that is among the `added`."""
    hidden = []
    for option in added:
        word = _clang_word(option)
        if option[0] in _CLANG_MACHINE:
            passed = [each for part in option for each in ("-Xclang", part)]
            hidden.append((Role.MACHINE, passed, "-march=native" if option in native else word))
        elif role := _role(word):
            # The front end's other -m options would not do on a command line.
            hidden.append((Role.CODE if role == Role.MACHINE else role, [word], word))
    return hidden


def _role(word: str) -> str | None:
    """None for an option that has no bearing on what ctcc decides."""
    role = ROLES.get(word)
    if role in (Role.MACHINE, Role.CODE):
        return role
    matters = OBSTACLES.get(word) or CAUTIONS.get(word) or word == "-gembed-source"
    if role != Role.LEVEL and (matters or word == "-grecord-command-line"):
        return Role.CODE
    return Role.OTHER if TRAITS.get(word) in (Trait.DEBUG_INFO, Trait.SIDE_FILES) else None
