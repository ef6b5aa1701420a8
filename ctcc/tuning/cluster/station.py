"""One host's part in a search. The coordinator calls these functions there, and tuners add their own."""

from dataclasses import dataclass

from ctcc.errors import CtccError
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.results import Costs, Observer, Outcome, Result
from ctcc.tuning.runner import Rejected
from ctcc.tuning.space import Settings, SettingsKey, key_of
from ctcc.tuning.subject import Build, BuildFailure


@dataclass(frozen=True)
class Built:
    fingerprint: str = ""
    size: int = 0
    failure: BuildFailure | None = None


@dataclass(frozen=True)
class Ran:
    rounds: list[Costs]
    seconds: float
    fault: tuple[Outcome, str] | None = None


class Station(Observer):
    """`meaning` is whatever decides what settings mean. A host where it is different is left out."""

    def __init__(self, runner: LocalRunner, meaning: str = "") -> None:
        self.runner, self.meaning = runner, meaning
        self.progress: list[str] = []
        self._builds: dict[SettingsKey, Build] = {}
        self._checked: set[SettingsKey] = set()

    def note(self, text: str) -> None:
        self.progress.append(text)

    def build(self, batch: list[Settings]) -> list[Built]:
        missing = [settings for settings in batch if key_of(settings) not in self._builds]
        failures = {}
        for settings, build in zip(missing, self.runner.build(missing) if missing else (), strict=True):
            if isinstance(build, BuildFailure):
                failures[key_of(settings)] = build
            else:
                self._builds[key_of(settings)] = build
        return [
            Built(each.fingerprint, each.size)
            if (each := self._builds.get(key))
            else Built(failure=failures[key])
            for key in map(key_of, batch)
        ]

    def calibrate(self, baseline: Settings) -> Ran:
        [built] = self.build([baseline])
        if built.failure:
            raise CtccError(f"The baseline does not build here: {built.failure.reason}.")
        return Ran(self.runner.calibrate(self._builds[key_of(baseline)]), self.runner.account().running)

    def run(self, baseline: Settings, settings: Settings) -> Ran:
        before = self.calibrate(baseline).seconds
        [built] = self.build([settings])
        if built.failure:
            return Ran([], 0.0, (Outcome.BUILD_FAILED, f"on another host, {built.failure.reason}"))
        try:
            costs = self.runner.run(self._builds[key_of(settings)])
        except Rejected as rejected:
            return Ran([], self.runner.account().running - before, (rejected.outcome, rejected.detail))
        self._checked.add(key_of(settings))
        return Ran([costs], self.runner.account().running - before)

    def require(self, baseline: Settings, result: Result) -> None:
        """Have its winners built and their output checked here. Their own host may have been lost."""
        others = filter(None, (result.incumbent, *result.partition.values()))
        for settings in (result.best, *(each.settings for each in others)):
            is_new = settings != baseline and key_of(settings) not in self._checked
            if is_new and (fault := self.run(baseline, settings).fault):
                raise CtccError(
                    f"The winner had to be built again on another host, and there it went wrong: {fault[1]}. "
                    "The trials are stored; run the same command again."
                )
