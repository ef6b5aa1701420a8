"""What one run of the workloads shows: which of a build's links they use, and where their CPU time goes.

Only the links that they run or load are checked.
"""

import contextlib
import ctypes
import os
import struct
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ctcc.driver.lock import program_name
from ctcc.errors import CtccError
from ctcc.searching.machine_code import fingerprint_and_size, is_linked
from ctcc.searching.native_library import native_library
from ctcc.tuners.project.builder import BuiltTree
from ctcc.tuning.processes import Launch
from ctcc.tuning.subject import Workshop

_IN_OPEN, _IN_ONESHOT = 0x20, 0x80000000
_EVENT = struct.Struct("iIII")
_SAMPLER = Path(__file__).with_name("sampler.c")
_SECONDS_A_SAMPLE = 0.004
_FEWEST_SAMPLES = 20
_LEAST_SHARE = 0.05


@contextlib.contextmanager
def watching_opens(paths: list[Path]) -> Iterator[set[Path]]:
    """At its end, the set has those that were opened. Unlike a preload, this sees static programs too."""
    libc, opened = ctypes.CDLL(None, use_errno=True), set[Path]()
    descriptor = _checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
    try:
        mask = ctypes.c_uint32(_IN_OPEN | _IN_ONESHOT)
        watches = {path: _checked(libc.inotify_add_watch(descriptor, bytes(path), mask)) for path in paths}
        yield opened
        with contextlib.suppress(BlockingIOError):
            while events := os.read(descriptor, 4096 * _EVENT.size):
                fired = {watch for watch, kind, _, _ in _EVENT.iter_unpack(events) if kind & _IN_OPEN}
                opened.update(path for path, watch in watches.items() if watch in fired)
    finally:
        os.close(descriptor)


def programs_among(built: BuiltTree, opened: set[Path]) -> list[str]:
    """By the names that their links gave them, since a build may copy or rename what it has linked."""
    outputs = [Path(link.output).resolve() for link in built.links]
    moved = (path for path in opened if path.is_file() and path.resolve() not in outputs)
    ran = {fingerprint_and_size(path)[0] for path in moved}
    codes = {path: fingerprint_and_size(path)[0] for path in outputs if path.is_file() and is_linked(path)}
    found = [path for path, code in codes.items() if code in ran]
    if ran - set(codes.values()):
        found += [path for path in outputs if not path.exists()]
    return sorted({program_name(str(path)) for path in (*found, *opened)})


def _checked(answer: int) -> int:
    if answer < 0:
        raise CtccError(
            f"Cannot watch which programs the workload runs: {os.strerror(ctypes.get_errno())}. "
            "Close programs that watch files, or raise fs.inotify.max_user_instances and max_user_watches."
        )
    return answer


def describe_time(launches: Sequence[Launch], linked: list[Path], workshop: Workshop) -> str:
    """Runs each workload once. Empty if they are too short to tell."""
    with tempfile.NamedTemporaryFile(prefix="ctcc-samples-") as file:
        runs = [workshop.train(_sampled(launch, file.name)) for launch in launches]
        samples = Counter[Path]()
        for count, _, path in (line.partition(b" ") for line in file.read().splitlines()):
            samples[Path(os.fsdecode(path))] += int(count) if count.isdigit() else 0
    usages = [run.usage for run in runs if run.usage]
    kernel = sum(usage.ru_stime for usage in usages)
    seconds = kernel + sum(usage.ru_utime for usage in usages)
    if seconds < _FEWEST_SAMPLES * _SECONDS_A_SAMPLE:
        return ""
    # Static programs, and those that end without exit(), leave no samples.
    is_sampled = samples.total() >= _FEWEST_SAMPLES
    sentences = _by_file(samples, {path.resolve() for path in linked}) if is_sampled else []
    if kernel > _LEAST_SHARE * seconds:
        sentences.append(
            f"Of all CPU time, {kernel / seconds:.0%} is in the kernel, where ctcc can save only page faults."
        )
    return " ".join(sentences)


def _by_file(samples: Counter[Path], own: set[Path]) -> list[str]:
    total = samples.total()
    others = [
        f"{path.name} {count / total:.0%}"
        for path, count in samples.most_common()
        if path not in own and count > _LEAST_SHARE * total
    ]
    inside = f"The project's own code takes {sum(samples[path] for path in own) / total:.0%} of the time."
    return [inside, f"No flag reaches {', '.join(others)}."] if others else [inside]


def _sampled(launch: Launch, output: str) -> Launch:
    try:
        library = str(native_library(_SAMPLER, "cc", ["-lrt"]))
    except CtccError:
        return launch
    environment = dict(launch.env or os.environ)
    preload = f"{library} {environment.get('LD_PRELOAD', '')}".strip()
    return replace(launch, env=environment | {"LD_PRELOAD": preload, "CTCC_SAMPLES": output})
