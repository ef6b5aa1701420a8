"""What the user asked `--explore` to do, checked, and what the store knows that search by."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from ctcc import cache
from ctcc.driver.classify import classify, parse
from ctcc.driver.command import Command, resolve
from ctcc.driver.job import Job
from ctcc.driver.preferences import Preferences
from ctcc.driver.target import this_machine
from ctcc.driver.unit import DoesNotPreprocess
from ctcc.driver.watched import Watched
from ctcc.errors import CtccError
from ctcc.machine.detect import detect_hardware
from ctcc.program.source import FEATURE_VERSION
from ctcc.searching.compile_command import own_compiler, refused_by_compiler, require_sources
from ctcc.searching.destinations import named_in_shell, require_writable, require_writable_program
from ctcc.searching.installed import installed_compilers
from ctcc.searching.openmp.space import users_variables
from ctcc.searching.records import Records, stored_compiler, stored_level, stored_machine
from ctcc.store import record
from ctcc.toolchains.compiler import Compiler
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Invocation, Role
from ctcc.toolchains.knobs import Settings
from ctcc.toolchains.reasons import MEANINGS, Reason
from ctcc.tuning.processes import Launch
from ctcc.tuning.subject import Rules
from ctcc.tuning.workload import with_program

# A plain compile leaves these alone, but they make a fair baseline.
_EXPLORABLE = (None, Reason.DEBUG_BUILD, Reason.SIZE_BUILD)
_PLAIN_WORDS = re.compile(r"[\w@%+=:,./ -]*")


@dataclass(frozen=True)
class Workloads:
    """`runs` are the user's shell commands, in which `{}` is the program."""

    runs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    rules: Rules = field(default_factory=Rules)

    def __post_init__(self) -> None:
        if lacking := [run for run in self.runs if "{}" not in run]:
            raise CtccError(
                f"--run {lacking[0]!r} has no {{}} to stand for the program. Write it as in '{{}} ARGS'."
            )

    def launches(self, program: Path | str) -> tuple[Launch, ...]:
        return tuple(
            Launch(_argv(run, str(program)), outputs=self.outputs, program=str(program))
            for run in self.runs or ("{}",)
        )


@dataclass(frozen=True)
class Sources:
    """The user's command, with each compiler that may build it. The user's own comes first."""

    invocation: Invocation
    jobs: dict[str, Job]
    output: Path
    notes: tuple[str, ...]

    @property
    def own(self) -> Job:
        return next(iter(self.jobs.values()))

    @property
    def baseline(self) -> Settings:
        return {"compiler": self.own.compiler.name}

    @property
    def inputs(self) -> list[str]:
        included = (path for job in self.jobs.values() for unit in job.units for path in unit.included)
        return [*named_inputs(self.invocation), *included]


def named_inputs(invocation: Invocation) -> list[str]:
    """Sources, objects, options files, and what the linker is given, such as a script."""
    linked = (part for word in invocation.words(Role.LINK) for part in (word, *re.split("[,=@]|^-T", word)))
    options = (word[1:] for word in invocation.arguments if word.startswith("@"))
    return [*invocation.words(Role.SOURCE), *invocation.forced_includes, *linked, *options]


def require_destinations(program: Path, reports: list[Path], inputs: list[str], workloads: Workloads) -> None:
    run_with = named_in_shell([*workloads.runs, workloads.rules.check])
    require_writable_program(program, inputs, run_with)
    require_writable(reports, [*inputs, *run_with], also_written=[program])


def read_sources(called_as: str, arguments: list[str]) -> Sources:
    command = resolve(called_as, arguments)
    invocation = parse(command)
    is_cxx = any(each.language == "c++" for each in invocation.sources)
    if is_cxx and called_as == "ctcc" and not command.named:
        called_as, command = "ctcc++", resolve("ctcc++", arguments)
    check_command(invocation)
    own, machine_words = own_compiler(command, invocation), invocation.words(Role.MACHINE)
    preferences = Preferences(os.path.dirname(invocation.sources[0].path) or ".")
    jobs, notes = {}, []
    for compiler in [own, *_alternatives(command, own, called_as == "ctcc++", machine_words)]:
        try:
            jobs[compiler.name] = _job(compiler, invocation, preferences)
        except DoesNotPreprocess as error:
            if compiler is own:
                raise refused_by_compiler(error) from error
            notes.append(f"{compiler.name} is left out, since it does not accept this command.")
    if next(iter(jobs.values())).speller.hardware is None:
        notes.append(
            f"The target is {jobs[own.name].target_description}. Set CTCC_TARGET=native to use this CPU."
        )
    return Sources(invocation, jobs, Path(invocation.output or "a.out"), tuple(notes))


def check_command(invocation: Invocation) -> None:
    require_sources(invocation)
    if (reason := classify(invocation)) not in _EXPLORABLE:
        raise CtccError(
            f"Cannot explore this command: {MEANINGS[reason or '']}. "
            "Give one that builds a program from source, as in: ctcc --explore 20 prog.c -lm"
        )
    if not invocation.links:
        raise CtccError("--explore has to run a whole program. Drop -c or -S, and list all of its sources.")


def _alternatives(command: Command, own: Compiler, cxx: bool, machine_words: list[str]) -> list[Compiler]:
    if command.named or command.compiles_cuda:
        return []
    return [
        compiler
        for compiler in installed_compilers(cxx, machine_words)
        if compiler.name != own.name and compiler.architecture == own.architecture
    ]


def _job(compiler: Compiler, invocation: Invocation, preferences: Preferences) -> Job:
    job = Job(compiler, invocation, preferences, Watched())
    if compiler.architecture != os.uname().machine:
        raise CtccError(f"This builds for {compiler.architecture}. Run --explore on a machine of that kind.")
    if compiler.dialect.compiles_cuda:
        gpus = detect_hardware().gpus
        if not gpus:
            raise CtccError(
                "--explore times CUDA code on a GPU, and nvidia-smi finds none here. "
                "Run it on a machine with an NVIDIA GPU; plain compiles need none."
            )
        if job.speller.hardware:
            job.speller.hardware.gpus = gpus
    job.own_level = invocation.level or "2"
    # Preprocessing handles signals, so it has to happen here and not in a build's thread.
    _ = job.units
    return job


def _argv(run: str, program: str) -> tuple[str, ...]:
    """Without a shell where the command has no use for one, so that a crash shows as a signal."""
    if run.split()[0] == "{}" and _PLAIN_WORDS.fullmatch(run.replace("{}", "")):
        return tuple(word.replace("{}", program) for word in run.split())
    return "/bin/sh", "-c", with_program(run, program)


class FileRecords(Records):
    def __init__(self, sources: Sources, workloads: Workloads) -> None:
        job, rules, hardware = sources.own, workloads.rules, this_machine()
        target = job.speller.hardware.key() if job.speller.hardware else None
        # They decide how an OpenMP program runs, as its arguments do.
        variables = users_variables().items() if Trait.OPENMP in job.invocation.traits else ()
        experiment = record.Experiment(
            program=program_id([Path(source.path) for source in sources.invocation.sources]),
            code=cache.digest(*(unit.digest for unit in job.units)),
            workload=cache.digest(
                workloads.runs, workloads.outputs, rules.judging, job.invocation.words(Role.LINK), *variables
            ),
            feature_version=FEATURE_VERSION,
            features=job.features() or {},
            hardware=stored_machine(hardware),
            user=record.UserSettings(
                stored_level(job.invocation.level), cache.digest(job.code_options(), target)
            ),
            objective=rules.objective,
            baseline=stored_compiler(job.compiler),
        )
        super().__init__(experiment, {name: each.compiler for name, each in sources.jobs.items()})


def program_id(sources: list[Path]) -> str:
    """From the text before preprocessing, so that sizes and types given by -D stay one program."""
    return cache.digest(*sorted(source.read_bytes() for source in sources))
