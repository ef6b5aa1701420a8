"""One search: baseline, incumbents, trials, race, pruning, confirmation."""

import math
from dataclasses import replace

from ctcc.tuning.bench import TrialBench
from ctcc.tuning.dead_ends import DeadEnds
from ctcc.tuning.finals import Incumbents, Verdict, confirm, finalists, race
from ctcc.tuning.pairing import FEWEST_FOR_95
from ctcc.tuning.plan import SearchPlan
from ctcc.tuning.pruning import Pruner
from ctcc.tuning.results import (
    Comparison,
    Confirmed,
    Contribution,
    Observer,
    Result,
    Stage,
    Trial,
    TrialOutcome,
)
from ctcc.tuning.runner import Rejected, Runner
from ctcc.tuning.space import Settings, Space, key_of
from ctcc.tuning.strategies.strategy import Strategy

# Seconds of runs, where a program is quick enough to leave a choice.
_RACE_SECONDS = 1.2
_REMOVAL_SECONDS = 0.25
_CONFIRM_SECONDS = 1.5
# Of the incumbent's speed. Below it, a trial is not worth fresh runs.
_HOPELESS = 0.8


def search(
    runner: Runner, space: Space, strategy: Strategy, plan: SearchPlan, observer: Observer | None = None
) -> Result:
    """Raises CtccError if the baseline cannot be tuned. An interrupt gives a result too."""
    state = _Search(TrialBench(runner, space.baseline, observer or Observer()), space, plan)
    try:
        state.run(strategy)
    except KeyboardInterrupt:
        if not state.winner:
            state.bench.note(f"Interrupted before any gain was confirmed, so {state.standing} is kept.")
        return replace(state.result(), interrupted=True)
    finally:
        state.bench.observer.time_left(0)
    return state.result()


class _Search:
    def __init__(self, bench: TrialBench, space: Space, plan: SearchPlan) -> None:
        self.bench, self._space, self._plan = bench, space, plan
        self._trials = math.inf if plan.trials is None else plan.trials
        self._seconds = plan.seconds or math.inf
        self._haste = min(
            plan.patience, self._seconds / 20
        )  # a short time budget shortens the closing stages too
        self.winner: Confirmed | None = None
        self._incumbents = Incumbents(bench, [space.canonical(each) for each in plan.incumbents])
        self._default = plan.partition.default if plan.partition else {}
        self._trials_began = 0.0
        self._confirmation: Comparison | None = None
        self._over_incumbent: Comparison | None = None
        self._contributions: tuple[Contribution, ...] = ()
        self._partition: dict[str, Confirmed] = {}

    @property
    def standing(self) -> str:
        """What stays if nothing wins."""
        return "what you get without this search" if self._incumbents.leader else "the baseline"

    def run(self, strategy: Strategy) -> None:
        bench, stage = self.bench, self.bench.observer.stage
        stage(Stage.BASELINE)
        bench.start()
        bench.resume([trial for trial in map(self._in_space, self._plan.earlier) if trial])
        stage(Stage.SEARCH)
        self._trials_began = self._elapsed()
        self._incumbents.measure()
        self._explore(DeadEnds(strategy, bench, self._space, self._plan.suspects))
        stage(Stage.RACE)
        spare = 0.0 if self._plan.seconds else self._plan.race_share * self._elapsed()
        seconds = max(_RACE_SECONDS * self._haste, spare)
        bench.observer.time_left(self._closing() + spare)
        self._incumbents.settle(_RACE_SECONDS * self._haste / 4, _CONFIRM_SECONDS * self._haste / 3)
        ranking = race(bench, finalists(bench, spare), seconds)
        if ranking:
            stage(Stage.PRUNE)
            pruner = Pruner(bench, self._space, ranking[0], max(_REMOVAL_SECONDS * self._haste, spare / 6))
            pruner.prune(
                lambda: self._builds_left() > self._plain_builds(), self._has_time_to_prune, self._default
            )
            stage(Stage.CONFIRM)
            bench.observer.time_left(self._closing() / 2)
            self._confirm([pruner.pruned, *ranking])
            if self.winner and self.winner.settings == pruner.pruned.settings:
                self._contributions = pruner.contributions
        bench.pass_on_notes()
        if not self.winner:
            bench.note(self._why_no_gain())
        self._confirm_partition()

    def result(self) -> Result:
        bench, winner = self.bench, self.winner
        baseline = bench.builds.get(key_of(bench.baseline.settings))
        incumbent = self._incumbents.outcome()
        result = Result(
            best=winner.settings if winner else bench.baseline.settings,
            build=winner.build if winner else baseline,
            speedup=winner.comparison.speedup if winner else 1.0,
            interval=winner.comparison.interval if winner else (1.0, 1.0),
            confirmed=winner is not None,
            confirmation=self._confirmation,
            baseline=baseline,
            baseline_costs=bench.baseline_costs,
            trials=tuple(bench.trials),
            time=bench.runner.account(),
            contributions=self._contributions,
            partition=self._partition,
            notes=tuple(bench.notes),
            incumbent=incumbent,
            over_incumbent=self._over_incumbent if winner else None,
            deposed=self._incumbents.deposed,
        )
        if incumbent and not winner:
            return result.with_best(incumbent.settings, incumbent.build, incumbent.proof)
        return result

    def _in_space(self, trial: Trial) -> Trial | None:
        """None for an earlier trial that used something we no longer have."""
        settings = self._space.canonical(trial.settings)
        return replace(trial, settings=settings) if trial.settings.items() <= settings.items() else None

    def _explore(self, strategy: Strategy) -> None:
        bench = self.bench
        for trial in bench.known.values():
            strategy.tell(trial)
        bench.on_each_host(lambda its_bench: self._try_proposals(its_bench, strategy))

    def _try_proposals(self, bench: TrialBench, strategy: Strategy) -> None:
        for_pruning = 0 if self._plan.trials is None or self._trials < 12 else self._plan.trials // 8
        while not bench.trials or self._elapsed() < max(
            0.4 * self._seconds, 0.8 * self._seconds - self._closing()
        ):
            room = self._builds_left() - for_pruning - self._plain_builds()
            # A large batch would be chosen without hearing how its first members did.
            at_once = max(2, (self._plan.trials or 48) // 6)
            batch = min(room, bench.runner.workers, math.ceil(at_once / bench.hosts))
            proposals = [proposal for _ in range(int(batch)) if (proposal := strategy.ask())]
            if not proposals:
                return
            for trial in bench.attempt(proposals):
                strategy.tell(trial)
            self._estimate_time_left()

    def _estimate_time_left(self) -> None:
        elapsed = self._elapsed()
        trials = self._builds_left() * max(elapsed - self._trials_began, 1e-9) / len(self.bench.trials)
        race = self._plan.race_share * (elapsed + trials) if self._plan.race_share else 0.0
        left = min(trials + race + self._closing(), max(self._seconds - elapsed, self._closing()))
        self.bench.observer.time_left(left)

    def _confirm(self, ranking: list[Trial]) -> None:
        """Only a fault moves us on to the next: trying until one passes would find a gain in mere noise."""
        bench, incumbent = self.bench, self._incumbents.leader
        tried = {bench.baseline.fingerprint, (incumbent or bench.baseline).fingerprint}
        for trial in [*ranking, *bench.leaders()[:8]]:
            if trial.fingerprint in tried or not bench.known[key_of(trial.settings)].speedup:
                continue
            tried.add(trial.fingerprint)
            if (incumbent and trial.merit < _HOPELESS * incumbent.merit) or not bench.built([trial]):
                continue
            try:
                verdict = self._verdict_on(trial)
            except Rejected as rejected:
                bench.disqualify(rejected)
                continue
            self._confirmation = verdict.comparison
            if verdict.holds:
                self.winner = Confirmed(trial.settings, bench.build_of(trial), verdict.comparison)
            if verdict.holds or not verdict.gains:
                return
            bench.note(
                "A candidate was faster on the whole but slowed a workload down, so it was passed over."
            )

    def _verdict_on(self, trial: Trial) -> Verdict:
        """Against the incumbent and then the baseline, or against the first that it does not beat."""
        bench, seconds = self.bench, _CONFIRM_SECONDS * self._haste
        self._over_incumbent = None
        if incumbent := self._incumbents.leader:
            if not (verdict := confirm(bench, incumbent, trial, seconds)).holds:
                return verdict
            self._over_incumbent = verdict.comparison
        return confirm(bench, bench.baseline, trial, seconds)

    def _confirm_partition(self) -> None:
        bench, incumbent = self.bench, self._incumbents.outcome()
        own = self._value_of(self._space.baseline)
        if own and incumbent and incumbent.proof and self._value_of(incumbent.settings) == own:
            self._partition[own] = Confirmed(incumbent.settings, incumbent.build, incumbent.proof)
        for value, leaders in self._partition_leaders().items():
            settings = self._plain(value)
            winner = self.winner
            if winner and settings == self._space.baseline and self._value_of(winner.settings) == value:
                self._partition[value] = winner
                continue
            # With no winner, the leader has had its chance against the incumbent.
            if self._elapsed() > self._seconds or (incumbent and not winner and value == own):
                continue
            if key_of(settings) not in bench.known and self._builds_left() > 0:
                bench.attempt([(settings, "plain")])
            if winner and self._value_of(winner.settings) == value:
                leaders = [bench.known[key_of(winner.settings)]]
            if plain := bench.known.get(key_of(settings)):
                self._confirm_against(plain, leaders, value)

    def _confirm_against(self, plain: Trial, leaders: list[Trial], value: str) -> None:
        bench = self.bench
        contenders = [
            trial for trial in leaders[:2] if trial.merit > max(1.02 * plain.merit, 0.9 * leaders[0].merit)
        ]
        if not contenders or not bench.built([plain]):
            return
        for best in race(bench, contenders, _RACE_SECONDS * self._haste / 4)[:1]:
            try:
                verdict = confirm(bench, plain, best, _CONFIRM_SECONDS * self._haste / 3)
                rival = self._against_default(best, value) if verdict.holds else None
            except Rejected as rejected:
                bench.disqualify(rejected)
                if self.winner and self.winner.build.fingerprint == rejected.build.fingerprint:
                    self.winner, self._confirmation, self._contributions = None, None, ()
                    bench.note(f"The winner went wrong on a later run, so {self.standing} is kept.")
                return
            if verdict.holds and (rival is None or rival.holds):
                over_default = rival.comparison if rival else None
                self._partition[value] = Confirmed(
                    best.settings, bench.build_of(best), verdict.comparison, over_default
                )

    def _against_default(self, trial: Trial, value: str) -> Verdict | None:
        """Against what this value would get otherwise. None if there is no such other build."""
        bench, rival = self.bench, self._incumbents.leader
        if not rival or self._value_of(rival.settings) != value:
            settings = self._space.canonical(self._plain(value) | self._default)
            if settings == self._plain(value) or settings in self._incumbents.deposed:
                return None
            rival = bench.known.get(key_of(settings)) or Trial(settings, TrialOutcome.MEASURED, 1.0)
        built = bench.built([rival])
        if not built or built[0].fingerprint == trial.fingerprint:
            return None
        return confirm(bench, built[0], trial, _CONFIRM_SECONDS * self._haste / 3)

    def _partition_leaders(self) -> dict[str, list[Trial]]:
        """For each value asked for that has a trial, the best values first."""
        leaders: dict[str, list[Trial]] = {}
        if partition := self._plan.partition:
            for trial in self.bench.leaders():
                if (value := trial.settings.get(partition.knob, "")) in partition.values:
                    leaders.setdefault(value, []).append(trial)
        return leaders

    def _value_of(self, settings: Settings) -> str | None:
        return settings.get(self._plan.partition.knob) if self._plan.partition else None

    def _plain(self, value: str) -> Settings:
        return self._space.canonical({self._plan.partition.knob: value} if self._plan.partition else {})

    def _plain_builds(self) -> float:
        """How many builds to hold back for the partition; a small budget spares fewer."""
        wanted = sum(
            key_of(self._plain(value)) not in self.bench.known for value in self._partition_leaders()
        )
        return wanted if self._plan.trials is None else min(wanted, (self._plan.trials + 3) // 8)

    def _builds_left(self) -> float:
        return self._trials - len(self.bench.trials) - len(self.bench.under_way)

    def _elapsed(self) -> float:
        account = self.bench.runner.account()
        return account.building + account.running + account.own

    def _closing(self) -> float:
        """Seconds that the race and the confirmation will take."""
        bench = self.bench
        pair = bench.timer.seconds([bench.build_of(bench.baseline), bench.build_of(bench.reference)])
        return max((_RACE_SECONDS + _CONFIRM_SECONDS) * self._haste, (FEWEST_FOR_95 + 3) * pair)

    def _has_time_to_prune(self) -> bool:
        return self._elapsed() < 0.95 * self._seconds - 0.7 * self._closing()

    def _why_no_gain(self) -> str:
        if not (fresh := self._confirmation):
            return f"No candidate was faster, so {self.standing} is kept."
        low, high = fresh.interval
        return (
            f"On fresh runs the best candidate gave {fresh.speedup:.3f}× "
            f"(95% interval {low:.3f}–{high:.3f}), too little to claim a gain, so {self.standing} is kept."
        )
