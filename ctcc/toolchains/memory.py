"""The memory knobs: what they add to the link of an executable, and where they can be had."""

import os

from ctcc import cache
from ctcc.atomic import write_atomically
from ctcc.locations import cache_folder, write_state
from ctcc.toolchains.compiler import Compiler, run_probe, steering
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Invocation
from ctcc.toolchains.knobs import MEMORY_KNOBS, Settings
from ctcc.toolchains.link_options import unusual_link_option

_SOURCE = f"{os.path.dirname(os.path.abspath(__file__))}/memory.c"
_HUGE_PAGE_MODE = "/sys/kernel/mm/transparent_hugepage/enabled"
# One object without these would turn the protection off for the whole program.
_BRANCH_PROTECTION = {"x86_64": "-fcf-protection", "aarch64": "-mbranch-protection=standard"}
# The last four are C++'s `new` and `delete`, which another allocator would replace only in part.
_ALLOCATING = (
    *("malloc", "calloc", "realloc", "free", "memalign", "aligned_alloc", "posix_memalign", "malloc_conf"),
    *("_Znwm", "_Znam", "_ZdlPv", "_ZdaPv"),
)
_STANDARD_LIBRARIES = ("libc.so", "ld-linux", "libstdc++.", "libc++.", "libc++abi.")
_LINK_SECONDS = 3600


def memory_choices(compiler: Compiler, link: Invocation | None = None) -> list[tuple[str, str]]:
    """Each memory knob and value that is worth trying on this machine, and for this link if one is given."""
    if compiler.family == "nvcc" or (link and obstacle_to_memory(compiler, link)):
        return []
    return [
        (name, value)
        for name, values in MEMORY_KNOBS.items()
        for value in values
        if (name != "huge_pages" or _huge_pages_are_on_request()) and memory_words(compiler, {name: value})
    ]


def memory_words(compiler: Compiler, settings: Settings, folder: str = "") -> list[str] | None:
    """What the link of an executable gets for the memory knobs among `settings`. None if they cannot be had.

    The words name an object, which this builds in `folder`, or else in the cache.
    """
    defined = [
        (settings[name] if name == "allocator" else name).upper() for name in MEMORY_KNOBS if name in settings
    ]
    if not defined:
        return []
    libraries = [f"-l{settings['allocator']}"] if "allocator" in settings else []
    libraries += ["-ldl"] if defined != ["KEEP_FREED"] else []
    # A program that allocates only through libstdc++ or libgfortran names none of a library's symbols.
    words = [f"-Wl,--push-state,--no-as-needed,{library},--pop-state" for library in libraries]
    if compiler.family == "nvcc" or (content := _runtime(compiler, defined, words)) is None:
        return None
    path = f"{folder}/ctcc-memory.o" if folder else f"{cache_folder()}/memory/{cache.digest(content)}.o"
    try:
        if folder:
            os.makedirs(folder, exist_ok=True)
            write_atomically(path, content)
        elif not os.path.isfile(path):
            write_state(path, content)
    except OSError:
        return None
    # As a plain word it would fall under the command's -x.
    return [*(["-Xlinker", path] if "," in path else [f"-Wl,{path}"]), *words]


def obstacle_to_memory(compiler: Compiler, link: Invocation, needed: list[str] | None = None) -> str | None:
    """Why this command's output must keep its memory as it is.

    It links once, aside, to find out. `needed` are flags without which its objects do not link.
    """
    if not link.links or Trait.SHARED in link.traits:
        return "it makes no executable"
    if option := unusual_link_option(link):
        return f"the link has {option}"
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="ctcc-") as scratch:
        trace = "-Wl," + ",".join(f"-y,{name}" for name in _ALLOCATING)
        words = link.aside(link.rewritten([*(needed or ()), trace, "-w"], f"{scratch}/a.out"), scratch)
        done = run_probe([compiler.command[0], *words], {}, seconds=_LINK_SECONDS)
    lines = os.fsdecode(done.stdout + done.stderr).splitlines() if done and not done.returncode else []
    definers = [line.rpartition(": ")[0].rpartition("/")[2] for line in lines if " definition of " in line]
    if not any(name.startswith("libc.so") for name in definers):
        return "it does not link with the shared GNU C library"
    own = next((name for name in definers if not name.startswith(_STANDARD_LIBRARIES)), None)
    return own and "it has an allocator of its own"


def _huge_pages_are_on_request() -> bool:
    """Otherwise every program has them, or none can."""
    try:
        with open(_HUGE_PAGE_MODE) as file:
            return "[madvise]" in file.read()
    except OSError:
        return False


def _runtime(compiler: Compiler, defined: list[str], libraries: list[str]) -> bytes | None:
    """The object, if a program links with it. A failure is not kept: the library may be installed later."""
    flags = ["-O2", "-std=gnu11", "-fPIC", "-fno-builtin", "-fno-lto", "-g0", "-w"]
    protection = _BRANCH_PROTECTION.get(compiler.architecture or "")
    flags += [protection] if protection and compiler.accepts([protection]) else []
    flags += [f"-D{name}" for name in defined]
    key = ("memory runtime", compiler.command, flags, libraries, steering(), os.environ.get("LIBRARY_PATH"))
    known: bytes | None = cache.recall(key)
    if known is not None:
        return known
    from tempfile import TemporaryDirectory

    watched = [compiler.command[0], _SOURCE]
    with TemporaryDirectory(prefix="ctcc-") as scratch, open(_SOURCE) as source:
        built = f"{scratch}/memory.o"
        # From standard input, so that the object names no folder.
        run_probe([*compiler.command, *flags, "-c", "-o", built, "-x", "c", "-"], {}, source.read())
        link = [*compiler.command, built, *libraries, "-Wl,--trace", "-o", f"{scratch}/a.out", "-x", "c", "-"]
        done = run_probe(link, {}, "int main(void) { return 0; }")
        if done is None or done.returncode:
            return None
        with open(built, "rb") as file:
            content = file.read()
    watched += [word.strip("()") for word in os.fsdecode(done.stdout).split() if "malloc.so" in word]
    cache.remember(key, content, cache.stamps(watched))
    return content
