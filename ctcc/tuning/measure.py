"""Comparing given settings or launches, with no search."""

from collections.abc import Sequence

from ctcc.errors import CtccError
from ctcc.tuning.bench import TrialBench
from ctcc.tuning.finals import confirm
from ctcc.tuning.local import LocalRunner, MakeRunner
from ctcc.tuning.pairing import compare
from ctcc.tuning.processes import Launch
from ctcc.tuning.results import Comparison, Confirmed, Costs, Observer, Timings, Trial, TrialOutcome
from ctcc.tuning.runner import Rejected, Runner
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import Rules, TrialBuild, Workshop


def confirm_settings(
    runner: Runner, reference: Settings, candidates: Sequence[Settings], rival: Settings | None = None
) -> Confirmed | None:
    """The first candidate to beat the reference, and any rival, on fresh runs.

    The runner must know its baseline already.
    """
    bench = TrialBench(runner, reference, Observer())
    for settings in candidates:
        if rival and settings != rival and not confirm_settings(runner, rival, [settings]):
            continue
        built = bench.built([Trial(each, TrialOutcome.MEASURED, 1.0) for each in (reference, settings)])
        if len(built) < 2 or built[0].fingerprint == built[1].fingerprint:
            continue
        try:
            verdict = confirm(bench, built[0], built[1], seconds=0.5)
        except Rejected:
            continue
        if verdict.holds:
            return Confirmed(settings, bench.build_of(built[1]), verdict.comparison)
    return None


def compare_launches(
    launches: Sequence[Launch],
    rounds: int = 15,
    rules: Rules | None = None,
    make_runner: MakeRunner = LocalRunner,
) -> list[Comparison]:
    """Each launch against the first, itself included, in interleaved rounds.

    CtccError if one fails or its output differs from the first's; `Rules(check="true")` compares none.
    """
    builds = [TrialBuild(str(index), 0, (launch,)) for index, launch in enumerate(launches)]
    costs: list[list[Costs]] = [[] for _ in builds]
    with make_runner(Prebuilt(), rules) as runner:
        runner.calibrate(builds[0])
        runner.be_patient_with(builds)
        for turn in range(rounds):
            order = [(index + turn // 2) % len(builds) for index in range(len(builds))]
            for index in reversed(order) if turn % 2 else order:
                try:
                    costs[index].append(runner.run(builds[index]))
                except Rejected as rejected:
                    name = " ".join(launches[index].argv)
                    raise CtccError(
                        f"{name}: {rejected.detail}; leave it out of the comparison"
                    ) from rejected
    return [compare(Timings({}, tuple(costs[0]), tuple(series))) for series in costs]


class Prebuilt:
    """The subject of a runner that builds nothing."""

    def build(self, settings: Settings, workshop: Workshop) -> TrialBuild:
        raise TypeError("launches are compared as they are")
