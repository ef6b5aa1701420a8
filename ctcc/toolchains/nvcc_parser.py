"""Parses an nvcc command line, whose grammar is its own."""

import os

from ctcc.toolchains.gnu_options import OptionTable, Trait
from ctcc.toolchains.gnu_parser import note_option
from ctcc.toolchains.invocation import Invocation, Role
from ctcc.toolchains.reasons import Reason
from ctcc.toolchains.response_files import OptionsReader, UnreadableOptions, split_words

_LANGUAGES = {"c": "c", "c++": "c++", "cu": "cuda"}

# Options that take an operand, after `=` or as the next word: the long name, then the short one.
_WITH_OPERAND = dict(
    pair.split(":")
    for pair in """--output-file:-o --pre-include:-include --library:-l --define-macro:-D --undefine-macro:-U
    --include-path:-I --system-include:-isystem --library-path:-L --output-directory:-odir
    --compiler-bindir:-ccbin --archiver-binary:-arbin --cudart:-cudart --cudadevrt:-cudadevrt
    --libdevice-directory:-ldir --target-directory:-target-dir --optimization-info:-opt-info --optimize:-O
    --Ofast-compile:-Ofc --dopt:-dopt --ftemplate-backtrace-limit:-ftemplate-backtrace-limit
    --ftemplate-depth:-ftemplate-depth --x:-x --std:-std --machine:-m --compiler-options:-Xcompiler
    --linker-options:-Xlinker --archive-options:-Xarchive --ptxas-options:-Xptxas --nvlink-options:-Xnvlink
    --cudafe-options:-Xcudafe --fatbin-options:-Xfatbin --cicc-options:-Xcicc --threads:-t
    --split-compile:-split-compile --split-compile-extended:-split-compile-extended --keep-dir:-keep-dir
    --fdevice-time-trace:-fdevice-time-trace --time:-time --run-args:-run-args --dependency-output:-MF
    --dependency-target-name:-MT --gpu-architecture:-arch --gpu-code:-code --generate-code:-gencode
    --relocatable-device-code:-rdc --entries:-e --maxrregcount:-maxrregcount --ftz:-ftz --prec-div:-prec-div
    --prec-sqrt:-prec-sqrt --fmad:-fmad --default-stream:-default-stream --Werror:-Werror
    --diag-error:-diag-error --diag-suppress:-diag-suppress --diag-warn:-diag-warn --sanitize:-sanitize
    --host-linker-script:-hls --brief-diagnostics:-brief-diag --jump-table-density:-jtd
    --device-stack-protector:-device-stack-protector --compress-mode:-compress-mode
    --frandom-seed:-frandom-seed --static-global-template-stub:-static-global-template-stub
    --device-entity-has-hidden-visibility:-device-entity-has-hidden-visibility
    --options-file:-optf""".split()  # noqa: SIM905
)
_SHORT_WITH_OPERAND = frozenset(_WITH_OPERAND.values())

_ROLES = OptionTable(
    {
        Role.OUTPUT: "-o",
        Role.LANGUAGE: "-x",
        Role.LEVEL: "-O",
        Role.STAGE: """-c --compile -dc --device-c -dw --device-w -ptx --ptx -cubin --cubin -fatbin --fatbin
            -lib --lib""",
        Role.SIDE_OUTPUT: """-MD -MMD -MF -MT -MP --generate-dependencies-with-compile
            --generate-nonsystem-dependencies-with-compile --generate-dependency-targets -keep --keep
            -save-temps --save-temps -keep-dir -time -fdevice-time-trace -odir""",
        Role.LINK: "-l* -L* -Xlinker -Xnvlink -shared --shared",
        Role.CODE: """-arch -code -gencode -maxrregcount -Xptxas -Xcompiler -rdc -fmad -use_fast_math
            -lineinfo""",
    }
)
_OBSTACLES = OptionTable(
    {
        Reason.NO_CODE: """-E --preprocess -M --generate-dependencies -MM --generate-nonsystem-dependencies
            -cuda --cuda -V --version -h --help -dryrun --dryrun -clean --clean-targets -code-ls -arch-ls
            --list-gpu-* -fdevice-syntax-only --fdevice-syntax-only -dlink --device-link""",
        Reason.DEBUG_BUILD: "-G --device-debug",
        Reason.INSTRUMENTED: "-pg --profile -sanitize",
        # A retry would run the program twice.
        Reason.OTHER_GRAMMAR: "-run --run @*",
    }
)
_USER_KNOBS = OptionTable(
    {
        "gpu_arch": "-arch -code -gencode",
        "gpu_registers": "-maxrregcount -maxrregcount=* --maxrregcount*",
        "gpu_level": "-O* --opt-level*",
        "gpu_load_cache": "-dlcm* --def-load-cache* -flcm* --force-load-cache*",
        "gpu_vectorize": "-extra-device-vectorization --extra-device-vectorization",
    }
)


def parse_nvcc(arguments: list[str]) -> Invocation:
    invocation = Invocation(arguments)
    try:
        _read(invocation, arguments)
        # nvcc reads these itself, so they count as the user's wishes but join no derived command.
        own_options = list(invocation.options)
        for variable in ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"):
            _read(invocation, split_words(os.environ.get(variable, "")))
        invocation.options = own_options
    except UnreadableOptions:
        invocation.obstacles.append(Reason.UNREADABLE_ARGUMENTS)
    # A second -O is fatal in older releases.
    if invocation.level is not None:
        invocation.user_knobs.add("level")
    return invocation


def _read(invocation: Invocation, arguments: list[str]) -> None:
    options = _split_options(arguments)
    # Unlike gcc's, nvcc's -x covers every file, wherever it stands.
    language = next((operand for name, operand, _ in options if name == "-x"), None)
    for name, operand, words in options:
        if name == "-" or not name.startswith(("-", "@")):
            invocation.add_input(name, language, _LANGUAGES)
            continue
        role = _ROLES.get(name) or Role.OTHER
        invocation.options.append((role, words))
        invocation.links &= role != Role.STAGE
        if role == Role.OUTPUT:
            invocation.output = operand
        _note(invocation, name, operand)


def _note(invocation: Invocation, name: str, operand: str) -> None:
    forwarded = operand.replace(",", " ").split()
    if obstacle := _OBSTACLES.get(name):
        invocation.obstacles.append(obstacle)
    elif name == "-O":
        invocation.level = operand
    elif name == "-Xcompiler":
        for word in forwarded:
            note_option(invocation, word.strip("\"'"))
    elif name == "-Xptxas":
        invocation.user_knobs.update(filter(None, map(_USER_KNOBS.get, forwarded)))
    elif knob := _USER_KNOBS.get(name):
        invocation.user_knobs.add(knob)
    elif name == "-target-dir" or (name == "-ccbin" and "aarch64" in operand):
        invocation.traits.add(Trait.CROSS)
    elif name == "--debug":
        invocation.traits.add(Trait.DEBUG_INFO)
    elif not operand:
        # -g and -v mean what they do to gcc, and CMake has nvcc forward what it does not know.
        note_option(invocation, name)


def _split_options(arguments: list[str]) -> list[tuple[str, str, list[str]]]:
    """Each option's short name, its operand, and the words it was written as."""
    reader = OptionsReader()
    pending = arguments[::-1]
    options = []
    while pending:
        words = [pending.pop()]
        name, equals, operand = words[0].partition("=")
        name = _WITH_OPERAND.get(name, name)
        if name not in _SHORT_WITH_OPERAND:
            joined_level = name[:2] == "-O" and name[2:].isdigit()
            name, operand = ("-O", name[2:]) if joined_level else (words[0], "")
        elif not equals:
            if not pending:
                raise UnreadableOptions(name)
            operand = pending.pop()
            words.append(operand)
        if name == "-optf":
            pending += reversed([word for path in operand.split(",") for word in reader.read(path)])
        else:
            options.append((name, operand, words))
    return options
