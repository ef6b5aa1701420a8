"""One host's part in a search. The coordinator calls a station's functions there, and tuners add their own.

What the two say to each other is plain values, typed by annotations.
"""

import marshal
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import msgspec

from ctcc.errors import CtccError
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.results import Costs, Observer, Result, TrialOutcome
from ctcc.tuning.runner import Rejected
from ctcc.tuning.space import Settings, SettingsKey, key_of
from ctcc.tuning.subject import BuildFailure, TrialBuild

Value = TypeVar("Value")


@dataclass(frozen=True)
class StationRequest:
    action: Literal["unpack", "open", "call"]
    function: str = ""
    arguments: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Reply:
    """`refused` is a fault of the request, and `unfit` one of the host. With either, `value` says what."""

    ending: Literal["done", "refused", "unfit", "interrupted"]
    value: Any = None
    notes: list[str] = field(default_factory=list)  # the runner's, which belong to a search's result
    progress: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Capacity:
    """The answer to `open`."""

    workers: int
    exact: bool
    meaning: str


def name_of(function: Callable[..., object]) -> str:
    return f"{function.__module__}:{function.__qualname__}"


def plain(value: object) -> Any:
    """A class that msgspec does not know needs `to_json` and `from_json`."""
    return msgspec.to_builtins(value, builtin_types=(bytes,), enc_hook=lambda other: other.to_json())


def typed(value: object, kind: type[Value]) -> Value:
    return msgspec.convert(
        value, kind, builtin_types=(bytes,), dec_hook=lambda other, data: other.from_json(data)
    )


def encode(message: object) -> bytes:
    """Unlike JSON and MessagePack, marshal carries file names that are not UTF-8."""
    return marshal.dumps(plain(message))


def decode(data: bytes, kind: type[Value]) -> Value:
    return typed(marshal.loads(data), kind)


@dataclass(frozen=True)
class BuildReply:
    fingerprint: str = ""
    size: int = 0
    failure: BuildFailure | None = None


@dataclass(frozen=True)
class RunReply:
    rounds: list[Costs]
    seconds: float
    fault: tuple[TrialOutcome, str] | None = None


class Station(Observer):
    """`meaning` is whatever decides what settings mean. A host where it is different is left out."""

    def __init__(self, runner: LocalRunner, meaning: str = "") -> None:
        self.runner, self.meaning = runner, meaning
        self.progress: list[str] = []
        self._builds: dict[SettingsKey, TrialBuild] = {}
        self._checked: set[SettingsKey] = set()

    def note(self, text: str) -> None:
        self.progress.append(text)

    def build(self, batch: list[Settings]) -> list[BuildReply]:
        missing = [settings for settings in batch if key_of(settings) not in self._builds]
        failures = {}
        for settings, build in zip(missing, self.runner.build(missing) if missing else (), strict=True):
            if isinstance(build, BuildFailure):
                failures[key_of(settings)] = build
            else:
                self._builds[key_of(settings)] = build
        return [
            BuildReply(each.fingerprint, each.size)
            if (each := self._builds.get(key))
            else BuildReply(failure=failures[key])
            for key in map(key_of, batch)
        ]

    def calibrate(self, baseline: Settings) -> RunReply:
        [built] = self.build([baseline])
        if built.failure:
            raise CtccError(f"The baseline does not build here: {built.failure.reason}.")
        return RunReply(self.runner.calibrate(self._builds[key_of(baseline)]), self.runner.account().running)

    def run(self, baseline: Settings, settings: Settings) -> RunReply:
        before = self.calibrate(baseline).seconds
        [built] = self.build([settings])
        if built.failure:
            return RunReply([], 0.0, (TrialOutcome.BUILD_FAILED, f"on another host, {built.failure.reason}"))
        try:
            costs = self.runner.run(self._builds[key_of(settings)])
        except Rejected as rejected:
            return RunReply([], self.runner.account().running - before, (rejected.outcome, rejected.detail))
        self._checked.add(key_of(settings))
        return RunReply([costs], self.runner.account().running - before)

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
