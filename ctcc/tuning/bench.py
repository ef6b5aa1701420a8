"""Turning settings into trials: build, skip duplicates, time against a reference, and keep the books."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from ctcc.errors import CtccError
from ctcc.tuning.pairing import Pairing, Timer
from ctcc.tuning.results import Comparison, Costs, Observer, Trial, TrialOutcome
from ctcc.tuning.runner import Fleet, Rejected, Runner, repeated_if_moved
from ctcc.tuning.space import Settings, SettingsKey, key_of
from ctcc.tuning.subject import BuildFailure, TrialBuild

_TRIAL_SECONDS = 0.15  # of runs for a candidate that neither loses nor leads
_NEW_REFERENCE_AT = 1.5  # times the speed of the old one


class TrialBench:
    def __init__(self, runner: Runner, baseline: Settings, observer: Observer) -> None:
        self.runner, self.observer = runner, observer
        self.timer = Timer(runner)
        self.baseline = self.reference = Trial(baseline, TrialOutcome.MEASURED, 1.0, interval=(1.0, 1.0))
        self.baseline_costs: Costs = ()
        self.trials: list[Trial] = []
        self.under_way: list[Settings] = []
        self.known: dict[SettingsKey, Trial] = {}  # the baseline and earlier trials too
        self.builds: dict[SettingsKey, TrialBuild] = {}
        self.notes: list[str] = []

    def start(self) -> None:
        key = key_of(self.baseline.settings)
        [build] = self.runner.build([self.baseline.settings])
        if isinstance(build, BuildFailure):
            raise CtccError(
                f"the baseline does not build ({build.reason}); fix that first\n{build.detail}".strip()
            )
        self.builds[key] = build
        self.baseline = replace(self.baseline, fingerprint=build.fingerprint, size=build.size)
        self.known[key] = self.reference = self.baseline
        self.baseline_costs = self.timer.calibrate(build)
        self.pass_on_notes()

    def resume(self, earlier: Sequence[Trial]) -> None:
        for trial in earlier:
            if key_of(trial.settings) != key_of(self.baseline.settings):
                self.known[key_of(trial.settings)] = replace(trial, number=0, origin="earlier")
        for best in self.built(self.leaders()[:1]):
            if best.merit >= _NEW_REFERENCE_AT:
                self.reference = best

    @property
    def hosts(self) -> int:
        return self.runner.hosts if isinstance(self.runner, Fleet) else 1

    def on_each_host(self, work: Callable[["TrialBench"], None]) -> None:
        """Each machine gets a bench that keeps the same books, and has its own reference."""

        def at_own_bench(runner: Runner) -> None:
            bench = copy.copy(self)
            bench.runner, bench.timer = runner, self.timer.on(runner)
            work(bench)

        if isinstance(self.runner, Fleet):
            self.runner.on_each_host(at_own_bench)
            self.timer.latest.clear()
        else:
            work(self)

    def note(self, text: str) -> None:
        self.notes.append(text)
        self.observer.note(text)

    def leaders(self) -> list[Trial]:
        """Best first; for each machine code, the trial with the fewest knobs."""
        simplest: dict[object, Trial] = {}
        for key, trial in sorted(self.known.items(), key=lambda item: len(item[0])):
            if trial.speedup and trial.fingerprint != self.baseline.fingerprint:
                simplest.setdefault(trial.fingerprint or key, trial)
        return sorted(simplest.values(), key=lambda trial: -trial.merit)

    def built(self, trials: Sequence[Trial]) -> list[Trial]:
        """Those that have a build, once the ones from earlier searches have been built again."""
        missing = [trial for trial in trials if key_of(trial.settings) not in self.builds]
        for trial, build in zip(missing, self.runner.build([t.settings for t in missing]), strict=True):
            key = key_of(trial.settings)
            if isinstance(build, BuildFailure):
                self.known[key] = Trial(trial.settings, TrialOutcome.BUILD_FAILED, origin=trial.origin)
            else:
                self.builds[key] = build
                self.known[key] = replace(trial, fingerprint=build.fingerprint)
        return [trial for trial in (self.known[key_of(t.settings)] for t in trials) if trial.speedup]

    def build_of(self, trial: Trial) -> TrialBuild:
        return self.builds[key_of(trial.settings)]

    def pairing(self, reference: Trial, build: TrialBuild) -> Pairing:
        self.fetch([self.build_of(reference), build])
        return Pairing(self.timer, reference.settings, self.build_of(reference), build)

    def fetch(self, builds: Sequence[TrialBuild]) -> None:
        if isinstance(self.runner, Fleet):
            self.runner.fetch(builds)

    def attempt(self, proposals: Sequence[tuple[Settings, str]]) -> list[Trial]:
        """Build all of these settings, and then measure each. Each comes with its origin."""
        batch = [settings for settings, _ in proposals]
        self.under_way += batch
        builds = self.runner.build(batch)
        trials = []
        for (settings, origin), build in zip(proposals, builds, strict=True):
            trial = self._judge(settings, build)
            trial = replace(trial, settings=settings, number=len(self.trials) + 1, origin=origin)
            self.under_way.remove(settings)
            self.trials.append(trial)
            self.known[key_of(settings)] = trial
            trials.append(trial)
            self.pass_on_notes()
            self.observer.trial(trial)
        return trials

    def disqualify(self, rejected: Rejected) -> None:
        """A build that passed before has gone wrong, so no trial with its machine code can win."""
        for key, trial in list(self.known.items()):
            if (
                trial.fingerprint == rejected.build.fingerprint
                and trial.speedup
                and trial is not self.baseline
            ):
                failed = replace(_failure(trial.settings, rejected), number=trial.number, origin=trial.origin)
                self.known[key] = failed
                if failed.number:
                    self.trials[failed.number - 1] = failed
                    self.observer.trial(failed)
        if self.reference.fingerprint == rejected.build.fingerprint:
            self.reference = self.baseline

    def measure(self, settings: Settings, build: TrialBuild) -> Trial:
        """Against the reference, which this build replaces if it is much faster."""
        reference = self.reference
        pairing = self.pairing(reference, build)
        to_beat = math.log(max(trial.merit for trial in self.known.values()) / (reference.speedup or 1))
        seconds = self.timer.seconds(pairing.builds)
        least = 3 if seconds < 2 else 2 if seconds < 20 else 1
        pairing.screen(to_beat, self.timer.rounds(pairing.builds, _TRIAL_SECONDS, least, 8))
        trial = measured(settings, build, reference, pairing.comparison())
        if trial.merit >= _NEW_REFERENCE_AT * reference.merit and not self.runner.exact:
            # Every later speed-up is a multiple of this one, so it comes from runs that luck did not select.
            pairing = self.pairing(self.baseline, build)
            pairing.add(self.timer.rounds(pairing.builds, 3 * _TRIAL_SECONDS, least, 8))
            trial = self.reference = measured(settings, build, self.baseline, pairing.comparison())
        return trial

    def _judge(self, settings: Settings, build: TrialBuild | BuildFailure) -> Trial:
        if isinstance(build, BuildFailure):
            detail = f"{build.reason}\n{build.detail}".strip()
            return Trial(settings, TrialOutcome.BUILD_FAILED, detail=detail, blamed=build.blamed)
        self.builds.setdefault(key_of(settings), build)
        if twin := next((t for t in self.known.values() if t.fingerprint == build.fingerprint), None):
            name = f"trial {twin.number}" if twin.number else "an earlier trial"
            detail = f"the same machine code as {'the baseline' if twin is self.baseline else name}"
            outcome = TrialOutcome.DUPLICATE if twin.speedup else twin.outcome
            return replace(twin, outcome=outcome, timings=None, size=build.size, detail=detail)
        while True:
            try:
                return repeated_if_moved(self.measure)(settings, build)
            except Rejected as rejected:
                if rejected.build is build:
                    return _failure(settings, rejected)
                self.disqualify(rejected)

    def pass_on_notes(self) -> None:
        for text in self.runner.take_notes():
            self.note(text)


def measured(settings: Settings, build: TrialBuild, reference: Trial, comparison: Comparison) -> Trial:
    """The trial whose speed-up over the baseline is the reference's times this comparison's."""
    scale = reference.speedup or 1.0
    low, high = reference.interval or (scale, scale)
    scales = reference.workload_speedups
    if len(scales) != len(comparison.workload_speedups):
        scales = (scale,) * len(comparison.workload_speedups)
    return Trial(
        settings,
        TrialOutcome.MEASURED,
        scale * comparison.speedup,
        build.fingerprint,
        interval=(low * comparison.interval[0], high * comparison.interval[1]),
        workload_speedups=tuple(a * b for a, b in zip(scales, comparison.workload_speedups, strict=True)),
        timings=comparison.timings,
        size=build.size,
    )


def _failure(settings: Settings, rejected: Rejected) -> Trial:
    build = rejected.build
    return Trial(settings, rejected.outcome, None, build.fingerprint, size=build.size, detail=rejected.detail)
