"""What the records of one program's search have in common."""

from pathlib import Path

from ctcc import cache
from ctcc.driver.target import this_machine
from ctcc.program.source import FEATURE_VERSION
from ctcc.searching.openmp.space import users_variables
from ctcc.searching.records import Records, stored_compiler, stored_level
from ctcc.store import record
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Role
from ctcc.tuners.file.request import Sources, Workloads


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
            hardware=record.Machine(hardware.key(), hardware.properties()),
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
