"""Running one workload and judging the run against the baseline's."""

import math
import re
import shlex
import tempfile
from dataclasses import dataclass, replace
from statistics import median

from ctcc.errors import CtccError
from ctcc.tuning.expected_line import Tolerance
from ctcc.tuning.expected_output import REMEDY, ExpectedOutput, Output
from ctcc.tuning.fields import NUMBER, resolution
from ctcc.tuning.output_files import OutputFiles
from ctcc.tuning.processes import Finished, Launch, Processes
from ctcc.tuning.results import NOT_COMPARING, TrialOutcome
from ctcc.tuning.subject import Rules
from ctcc.tuning.written_files import FilesOfRun, WrittenFiles

_SHORTEST_SECONDS = 0.005
_ERRORS = "standard error"
_NUMBER = re.compile(rf"(?<![a-z]){NUMBER}", re.IGNORECASE)


@dataclass(frozen=True)
class Run:
    finished: Finished
    outputs: list[Output]  # standard output, each file, then standard error
    files: FilesOfRun  # those that --output does not name
    cost: float
    fault: tuple[TrialOutcome, str] | None  # what went wrong, apart from differing output


class Workload:
    def __init__(self, baseline: Launch, rules: Rules, processes: Processes, files: OutputFiles) -> None:
        self._baseline, self._rules, self._processes, self._files = baseline, rules, processes, files
        self._metric = _compile("--metric", rules.metric) if rules.metric else None
        self._ignored = [_compile("--ignore", pattern) for pattern in rules.ignore]
        self._ignored += [re.compile(rules.own_paths)] if rules.own_paths else []
        self._ignored += [self._metric] if self._metric else []
        self._expected: list[ExpectedOutput] = []
        is_loose = rules.tolerance is not None or rules.abs_tolerance is not None
        self._tolerance = Tolerance(rules.tolerance or 0.0, rules.abs_tolerance or 0.0) if is_loose else None
        is_watched = rules.watch_files and not rules.check
        self._written = WrittenFiles(baseline, rules, self._expect) if is_watched else None
        self._status: int | None = None  # the baseline's
        self._longest = 0.0  # that the baseline's own clocks could have read
        self._notes: list[str] = []
        self.seconds = 0.0  # of the baseline
        self.running = 0.0  # all that we have spent in programs

    def calibrate(self) -> list[float]:
        """Run the baseline until we know its output and its time, and give its costs."""
        first = self._run_baseline()
        if not self._rules.check:
            names = ("standard output", *self._baseline.outputs, _ERRORS)
            self._expected = list(map(self._expect, names, first.outputs))
        if self._written:
            self._written.learn(first.files)
        costs, seconds = [first.cost], [first.finished.seconds]
        for _ in range(4 if seconds[0] < 0.2 else 2 if seconds[0] < 5 else 1):
            run = self._run_baseline()
            self._learn(run)
            costs.append(run.cost)
            seconds.append(run.finished.seconds)
        self.seconds = median(seconds)
        if self._rules.objective == "time" and not self._metric and min(seconds) < _SHORTEST_SECONDS:
            raise CtccError(
                f"the program ends in {min(seconds) * 1000:.1f} ms, too fast to time; give it "
                "20 ms of work or more with --run '{} ARGS', or give --metric REGEX if it times itself"
            )
        if self._rules.objective == "time" and self._rules.clock == "cpu" and max(costs) < _SHORTEST_SECONDS:
            raise CtccError(
                f"the workload uses {max(costs) * 1000:.1f} ms of CPU time, too little to time; "
                "drop --clock cpu if it waits, or if a server or another machine does its work"
            )
        if self._expected:
            self._provoke_clocks()
            self._settle()
            if not any(expected.has_something_stable for expected in self._all_expected):
                self._notes.append(
                    "There is no output to compare, so only the exit status is checked; "
                    "give --output FILE or --check CMD to check more."
                )
            elif self._written and not any(each.has_a_stable_number for each in self._all_expected):
                self._notes.append(
                    "No number is compared. If the result is in a file outside the working folder, "
                    "name it with --output FILE."
                )
        return costs

    def run_baseline(self) -> float:
        """Whatever differs in the baseline's output now is something that varies."""
        run = self._run_baseline()
        if self.difference(run) or self.unexpected_files(run):
            self._learn(run)
            self._settle()
        return run.cost

    def run(self, launch: Launch, time_limit: float, paused_for: float = 0.0) -> Run:
        if launch.prepare:
            launch.prepare()
        self._files.clear(launch)
        before = self._written.before(launch) if self._written else None
        finished = self._execute(launch, time_limit, paused_for)
        written = self._written.after(launch, before) if self._written and before else FilesOfRun()
        files = {name: self._files.read(launch, name) for name in launch.outputs}
        outputs = [Output(finished.stdout, finished.stdout_rest), *filter(None, files.values())]
        outputs.append(Output(finished.stderr))
        figure = read_metric(self._metric, finished) if self._metric else self._clocked(finished)
        cost = 1 / figure if figure and self._metric and self._rules.higher_is_better else figure or 0.0
        if self._status is None and is_accepted(finished, self._rules):
            self._status = finished.status
        if finished.timed_out or finished.status != self._status:
            ended = TrialOutcome.CRASHED if finished.status < 0 else TrialOutcome.WRONG_OUTPUT
            ending = finished.ending + (
                f", where the baseline's status is {self._status}" * bool(self._status)
            )
            return Run(
                finished,
                outputs,
                written,
                cost,
                (TrialOutcome.TIMED_OUT if finished.timed_out else ended, ending),
            )
        if missing := [name for name, output in files.items() if output is None]:
            wrong: str | None = f"did not write {missing[0]}, which --output names"
        elif figure is None:
            wrong = f"printed no number that --metric {self._rules.metric!r} matches"
        else:
            wrong = self._check(launch, finished)
        return Run(finished, outputs, written, cost, (TrialOutcome.WRONG_OUTPUT, wrong) if wrong else None)

    def difference(self, run: Run) -> str | None:
        differences = map(ExpectedOutput.difference, self._expected, run.outputs)
        if difference := next(filter(None, differences), None):
            return difference
        return self._written.difference(run.files) if self._written else None

    def unexpected_files(self, run: Run) -> set[str]:
        return self._written.unexpected(run.files) if self._written else set()

    def put_files_right(self) -> None:
        if self._written:
            self._written.put_right()

    def take_notes(self) -> list[str]:
        notes, self._notes = self._notes, []
        notes += [note for expected in self._expected for note in expected.take_notes()]
        return notes + (self._written.take_notes() if self._written else [])

    @property
    def _all_expected(self) -> list[ExpectedOutput]:
        return self._expected + (self._written.outputs if self._written else [])

    def _expect(self, name: str, output: Output) -> ExpectedOutput:
        return ExpectedOutput(name, output, self._ignored, self._tolerance)

    def _clocked(self, finished: Finished) -> float:
        if self._rules.clock == "cpu" and (usage := finished.usage):
            return max(usage.ru_utime + usage.ru_stime, 1e-6)
        return finished.seconds

    def _execute(self, launch: Launch, time_limit: float, paused_for: float = 0.0) -> Finished:
        finished = self._processes.run(launch, time_limit, paused_for)
        self.running += finished.seconds
        return finished

    def _check(self, launch: Launch, finished: Finished) -> str | None:
        if not self._rules.check:
            return None
        with tempfile.NamedTemporaryFile(prefix="ctcc-stdout-") as stdout:
            stdout.write(finished.stdout)
            stdout.flush()
            text = with_program(self._rules.check, launch.program) if launch.program else self._rules.check
            command = replace(launch, argv=("/bin/sh", "-c", text), stdin=stdout.name)
            check = self._execute(command, self._rules.time_limit)
        return (
            None if check.succeeded else f"failed --check, which {check.ending} {check.error_tail(3)}".strip()
        )

    def _run_baseline(self) -> Run:
        run = self.run(self._baseline, self._rules.time_limit)
        if run.fault:
            remedy = (
                "see that it waits for nothing, and give it less work with --run or more time with --timeout"
                if run.finished.timed_out
                else "it has to succeed before it can be tuned: check its path, arguments and input in --run"
            )
            # From 126 up, a shell reports a missing program or a signal.
            if self._status is None and 0 < run.finished.status < 126:
                remedy += (
                    f", or give --exit-status {run.finished.status} if that is how it ends when all is well"
                )
            errors = run.finished.error_tail()
            tail = f"\nIts standard error ended with:\n{errors}" if errors else ""
            raise CtccError(f"the baseline {run.fault[1]}; {remedy}{tail}")
        if usage := run.finished.usage:
            self._longest = max(self._longest, run.finished.seconds, usage.ru_utime + usage.ru_stime)
        return run

    def _learn(self, run: Run) -> None:
        for expected, output in list(zip(self._expected, run.outputs, strict=False)):
            try:
                expected.learn(output)
            except CtccError:
                if expected.name != _ERRORS:
                    raise
                # Logs and progress bars go there, and are no reason to refuse a program.
                self._expected.remove(expected)
                if not self._has_a_number():
                    self._notes.append(f"{NOT_COMPARING} standard error, which changes from run to run.")
        if self._written:
            self._written.learn(run.files)

    def _has_a_number(self) -> bool:
        return any(each.has_a_stable_number for each in self._expected if each.name != _ERRORS)

    def _provoke_clocks(self) -> None:
        """Slow one run down: figures that come from the wall clock change, however coarse; results do not."""
        paused_for = min(4.0, max(0.1, 2 * self.seconds))
        run = self.run(self._baseline, self._rules.time_limit, paused_for)
        if not run.fault:
            try:
                self._learn(run)
            except CtccError:
                pass  # it says more when slowed down; undisturbed runs were alike, and they decide

    def _settle(self) -> None:
        for expected in self._expected:
            expected.allow_coarse_timings(self._longest)
        if self._written:
            self._written.settle(self._longest)
        # Standard error may well name the compiler or the CPU, so it counts only for want of another result.
        if self._has_a_number():
            self._expected = [expected for expected in self._expected if expected.name != _ERRORS]
        dropped = any(expected.varies for expected in self._expected if expected.name != _ERRORS) or (
            self._metric and not self._rules.ignore
        )
        if dropped and not any(expected.has_something_stable for expected in self._all_expected):
            raise CtccError(
                "nothing stable is left in the program's output once its timings and the parts that vary are "
                f"set aside, so a wrong answer would go unseen; print a result, or {REMEDY}"
            )


def is_accepted(finished: Finished, rules: Rules) -> bool:
    """Whether a baseline may end so."""
    has_run = finished.usage is not None and not finished.timed_out
    return has_run and finished.status in (0, *rules.exit_statuses)


def with_program(command: str, program: str) -> str:
    """The user's shell text with the program in place of `{}`, whether or not that is quoted."""
    return re.sub(r"""(["']?)\{\}\1""", lambda _: shlex.quote(program), command)


def _compile(option: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise CtccError(f"{option} {pattern!r} is not a regular expression ({error}); correct it") from error


def read_metric(pattern: re.Pattern[str], finished: Finished) -> float | None:
    """The number in the last match (its first group, if it has one), from stdout or else stderr."""
    for stream in (finished.stdout, finished.stderr):
        matches = list(pattern.finditer(stream.decode(errors="replace")))
        if matches:
            text = matches[-1][1 if pattern.groups else 0] or ""
            number = _NUMBER.search(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
            if not number or not 0 <= float(number[0]) < math.inf:
                return None
            # A printed zero only says that the figure is below the last digit.
            return float(number[0]) or resolution(number[0]) / 2 or None
    return None
