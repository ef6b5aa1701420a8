"""Puts ctcc in a build's way: through CC and FC, and through links that have compilers' names."""

import contextlib
import os
import re
import shutil
from pathlib import Path

from ctcc import cache
from ctcc.driver.command import OWN_NAMES
from ctcc.locations import cache_folder, make_folder, own_script
from ctcc.searching.installed import names_on_path

_NAMES = ("cc", "c++", "gcc", "g++", "clang", "clang++", "gfortran", "f77", "f95")
# Debian's rules, configure and Python's builds call the compiler by this machine's triplet.
_OTHER_NAMES = re.compile(
    rf"({os.uname().machine}-(\w+-)?linux(-gnu)?-)?(gcc|g\+\+|clang|clang\+\+|gfortran)(-\d+)?"
)
_MAKEFILE = re.compile(r"(GNU)?[Mm]ake(file)?([._].*)?|.*\.(mk|mak|make)")
# make's ways to look at the name, or to make another name of it.
_NAME_TEST = re.compile(
    r"^[^#\n]*(ifn?eq|findstring|filter|subst)\b.*\$[({](CC|CXX)[)}](?!,\s*\)| +-).*"
    r"|^[^#\n]*[\w.]\$[({](CC|CXX)[)}].*",
    re.MULTILINE,
)
RECIPE = 'PATH="$(ctcc shims):$PATH"'


def shims_folder() -> Path:
    """Always the same one, since what ctcc knows of a compiler holds for one PATH."""
    script = own_script("ctcc")
    names = sorted(filter(shutil.which, {*_NAMES, *names_on_path(_OTHER_NAMES)}))
    folder = Path(cache_folder(), "shims", cache.digest(script, names)[:12])
    make_folder(str(folder))
    for name in names:
        with contextlib.suppress(FileExistsError):
            (folder / name).symlink_to(script)
    return folder


def named_compilers() -> dict[str, str]:
    """Any that the user has chosen, by ctcc's variables for them."""
    chosen = {
        f"CTCC_{name}": os.environ.get(f"CTCC_{name}") or os.environ.get(name, "") for name in ("CC", "CXX")
    }
    return {name: value for name, value in chosen.items() if os.path.basename(value) not in ("", *OWN_NAMES)}


def through_ctcc(by_name: bool) -> dict[str, str]:
    """The variables for a build. `by_name` leaves CC as it is, wherever a link answers to that name."""
    shims = shims_folder()
    variables = named_compilers() | {"PATH": os.pathsep.join([str(shims), *os.get_exec_path()])}
    for name, default, script in (("CC", "cc", "ctcc"), ("CXX", "g++", "ctcc++")):
        program = (os.environ.get(name, "").split() or [default])[0]
        if not by_name or "/" in program or not (shims / program).exists():
            variables[name] = own_script(script)
    if fortran := fortran_compiler(own_script("ctcc")):
        variables["FC"] = fortran
    return variables


def fortran_compiler(ctcc: str) -> str:
    """FC for a build with the shims on PATH. It is one word where that can be, as some Makefiles need."""
    chosen = os.environ.get("FC", "").strip()
    if not chosen:
        return "gfortran" if shutil.which("gfortran") else ""
    program = chosen.split()[0]
    has_shim = program in _NAMES or _OTHER_NAMES.fullmatch(program)
    return chosen if has_shim or os.path.basename(program) in OWN_NAMES else f"{ctcc} {chosen}"


def find_name_test(root: Path) -> str | None:
    """Where a Makefile looks at the compiler's name. With CC=ctcc, it would choose other flags."""
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if _MAKEFILE.fullmatch(name)):
            text = path.read_text(errors="replace") if path.is_file() else ""
            if found := _NAME_TEST.search(text):
                line = text.count("\n", 0, found.start()) + 1
                return f"{path.relative_to(root)}:{line}"
    return None
