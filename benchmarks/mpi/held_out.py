"""The shipped model on the held-out programs, against search, all attributes and the best fixed setting."""

import argparse
from collections.abc import Sequence
from functools import partial
from itertools import product
from statistics import median

from benchmarks.mpi.session import Session, options, session, shown
from ctcc.driver.target import this_machine
from ctcc.learning.mpi_model import LibraryModel, may_predict, on_machine
from ctcc.learning.mpi_training import best_fixed, decision_tables, train
from ctcc.store.exchange import shipped_runs
from ctcc.tuners.mpi.controls import Controls
from ctcc.tuners.mpi.deciding import predict
from ctcc.tuners.mpi.library import find_library
from ctcc.tuners.mpi.profile import Profile, attributes_of
from ctcc.tuners.mpi.sampling import SuiteCase, held_out_programs
from ctcc.tuning.pairing import compare
from ctcc.tuning.results import Comparison, Costs, Timings
from ctcc.tuning.space import ABSENT, Settings, Space, key_of

CASES = [SuiteCase(program, kib << 10) for program in held_out_programs() for kib in (2, 8, 32, 128, 512)]
_CROSSED = ("eager_limit", "single_copy", "fragment")
_FINALISTS = 3


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--search-rounds", type=int, default=7)
    arguments = parser.parse_args()
    with session(arguments, held_out_programs(), megabytes=24) as work:
        profiles = work.series(
            "profiles", Profile, len(CASES), lambda index: work.sampler.profile(CASES[index])
        )
        library = find_library(work.sampler.job, profiles[0])
        controls = [Controls(work.sampler.job, library, each, any_order=False) for each in profiles]
        # Any launch can take a setting for a collective that some of its cases never call.
        widest = max(controls, key=lambda each: len(each.space.knobs))
        methods = {"search": search(work, widest, arguments.search_rounds)} | predictions(controls)
        costs = time_afresh(work, widest, methods, arguments)
    report(profiles, methods, costs)


def predictions(controls: Sequence[Controls]) -> dict[str, list[Settings]]:
    """`reduct` is what `ctcc mpi run` sets. The last two are what a machine without its own rules gets."""
    library = controls[0].library.name
    here = on_machine(library, this_machine().properties())
    profiles = [attributes_of(each.profile) for each in controls]
    tables = decision_tables(shipped_runs())
    table = tables.get(here, tables[library])
    elsewhere = decision_tables(
        run for run in shipped_runs() if on_machine(library, run.hardware.properties) != here
    )

    def chosen(model: LibraryModel) -> list[Settings]:
        rules = map(model.rule_for, profiles)
        choices = (
            rule and rule.best(partial(may_predict, attributes=each))
            for rule, each in zip(rules, profiles, strict=True)
        )
        return [choice.settings if choice else {} for choice in choices]

    return {
        "reduct": [predict(each).settings for each in controls],
        "all attributes": chosen(train(table, reduced=False)),
        "best fixed": [table.entries[best_fixed(table)]] * len(controls),
        "all machines": chosen(train(tables[library])),
        **({"other machines": chosen(train(elsewhere[library]))} if library in elsewhere else {}),
    }


def grid(space: Space) -> list[Settings]:
    """Every combination of the transport's knobs, and each value of each other knob."""
    crossed = product(*([ABSENT, *space.knobs[name].values] for name in _CROSSED))
    settings = [dict(zip(_CROSSED, values, strict=True)) for values in crossed]
    settings += [{name: value} for name, knob in space.knobs.items() for value in knob.values]
    return distinct([space.canonical(each) for each in settings])


def distinct(settings: Sequence[Settings]) -> list[Settings]:
    return list({key_of(each): each for each in [{}, *settings]}.values())


def search(work: Session, controls: Controls, rounds: int) -> list[Settings]:
    """Exhaustive, and then a race of each case's best few."""
    # Barriers only start and stop the clock here.
    candidates = [each for each in grid(controls.space) if "barrier_algorithm" not in each]
    candidates = list(
        {str(controls.launch(each, work.sampler.launch([]))): each for each in candidates}.values()
    )
    print(f"Searching {len(candidates)} settings")
    ranked = ranking(candidates, timed(work, "grid", controls, candidates, rounds))
    finalists = distinct([each for order in ranked for each in order[:_FINALISTS]])
    return [order[0] for order in ranking(finalists, timed(work, "race", controls, finalists, rounds))]


def timed(
    work: Session, name: str, controls: Controls, candidates: Sequence[Settings], rounds: int
) -> list[list[list[float]]]:
    return work.series(
        name, list[list[float]], rounds, lambda _: work.sampler.round(controls, candidates, CASES)
    )


def ranking(candidates: Sequence[Settings], rounds: list[list[list[float]]]) -> list[list[Settings]]:
    """For each case, the fastest first."""
    return [
        sorted(candidates, key=lambda each: median(costs[candidates.index(each)][case] for costs in rounds))
        for case in range(len(CASES))
    ]


def time_afresh(
    work: Session, controls: Controls, methods: dict[str, list[Settings]], arguments: argparse.Namespace
) -> dict[str, tuple[Costs, ...]]:
    """For each method and round, the seconds of each case. Setting nothing gets the control's."""
    candidates = [*distinct([each for choices in methods.values() for each in choices]), {}]
    rounds = timed(work, "final", controls, candidates, arguments.rounds)
    control = len(candidates) - 1
    rows = {"defaults": [0] * len(CASES), "control": [control] * len(CASES)}
    rows |= {
        name: [candidates.index(each) or control for each in choices] for name, choices in methods.items()
    }
    return {
        name: tuple(tuple(costs[row][case] for case, row in enumerate(chosen)) for costs in rounds)
        for name, chosen in rows.items()
    }


def report(
    profiles: Sequence[Profile], methods: dict[str, list[Settings]], costs: dict[str, tuple[Costs, ...]]
) -> None:
    def versus(name: str, reference: str, cases: slice = slice(None)) -> Comparison:
        series = (tuple(each[cases] for each in costs[method]) for method in (reference, name))
        return compare(Timings({}, *series))

    names = [*methods, "control"]
    print("| Program | KiB | In MPI |", " | ".join(names), "| predicted | found |")
    for index, (case, profile) in enumerate(zip(CASES, profiles, strict=True)):
        figures = [shown(versus(name, "defaults", slice(index, index + 1))) for name in names]
        share = f"{attributes_of(profile)['mpi_time_share']:.0%}"
        chosen = methods["reduct"][index], methods["search"][index]
        print(
            "|", " | ".join(map(str, [case.program, case.message_bytes >> 10, share, *figures, *chosen])), "|"
        )
    for name in names:
        each = [versus(name, "defaults", slice(index, index + 1)) for index in range(len(CASES))]
        losses = sum(comparison.interval[1] < 0.97 for comparison in each)
        worst = min(comparison.speedup for comparison in each)
        print(
            f"{name}: {shown(versus(name, 'defaults'))} over defaults, {shown(versus(name, 'search'))} of "
            f"search, {shown(versus(name, 'reduct'))} of the reduct; worst {worst:.2f}, {losses} losses"
        )


if __name__ == "__main__":
    main()
