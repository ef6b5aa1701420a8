"""Building and running on this machine."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from ctcc.tuning.output_files import OutputFiles
from ctcc.tuning.processes import Finished, Launch, Processes
from ctcc.tuning.results import Costs, TimeAccount, TrialOutcome
from ctcc.tuning.runner import Rejected
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import BuildFailure, Rules, Subject, TrialBuild
from ctcc.tuning.workload import Run, Workload, is_accepted

_MOST_SECOND_LOOKS = 6  # at a slow baseline


class LocalRunner:
    """A Runner, and its subject's Workshop. Use it in `with`, which guards children and output files."""

    def __init__(self, subject: Subject, rules: Rules | None = None, workers: int = 1) -> None:
        self._subject, self._rules = subject, rules or Rules()
        self.workers = max(1, workers)
        self.exact = self._rules.objective == "size"
        self.processes = Processes()
        self._files = OutputFiles()
        self._training = threading.Lock()
        self._workloads: list[Workload] = []
        self._baseline: TrialBuild | None = None
        self._calibration: list[Costs] = []
        self._wanted: set[str] = set()
        self._second_looks: set[str] = set()  # the differences that had one
        self._told: set[str] = set()
        self._started = time.perf_counter()
        self._building = 0.0
        self._exits = ExitStack()

    def __enter__(self) -> "LocalRunner":
        self._exits.enter_context(self.processes)
        self._exits.callback(self._files.restore)
        self._exits.callback(self._put_files_right)
        return self

    def __exit__(self, *details: object) -> None:
        self._exits.__exit__(*details)  # type: ignore[arg-type]

    def build(self, batch: Sequence[Settings]) -> list[TrialBuild | BuildFailure]:
        with self.building(), ThreadPoolExecutor(self.workers) as pool:
            try:
                builds = list(pool.map(lambda settings: self._subject.build(dict(settings), self), batch))
            except BaseException:
                self.processes.stop()
                raise
        self.processes.raise_if_stopped()
        return builds

    @contextmanager
    def building(self) -> Iterator[None]:
        """Counts the time inside as the compiler's."""
        started = time.perf_counter()
        try:
            yield
        finally:
            self._building += time.perf_counter() - started

    def train(self, launch: Launch) -> Finished:
        slowest = max((workload.seconds for workload in self._workloads), default=math.inf)
        with self._training:
            if launch.prepare:
                launch.prepare()
            self._files.clear(launch)
            finished = self.processes.run(launch, min(20 * slowest + 10, 5 * self._rules.time_limit))
        # Tools come this way too, and their failures are failures.
        is_workload = bool(launch.program or launch.prepare)
        return replace(finished, status=0) if is_workload and is_accepted(finished, self._rules) else finished

    def calibrate(self, baseline: TrialBuild) -> list[Costs]:
        """A tuner may do this ahead of the search, which then gets the same answer."""
        if baseline is self._baseline:
            return self._calibration
        self._baseline = baseline
        self._workloads = [
            Workload(launch, self._rules, self.processes, self._files) for launch in baseline.launches
        ]
        rounds = zip(*[workload.calibrate() for workload in self._workloads], strict=False)
        self._calibration = [self._costs(baseline, costs) for costs in rounds]
        return self._calibration

    def run(self, build: TrialBuild) -> Costs:
        if build is self._baseline:
            return self._costs(build, [workload.run_baseline() for workload in self._workloads])
        pairs = zip(self._workloads, build.launches, strict=True)
        costs = [self._run_candidate(build, workload, launch) for workload, launch in pairs]
        self.be_patient_with([build])
        return self._costs(build, costs)

    def be_patient_with(self, builds: Sequence[TrialBuild]) -> None:
        """Give these a long time limit: a stall of the machine must not cost us a build that is wanted."""
        self._wanted.update(build.fingerprint for build in builds)

    def take_notes(self) -> list[str]:
        of_runs = (note for workload in self._workloads for note in workload.take_notes())
        notes = dict.fromkeys([*self._files.notes, *of_runs])
        fresh = [note for note in notes if note not in self._told]
        self._told.update(fresh)
        return fresh

    def account(self) -> TimeAccount:
        running = sum(workload.running for workload in self._workloads)
        return TimeAccount(
            self._building, running, time.perf_counter() - self._started - self._building - running
        )

    def _run_candidate(self, build: TrialBuild, workload: Workload, launch: Launch) -> float:
        run = self._checked_run(build, workload, launch)
        # Anyone may save a file in the folder, so one counts only if it comes with this build's runs alone.
        if workload.unexpected_files(run):
            again = self._checked_run(build, workload, launch)
            if workload.unexpected_files(again):
                workload.run_baseline()
            # What the baseline has just written too is no longer unexpected.
            if workload.unexpected_files(run) and (names := workload.unexpected_files(again)):
                detail = f"wrote {min(names)}, which the baseline does not (--ignore-file allows it)"
                raise Rejected(build, TrialOutcome.WRONG_OUTPUT, detail)
        return run.cost

    def _checked_run(self, build: TrialBuild, workload: Workload, launch: Launch) -> Run:
        patient = build.fingerprint in self._wanted or self.exact  # a slow program may be a small one
        run = workload.run(launch, 20 * workload.seconds + 10 if patient else 3 * workload.seconds + 1)
        if run.fault:
            raise Rejected(build, *run.fault)
        if not (difference := workload.difference(run)):
            return run
        is_new = difference not in self._second_looks and len(self._second_looks) < _MOST_SECOND_LOOKS
        if is_new or workload.seconds < 0.5:
            self._second_looks.add(difference)
            workload.run_baseline()  # the time of day, say, has moved on for the baseline too
        if difference := workload.difference(run):
            raise Rejected(build, TrialOutcome.WRONG_OUTPUT, difference)
        return run

    def _put_files_right(self) -> None:
        for workload in self._workloads:
            workload.put_files_right()

    def _costs(self, build: TrialBuild, costs: Sequence[float]) -> Costs:
        return (float(max(build.size, 1)),) if self.exact else tuple(costs)


MakeRunner = Callable[[Subject, Rules | None], LocalRunner]
