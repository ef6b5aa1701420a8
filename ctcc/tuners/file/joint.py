"""What `--explore` adds for an OpenMP program, whose flags and settings it searches together."""

import shlex
from pathlib import Path

from ctcc.searching.openmp.host import started_with, this_host
from ctcc.searching.openmp.program import Program, host_features, read_use
from ctcc.searching.openmp.space import openmp_seeds, openmp_space, users_variables
from ctcc.searching.records import RunRecords
from ctcc.toolchains.knobs import Settings, split_openmp
from ctcc.tuners.file.request import Workloads
from ctcc.tuning.processes import Launch, as_words
from ctcc.tuning.results import Result, Trial, TrialOutcome
from ctcc.tuning.space import Space


def space_for(program: Path, workloads: Workloads) -> Space:
    """Empty unless the program calls an OpenMP runtime, and the search is for time on the wall clock."""
    use = (
        read_use(program) if (workloads.rules.objective, workloads.rules.clock) == ("time", "wall") else None
    )
    if not use:
        return Space(())
    return openmp_space(this_host(), users_variables(workloads.runs), use.reads_schedule)


def with_openmp_seeds(flags: list[Settings], space: Space) -> list[Settings]:
    """Taking turns. Each OpenMP seed starts the first seed's build, so it costs no compile."""
    starts = [flags[0] | seed for seed in openmp_seeds(this_host(), space)] if flags else []
    turns = sorted([*enumerate(flags), *enumerate(starts)], key=lambda entry: entry[0])
    return [settings for _, settings in turns]


def keep_for_omp_run(output: Path, workloads: Workloads, result: Result) -> None:
    """The verdict on the installed program. It has no speed-up, since the flags have a share in the gain."""
    use = read_use(output) if output.is_file() else None
    if use and (result.confirmed or not result.interrupted):
        launch = workloads.launches(path := str(output.absolute()))[0]
        program = Program(launch.argv if launch.argv[0] == path else [path])
        program.note_files([])
        records = RunRecords(
            "openmp", program.subject(), program.workload(), use.runtime, host_features(this_host())
        )
        records.keep(Trial(split_openmp(result.best)[1], TrialOutcome.MEASURED), "confirmation")


def starting_words(settings: Settings, argv: tuple[str, ...] = ()) -> list[str]:
    return as_words(started_with(split_openmp(settings)[1], Launch(argv), this_host()))


def spelling(name: str, settings: Settings) -> list[str]:
    """The words that go, or change, without this knob."""
    rest = starting_words({knob: value for knob, value in settings.items() if knob != name})
    return [word for word in starting_words(settings) if word not in (*rest, "env")]


def how_to_start(best: Settings, output: Path) -> list[str]:
    if not split_openmp(best)[1]:
        return []
    program = str(output) if output.parent.name or output.is_absolute() else f"./{output}"
    return [
        f"The gain needs its OpenMP settings. Start it with `ctcc omp run -- {shlex.quote(program)}`, or:",
        f"  {shlex.join(starting_words(best, (program,)))}",
    ]
