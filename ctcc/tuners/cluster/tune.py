"""`ctcc tune --cluster`."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ctcc.driver.lock import PROFILES_FOLDER, Lock
from ctcc.driver.lock_file import Profile
from ctcc.driver.preferences import PROJECT_FILE
from ctcc.locations import cache_folder, data_folder
from ctcc.searching.budget import Budget
from ctcc.searching.cluster_opening import open_cluster, read_table
from ctcc.searching.recording import search_and_record
from ctcc.searching.scratch import scratch_folder
from ctcc.searching.shell_words import mentioned
from ctcc.searching.summary import ProjectSummary, seconds_of
from ctcc.searching.survey import Survey
from ctcc.tuners.cluster.packing import add_mentioned, add_preferences, describe, pack
from ctcc.tuners.project.builds import ProjectBuilds
from ctcc.tuners.project.configure import build_folder_at
from ctcc.tuners.project.request import Project
from ctcc.tuners.project.shims import named_compilers
from ctcc.tuners.project.tree import LEFT_OUT
from ctcc.tuners.project.tune import BUILDING_A_COPY, Tuned, conclude, prepare, survey_project
from ctcc.tuning.cluster.luggage import Luggage, relocated
from ctcc.tuning.cluster.station import Station
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.results import Observer, Result
from ctcc.tuning.subject import Rules, Subject

# All that is read from a build folder which a copy configures anew.
_CONFIGURATION = ("CMakeCache.txt", "meson-private/cmd_line.txt")


@dataclass(frozen=True)
class _Order:
    commands: dict[str, Any]  # the fields of a Project, but for its root and rules
    rules: Rules
    budget: Budget
    named: list[str]


@dataclass(frozen=True)
class _Harvest:
    summary: ProjectSummary
    lock: dict[str, Any]
    profiles: dict[str, Profile]
    own_family: str
    is_needed: bool
    beats_plain: bool


def tune_on_cluster(
    where: str, project: Project, send: list[str], budget: Budget, observer: Observer
) -> Tuned:
    """The project's root must be the working folder."""
    table = read_table(where)
    luggage = pack(table, send)
    _add_project(luggage, project)
    commands = {each.name: getattr(project, each.name) for each in fields(project)}
    del commands["root"], commands["rules"]
    order = _Order(commands, project.rules, budget, luggage.named)
    with open_cluster(table, observer.note, named_compilers().get("CTCC_CC", "cc")) as cluster:
        observer.note(describe(luggage))
        observer.note(BUILDING_A_COPY)
        with cluster.runner(_open_station, order, luggage) as runner:
            result = search_and_record(runner, runner.call(_ProjectStation.survey), budget, observer)
            harvest = runner.call(_ProjectStation.harvest, result)
            harvest.summary.update({"seconds": seconds_of(runner.account()), "cluster": cluster.summary()})
    return Tuned(
        harvest.summary,
        Lock.from_json(harvest.lock),
        harvest.profiles,
        harvest.own_family,
        harvest.is_needed,
        harvest.beats_plain,
    )


def _add_project(luggage: Luggage, project: Project) -> None:
    root = project.root
    unwanted = {root / PROFILES_FOLDER, Path(cache_folder()), Path(data_folder())}
    disposable = []

    def leave_out(path: Path) -> bool:
        if not path.is_symlink() and (folder := build_folder_at(path, root)) and folder.is_disposable:
            disposable.append(path)
            return True
        # On a worker, another user's would seem our own.
        is_foreign = path.name == PROJECT_FILE and path.lstat().st_uid != os.geteuid()
        return is_foreign or path.name in LEFT_OUT or path in unwanted

    luggage.add(str(root), leave_out)
    for path in (folder / name for folder in disposable for name in _CONFIGURATION):
        luggage.add(os.path.relpath(path))
    add_preferences(luggage, str(root))
    names = mentioned([*project.runs, project.held_out, project.rules.check])
    add_mentioned(luggage, [name for name in names if not (root / name).is_relative_to(root)])


class _ProjectStation(Station):
    def __init__(self, builds: ProjectBuilds, runner: LocalRunner, order: _Order) -> None:
        super().__init__(runner)
        self._project, self._order = builds, order
        prepare(builds, runner, order.budget, self)
        self.meaning = repr([hot.path for hot in builds.hot])

    def survey(self) -> Survey:
        return survey_project(self._project)

    def harvest(self, result: Result) -> _Harvest:
        self.require(self._project.baseline, result)
        tuned = conclude(self._project, result, self, lambda subject, _: _runner_for(subject, self._order))
        used = {build.profile for build in tuned.lock.builds.values() if build.profile}
        profiles = {name: tuned.profiles[name] for name in used}
        return _Harvest(
            tuned.summary,
            tuned.lock.to_json(),
            profiles,
            tuned.own_family,
            tuned.is_needed,
            tuned.beats_plain,
        )


def _runner_for(subject: Subject, order: _Order) -> LocalRunner:
    check = order.rules.check
    return LocalRunner(subject, replace(order.rules, check=check and relocated(check, order.named)))


@contextlib.contextmanager
def _open_station(order: _Order) -> Iterator[_ProjectStation]:
    os.environ["CTCC_TARGET"] = relocated(os.environ.get("CTCC_TARGET", ""), order.named)
    project = Project(Path.cwd(), **order.commands, rules=order.rules)
    with scratch_folder() as scratch:
        builds = ProjectBuilds(project, scratch, lambda text: relocated(text, order.named))
        with _runner_for(builds, order) as runner:
            yield _ProjectStation(builds, runner, order)
