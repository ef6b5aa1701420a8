"""Decides, from a command's options alone, whether ctcc must step aside."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.toolchains.reasons import Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.command import Command
    from ctcc.toolchains.invocation import Invocation

_PROBE_FILES = (
    *("conftest.", "_configtest.", "qemu-conf."),
    *("CMakeCCompilerABI.", "CMakeCXXCompilerABI.", "CMakeCUDACompilerABI."),
)
_PROBE_FOLDERS = (
    "/CMakeTmp/",
    "/CMakeScratch/",
    "/CMakeFiles/cmTC_",
    "/CompilerIdC",
    "/ffconf.",
    "/meson-private/",
    "/.conf_check_",
    "/.sconf_temp/",
)
# No file's name makes it a probe unless it has one of these in it.
PROBE_MARKS = (*_PROBE_FILES, *(folder.rpartition("/")[2] for folder in _PROBE_FOLDERS if folder[-1] != "/"))
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")
_LEVEL_REASONS = {
    "0": Reason.DEBUG_BUILD,
    "g": Reason.DEBUG_BUILD,
    "s": Reason.SIZE_BUILD,
    "z": Reason.SIZE_BUILD,
}


def parse(command: Command, with_hidden: bool = True) -> Invocation:
    """The compiler is asked for hidden options unless the command line already says to step aside."""
    if command.compiles_cuda:
        from ctcc.toolchains.nvcc_parser import parse_nvcc

        return parse_nvcc(command.arguments)
    invocation = parse_gnu(command.arguments)
    reason = classify(invocation)
    # A wrapper may give the level that a command with -g lacks.
    lacks_level = reason == Reason.DEBUG_BUILD and invocation.level is None and not uses_a_stream(invocation)
    if with_hidden and (reason is None or lacks_level):
        from ctcc.toolchains.hidden_options import reveal

        reveal(command.compiler, invocation)
    return invocation


def classify(invocation: Invocation) -> str | None:
    """The reason to run the command unchanged, if there is one."""
    if invocation.obstacles:
        return invocation.obstacles[0]
    if not invocation.sources:
        return Reason.NO_SOURCE
    if is_probe(invocation):
        return Reason.PROBE
    if invocation.level in _LEVEL_REASONS:
        return _LEVEL_REASONS[invocation.level]
    if invocation.level is None and Trait.DEBUG_INFO in invocation.traits:
        return Reason.DEBUG_BUILD
    if invocation.level not in (None, "fast") and not invocation.level.isdigit():
        return Reason.OTHER_GRAMMAR
    if uses_a_stream(invocation):
        return Reason.STREAM
    headers = [] if invocation.reads_precompiled else invocation.forced_includes
    if any(cache.consult(header + suffix) for header in headers for suffix in (".gch", ".pch")):
        return Reason.PRECOMPILED
    return None


def admit_precompiled(command: Command, invocation: Invocation) -> bool:
    """Whether a precompiled header is all that is in the way. It rules out flags, but not nests."""
    named = invocation.arguments.count("-include-pch")
    if not invocation.level or len(invocation.obstacles) != named or command.compiles_cuda:
        return False
    from ctcc.toolchains.hidden_options import reveal

    invocation.obstacles, invocation.reads_precompiled = [], True
    reveal(command.compiler, invocation)
    # The front end names it once more.
    if named and Reason.PRECOMPILED in invocation.obstacles:
        invocation.obstacles.remove(Reason.PRECOMPILED)
    return classify(invocation) is None


def is_probe(invocation: Invocation) -> bool:
    # A probe's source can be one of the project's own, but its output is not.
    paths = [os.path.abspath(source.path) for source in invocation.sources]
    paths.append(os.path.abspath(invocation.output or "a.out"))
    return any(os.path.basename(path).startswith(_PROBE_FILES) for path in paths) or any(
        folder in path for path in paths for folder in _PROBE_FOLDERS
    )


def uses_a_stream(invocation: Invocation) -> bool:
    """A stream can be read or written only once, which rules out both analysis and a retry."""
    inputs = [source.path for source in invocation.sources]
    output = invocation.output or ""
    if output == "-" or (output != os.devnull and os.path.exists(output) and not os.path.isfile(output)):
        return True
    line = " ".join(word for _, words in invocation.options for word in words)
    inputs += filter(os.path.exists, invocation.forced_includes)
    return not all(map(os.path.isfile, inputs)) or any(path in line for path in _DESCRIPTORS)
