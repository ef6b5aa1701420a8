"""A lock as a file for CMake or make, for those who ship without ctcc."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ctcc.driver.lock import Lock, LockedBuild, settings_in_force
from ctcc.driver.lock_compiler import find_compiler
from ctcc.driver.lock_file import PROFILES_FOLDER, read_lock
from ctcc.driver.preferences import Preferences
from ctcc.errors import CtccError
from ctcc.locations import LOCK_FILE
from ctcc.saving import save
from ctcc.searching.destinations import require_place
from ctcc.toolchains.compiler import Compiler
from ctcc.toolchains.dialects import DIALECTS
from ctcc.toolchains.invocation import LANGUAGES
from ctcc.toolchains.knobs import KNOBS, NEST_KNOBS, Settings, is_clone_knob, split_loop_knob, split_memory
from ctcc.toolchains.memory import memory_words
from ctcc.toolchains.project_flags import profile_flags, project_flags
from ctcc.toolchains.spelling import Speller

# Stands for the project's folder until each format spells it.
_ROOT = "@ROOT@"
_PLAIN_PATH = re.compile(r"[\w./+-]+")
_LIBRARY = re.compile(r".*\.so(\.\d+)*")
_MEMORY_FOLDER = "ctcc-memory"
_HEADING = "# Written by `ctcc tune --emit"
_UNSAFE_LTO = (
    "Its LTO flags reach every link, with none of a lock's checks: "
    "they can undo --wrap, objcopy's edits and top-level assembly."
)


@dataclass(frozen=True)
class _Flags:
    lock: Lock
    compilers: tuple[str, str]
    shared: list[str]
    by_source: dict[str, list[str]]
    memory: dict[str, list[str]]  # for the link of each executable
    notes: list[str]


def emit(root: Path, kind: str) -> tuple[Path, list[str]]:
    """Gives the file, and what it had to leave out."""
    path, render = destination(root, kind), _FORMATS[kind][1]
    flags = _flags(root, read_lock(str(root / LOCK_FILE)))
    heading = f"{_HEADING} {kind}`, for {flags.lock.compiler} on {flags.lock.cpu}."
    save(path, "\n".join([heading, *render(flags), ""]).encode())
    return path, flags.notes


def destination(root: Path, kind: str) -> Path:
    """The user did not choose its name, and a link of that name may have come with the checkout."""
    path = root / _FORMATS[kind][0]
    require_place(path)
    if os.path.lexists(path) and not (path.is_file() and _HEADING.encode() in path.read_bytes()):
        raise CtccError(f"{path} is not a file that ctcc wrote, so it is left alone. Move it.")
    return path


def _flags(root: Path, lock: Lock) -> _Flags:
    build = lock.builds[lock.family]
    compiler, for_cxx = (find_compiler(lock.compiler, cxx) for cxx in (False, True))
    if compiler is None:
        raise CtccError(f"The lock is for {lock.compiler}, which is not on PATH. Install it, or tune again.")
    preferences, by_source = Preferences(str(root)), {}
    speller = Speller(compiler, preferences.target()[0])
    settings, left_out = settings_in_force(lock, lock.family, speller.hardware, preferences)
    notes = [f"It has {sentence}." for sentence in left_out]
    if NEST_KNOBS & settings.keys():
        notes.append("Rewritten nests are left out. `ctcc tune --emit-patch FILE` writes the hot ones.")
    if "lto" in settings:
        notes.append(_UNSAFE_LTO)
    if any(is_clone_knob(name) for own in build.files.values() for name in own):
        notes.append("Clones of hot functions are left out. Only a compile through ctcc makes them.")
    if any(LANGUAGES.get(Path(source).suffix) == "fortran" for source in build.checked):
        notes.append("Fortran sources keep your flags. Only a compile through ctcc tunes them.")
    if any(split_loop_knob(name) for own in build.files.values() for name in own):
        notes.append("Loop directives are left out. `ctcc tune --emit-patch FILE` writes them as a diff.")
    folder = f"{PROFILES_FOLDER}/{build.profile}"
    for source, codes in sorted(build.checked.items()):
        # Build files have no way to quote some names, and a lock must not be able to write code there.
        if not _PLAIN_PATH.fullmatch(source):
            notes.append(f"{source!r} gets only the shared flags, because of its name.")
            continue
        words = speller.flags(
            {name: value for name, value in build.files.get(source, {}).items() if name in KNOBS}
        )
        if build.profile and codes:
            code = max(codes, key=lambda code: (root / folder / code).is_dir())
            words += profile_flags(speller, f"{_ROOT}/{folder}", code, generate=False)
        if words:
            by_source[source] = words
    c, cxx = (Path(each.command[0]).name if each else "c++" for each in (compiler, for_cxx))
    settings, memory = split_memory(settings)
    links = _memory_links(root, compiler, build, memory, notes) if memory else {}
    return _Flags(lock, (c, cxx), project_flags(speller, settings), by_source, links, notes)


def _memory_links(
    root: Path, compiler: Compiler, build: LockedBuild, memory: Settings, notes: list[str]
) -> dict[str, list[str]]:
    names = [name for name in build.programs or () if not _LIBRARY.fullmatch(name)]
    if not names or not all(map(_PLAIN_PATH.fullmatch, names)):
        notes.append("Memory knobs are left out: the lock has no plain name of an executable for them.")
        return {}
    if (words := memory_words(compiler, memory, str(root / _MEMORY_FOLDER))) is None:
        notes.append("Memory knobs are left out: they cannot be built here. Install the lock's allocator.")
        return {}
    notes.append(
        f"The memory knobs are in {_MEMORY_FOLDER}/ctcc-memory.o, for {', '.join(names)}. Ship it too. "
        "Take out any of these programs that is linked statically or has its own malloc."
    )
    libraries = [word for word in words if word != "-Xlinker" and not word.endswith("/ctcc-memory.o")]
    return {name: ["-Xlinker", f"{_ROOT}/{_MEMORY_FOLDER}/ctcc-memory.o", *libraries] for name in names}


def _for_make(flags: _Flags) -> list[str]:
    def text(words: list[str]) -> str:
        return shlex.join(words).replace(_ROOT, "'$(ctcc_root)'")

    return [
        "# Use it after your own rules: make -f Makefile -f ctcc.mk",
        "ctcc_root := $(shell cd '$(dir $(lastword $(MAKEFILE_LIST)))' && pwd -P)",
        f"CC := {flags.compilers[0]}",
        f"CXX := {flags.compilers[1]}",
        f"ctcc_flags := {text(flags.shared)}",
        *(f"ctcc_flags.{source} := {text(words)}" for source, words in flags.by_source.items()),
        "ctcc_own = $(ctcc_flags.$(subst $(ctcc_root)/,,$(realpath $<)))",
        "override CFLAGS += $(ctcc_flags) $(ctcc_own)",
        "override CXXFLAGS += $(ctcc_flags) $(ctcc_own)",
        "override LDFLAGS += $(ctcc_flags)",
        # Without `private`, a library that is made for the program would get them too.
        *(
            f"{target}: private override LDFLAGS += {text(words)}"
            for name, words in flags.memory.items()
            for target in (name, f"%/{name}")
        ),
        *([f"# {_UNSAFE_LTO}"] if _UNSAFE_LTO in flags.notes else []),
    ]


def _for_cmake(flags: _Flags) -> list[str]:
    def text(words: list[str]) -> str:
        return ";".join(words).replace(_ROOT, "${ctcc_root}")

    family = DIALECTS[flags.lock.family].cmake_id
    major = flags.lock.compiler.partition("-")[2]
    c, cxx = flags.compilers
    return [
        f"# Use it as: CC={c} CXX={cxx} cmake -B build -DCMAKE_BUILD_TYPE=Release"
        " -DCMAKE_PROJECT_INCLUDE=$PWD/ctcc.cmake",
        "include_guard(GLOBAL)",
        'set(ctcc_compilers "${CMAKE_C_COMPILER_ID}${CMAKE_C_COMPILER_VERSION}'
        ' ${CMAKE_CXX_COMPILER_ID}${CMAKE_CXX_COMPILER_VERSION}")',
        f'if(NOT ctcc_compilers MATCHES "{family}{major}[.]")',
        f'  message(WARNING "ctcc.cmake is for {flags.lock.compiler}, so it is not used.")',
        "  return()",
        "endif()",
        'set(ctcc_root "${CMAKE_CURRENT_LIST_DIR}")',
        f'add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:{" ".join(flags.shared)}>")',
        f'add_link_options("SHELL:{" ".join(flags.shared)}")',
        "function(ctcc_tune_sources folder)",
        *(
            f'  set_property(SOURCE "${{ctcc_root}}/{source}" DIRECTORY "${{folder}}"'
            f' APPEND PROPERTY COMPILE_OPTIONS "{text(words)}")'
            for source, words in flags.by_source.items()
        ),
        *_cmake_memory(flags.memory),
        '  get_property(children DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)',
        "  foreach(child IN LISTS children)",
        '    ctcc_tune_sources("${child}")',
        "  endforeach()",
        "endfunction()",
        'cmake_language(DEFER CALL ctcc_tune_sources "${CMAKE_CURRENT_SOURCE_DIR}")',
        *([f"# {_UNSAFE_LTO}"] if _UNSAFE_LTO in flags.notes else []),
    ]


def _cmake_memory(memory: dict[str, list[str]]) -> list[str]:
    if not memory:
        return []
    words = " ".join(f'\\"{word}\\"' for word in next(iter(memory.values()))).replace(_ROOT, "${ctcc_root}")
    return [
        f"  set(programs {' '.join(memory)})",
        '  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)',
        "  foreach(target IN LISTS targets)",
        "    get_target_property(type ${target} TYPE)",
        "    get_target_property(name ${target} OUTPUT_NAME)",
        "    if(NOT name)",
        "      set(name ${target})",
        "    endif()",
        '    list(FIND programs "${name}" found)',
        '    if(type STREQUAL "EXECUTABLE" AND found GREATER -1)',
        f'      set_property(TARGET ${{target}} APPEND PROPERTY LINK_OPTIONS "SHELL:{words}")',
        "    endif()",
        "  endforeach()",
    ]


_FORMATS: dict[str, tuple[str, Callable[[_Flags], list[str]]]] = {
    "make": ("ctcc.mk", _for_make),
    "cmake": ("ctcc.cmake", _for_cmake),
}
