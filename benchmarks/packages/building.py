"""Builds and tests one package by its own debian/rules, and saves the log."""

import os
import re
import shlex
import shutil
import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from benchmarks.real_programs.debian import source_tree

_COMPILER = re.compile(r"(\w+-linux-gnu-)?(cc|c\+\+|gcc|g\+\+|gfortran|f77|f95|clang|clang\+\+)(-\d+)?")
_LANGUAGES = {"C": r"\.c", "C++": r"\.(cc|cpp|cxx|c\+\+|C)", "Fortran": r"\.[fF](or|77|9[05]|0[38])?"}
_PROBE = re.compile(r"conftest|/CMake(Tmp|Scratch)/|CMake\w+Compiler|meson-private")
_NEST = re.compile(rb"ctcc_nest_[0-9a-f]{16}")
_LIMIT_SECONDS = 1800


class Build(msgspec.Struct):
    basis: str  # which ctcc, to tell when the result is stale
    status: int
    cpu_seconds: float
    compiles: dict[str, int]  # by language
    nests: int
    log: str


def install_dependencies(trees: Sequence[Path]) -> None:
    check = ["dpkg-checkbuilddeps", "-B"]
    lacking = [str(tree) for tree in trees if subprocess.run(check, cwd=tree, check=False).returncode]
    options = ["-qq", "--arch-only", "--no-remove", "--no-install-recommends", "-oDPkg::Lock::Timeout=600"]
    if lacking and subprocess.run(["apt-get", "build-dep", *options, *lacking], check=False).returncode:
        raise SystemExit("The build dependencies above are missing. Install them, or run this as root.")


def build(package: str, work: Path, ctcc: Path | None, basis: str) -> Build:
    # Both sides use one path, since it shows in warnings and in __FILE__.
    folder = work / "builds" / package
    shutil.rmtree(folder, ignore_errors=True)
    tree = shutil.copytree(source_tree(package, work), folder / package, symlinks=True)
    # None of the caller's variables, whose CFLAGS or own Python would change the build.
    variables = {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": str(folder),
        "CTCC_HOME": str(folder / "ctcc-home"),
        "LC_ALL": "C.UTF-8",
        "DEB_BUILD_OPTIONS": "parallel=1",
    }
    variables["PATH"] = _counting_path(folder, ctcc, variables)
    command = ["timeout", str(_LIMIT_SECONDS), "dpkg-buildpackage", "-d", "--rules-target=build-arch"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            command, cwd=tree, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        _, status, usage = os.wait4(process.pid, 0)
    finally:
        process.terminate()  # `timeout` has a process group of its own, which Ctrl-C does not reach.
    result = Build(
        basis,
        os.waitstatus_to_exitcode(status),
        usage.ru_utime + usage.ru_stime,
        count_compiles((folder / "calls").read_text(errors="replace")),
        _count_nests(tree),
        (folder / "log").read_text(errors="replace").replace(str(folder), "BUILD"),
    )
    shutil.rmtree(folder, ignore_errors=True)
    return result


def count_compiles(calls: str) -> dict[str, int]:
    """The sources in these command lines, less those of a build system's probes."""
    commands = [line.split() for line in calls.splitlines() if not _PROBE.search(line)]
    words = [word for each in commands if not {"-E", "-M", "-MM"} & set(each) for word in each]
    return Counter(
        name for word in words for name, suffix in _LANGUAGES.items() if re.fullmatch(f"[^-].*{suffix}", word)
    )


def _counting_path(folder: Path, ctcc: Path | None, variables: dict[str, str]) -> str:
    """A PATH on which each compiler notes its arguments, and then runs, through ctcc if there is one."""
    path = variables["PATH"]
    shims = subprocess.check_output([ctcc, "shims"], env=variables, text=True).strip() if ctcc else ""
    behind = f"{shims}:{path}" if shims else path
    scripts, calls = folder / "compilers", folder / "calls"
    scripts.mkdir()
    calls.touch()
    for name in filter(_COMPILER.fullmatch, os.listdir("/usr/bin")):
        (scripts / name).write_text(
            f"#!/bin/sh\nprintf '%s\\n' \"$*\" >> {shlex.quote(str(calls))}\n"
            f'PATH={shlex.quote(behind)} exec {name} "$@"\n'
        )
        (scripts / name).chmod(0o755)
    return f"{scripts}:{path}"


def _count_nests(tree: Path) -> int:
    """A nest's symbol follows from its code, so copies in several objects count once."""
    files = (path.read_bytes() for path in tree.rglob("*") if path.is_file())
    objects = (content for content in files if content.startswith((b"\x7fELF", b"!<arch>")))
    return len({symbol for content in objects for symbol in _NEST.findall(content)})
