"""`ctcc tune --cluster`."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ctcc.driver.lock_file import PROFILES_FOLDER
from ctcc.driver.preferences import PROJECT_FILE
from ctcc.locations import cache_folder, data_folder
from ctcc.searching.cluster_opening import open_cluster, read_table
from ctcc.searching.destinations import mentioned
from ctcc.searching.recording import SearchSetup, search_and_record
from ctcc.searching.scratch import scratch_folder
from ctcc.searching.summary import seconds_of
from ctcc.tuners.cluster.packing import add_mentioned, add_preferences, describe, pack
from ctcc.tuners.project.builds import ProjectBuilds
from ctcc.tuners.project.configure import build_folder_at
from ctcc.tuners.project.request import Project
from ctcc.tuners.project.shims import named_compilers
from ctcc.tuners.project.tree import LEFT_OUT
from ctcc.tuners.project.tune import BUILDING_A_COPY, Tuned, conclude, prepare, survey_project
from ctcc.tuning.cluster.sent_files import SentFiles, relocated
from ctcc.tuning.cluster.station import Station
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.plan import Budget
from ctcc.tuning.results import Observer, Result
from ctcc.tuning.subject import Rules, Subject

# All that is read from a build folder which a copy configures anew.
_CONFIGURATION = ("CMakeCache.txt", "meson-private/cmd_line.txt")


@dataclass(frozen=True)
class _TuneRequest:
    commands: dict[str, Any]  # the fields of a Project, but for its root and rules
    rules: Rules
    budget: Budget
    named: list[str]


def tune_on_cluster(
    where: str, project: Project, send: list[str], budget: Budget, observer: Observer
) -> Tuned:
    """The project's root must be the working folder."""
    table = read_table(where)
    sent = pack(table, send)
    _add_project(sent, project)
    commands = {each.name: getattr(project, each.name) for each in fields(project)}
    del commands["root"], commands["rules"]
    request = _TuneRequest(commands, project.rules, budget, sent.named)
    with open_cluster(table, observer.note, named_compilers().get("CTCC_CC", "cc")) as cluster:
        observer.note(describe(sent))
        observer.note(BUILDING_A_COPY)
        with cluster.runner(_open_station, request, sent) as runner:
            result = search_and_record(runner, runner.call(_ProjectStation.survey), budget, observer)
            found = runner.call(_ProjectStation.collect, result)
            found.summary.update({"seconds": seconds_of(runner.account()), "cluster": cluster.summary()})
    return found


def _add_project(sent: SentFiles, project: Project) -> None:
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

    sent.add(str(root), leave_out)
    for path in (folder / name for folder in disposable for name in _CONFIGURATION):
        sent.add(os.path.relpath(path))
    add_preferences(sent, str(root))
    names = mentioned([*project.runs, project.held_out, project.rules.check])
    add_mentioned(sent, [name for name in names if not (root / name).is_relative_to(root)])


class _ProjectStation(Station):
    def __init__(self, builds: ProjectBuilds, runner: LocalRunner, request: _TuneRequest) -> None:
        super().__init__(runner)
        self._project, self._request = builds, request
        prepare(builds, runner, request.budget, self)
        self.meaning = repr([hot.path for hot in builds.hot])

    def survey(self) -> SearchSetup:
        return survey_project(self._project)

    def collect(self, result: Result) -> Tuned:
        self.require(self._project.baseline, result)
        tuned = conclude(self._project, result, self, lambda subject, _: _runner_for(subject, self._request))
        used = {build.profile for build in tuned.lock.builds.values() if build.profile}
        return replace(tuned, profiles={name: tuned.profiles[name] for name in used})


def _runner_for(subject: Subject, request: _TuneRequest) -> LocalRunner:
    check = request.rules.check
    return LocalRunner(subject, replace(request.rules, check=check and relocated(check, request.named)))


@contextlib.contextmanager
def _open_station(request: _TuneRequest) -> Iterator[_ProjectStation]:
    os.environ["CTCC_TARGET"] = relocated(os.environ.get("CTCC_TARGET", ""), request.named)
    project = Project(Path.cwd(), **request.commands, rules=request.rules)
    with scratch_folder() as scratch:
        builds = ProjectBuilds(project, scratch, lambda text: relocated(text, request.named))
        with _runner_for(builds, request) as runner:
            yield _ProjectStation(builds, runner, request)
