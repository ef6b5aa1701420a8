"""The MPI library that an application ran with, and the parameters that it reports."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.toolchains.compiler import run_probe
from ctcc.tuners.mpi.job import MpiJob
from ctcc.tuners.mpi.profile import Profile

Family = Literal["openmpi", "mpich"]

_UCX_PROBES = {"UCX_RNDV_THRESH": "inf", "UCX_RNDV_SCHEME": "auto", "UCX_MM_SEG_SIZE": "8256"}
_UCX_FILES = ("/etc/ucx/ucx.conf", "~/ucx.conf", "$UCX_CONFIG_DIR/ucx.conf", "ucx.conf")
_PRTE_FILE = "~/.prte/mca-params.conf"
_SECONDS_TO_ANSWER = 60


class Parameter(NamedTuple):
    value: str
    is_set: bool  # by a file or a variable
    choices: tuple[str, ...]  # empty unless it lists them

    def takes(self, value: str) -> bool:
        # mpivars runs each name into the last word of the line before.
        return not self.choices or any(choice.endswith(value) for choice in self.choices)


class Library(NamedTuple):
    family: Family
    version: str
    device: str  # MPICH's, such as ch4:ucx
    parameters: dict[str, Parameter]  # by environment variable
    files: list[str]  # that it reads parameters from

    @property
    def name(self) -> str:
        """Equal where measurements carry over."""
        return "-".join(filter(None, [self.family, self.version.partition(".")[0], self.device]))


def find_library(job: MpiJob, profile: Profile) -> Library:
    family: Family
    if found := re.match(r"Open MPI v(\d[\w.]*)", profile.library_version):
        family, tool, ask = "openmpi", "ompi_info", _ask_open_mpi
    elif found := re.match(r"MPICH Version:\s*(\d[\w.]*)", profile.library_version):
        family, tool, ask = "mpich", "mpivars", _ask_mpich
    else:
        named = profile.library_version.partition("\n")[0][:80]
        raise CtccError(f"ctcc knows the parameters of Open MPI and MPICH, not those of {named!r}.")
    device = re.search(r"Device:\s*([\w:]+)", profile.library_version)
    beside = [folder / "bin" for folder in Path(profile.library_file).resolve().parents[1:3]]
    folders = [*beside, Path(job.launcher).resolve().parent, *os.get_exec_path()]
    program = shutil.which(tool, path=os.pathsep.join(map(str, folders)))
    if not program:
        raise CtccError(f"ctcc checks parameters with {tool}, which is not installed. Put it on PATH.")
    key = "mpi parameters", program, found[1], job.variables, os.path.expanduser("~")
    if not (answer := cache.recall(key)):
        parameters, files = ask(program, found[1])
        answer = {name: tuple(parameter) for name, parameter in parameters.items()}, files
        cache.remember(key, answer, cache.stamps([program, profile.library_file, *files]))
    parameters = {name: Parameter(*parameter) for name, parameter in answer[0].items()}
    others = _UCX_FILES if family == "mpich" else (_PRTE_FILE,)
    files = [*answer[1], *(os.path.expandvars(os.path.expanduser(path)) for path in others)]
    return Library(family, found[1], device[1] if device else "", parameters, files)


def is_open_mpis(job: MpiJob) -> bool:
    """Whether the launcher is."""
    key = "mpi launcher", job.launcher
    if (version := cache.recall(key)) is None:
        version = _output([job.launcher, "--version"])
        cache.remember(key, version, cache.stamps([job.launcher]))
    return bool(re.search("Open MPI|OpenRTE|PRRTE", version))


def _ask_open_mpi(program: str, version: str) -> tuple[dict[str, Parameter], list[str]]:
    report = _output([program, "--all", "--parsable", "--level", "9"])
    if f"ompi:version:full:{version}\n" not in report:
        raise CtccError(
            f"{program} does not describe Open MPI {version}, which the program uses. Check PATH."
        )
    fields: dict[str, dict[str, list[str]]] = {}
    lines = r"^mca:\w+:\w+:param:(\w+):(value|source|enumerator)(?::value:\d+(?=:))?:(.*)"
    for name, field, text in re.findall(lines, report, re.MULTILINE):
        fields.setdefault(f"OMPI_MCA_{name}", {}).setdefault(field, []).append(text)
    parameters = {
        name: Parameter(
            each["value"][0], each.get("source") != ["default"], tuple(each.get("enumerator", ()))
        )
        for name, each in fields.items()
        if "value" in each
    }
    lists = (
        each.value for name, each in parameters.items() if re.search("(param_files?|file_prefix)$", name)
    )
    return parameters, [path for paths in lists for path in re.split("[,:]", paths) if path]


def _ask_mpich(program: str, version: str) -> tuple[dict[str, Parameter], list[str]]:
    # UCX, which moves the messages of some builds, logs the variables that it has taken up.
    report = _output([program], _UCX_PROBES | {"UCX_LOG_LEVEL": "info"})
    parameters = {
        name: Parameter(value, False, tuple(re.findall(r"(\w+) +- Force", description)))
        for name, value, description in re.findall(r"^\t(MPIR_CVAR_\w+) *=(\S*)(.*)", report, re.MULTILINE)
    }
    if not parameters:
        raise CtccError(f"{program} lists no parameters of MPICH {version}. Run it to see why.")
    taken = " ".join(re.findall(r"UCX_\* env variables?: (.*)", report))
    return parameters | {name: Parameter("", False, ()) for name in _UCX_PROBES if name in taken}, []


def _output(argv: list[str], variables: Mapping[str, str] | None = None) -> str:
    if (done := run_probe(argv, variables or {}, seconds=_SECONDS_TO_ANSWER)) is None:
        raise CtccError(f"{argv[0]} did not answer in {_SECONDS_TO_ANSWER} s. Run it to see why.")
    return (done.stdout + done.stderr).decode(errors="replace")
