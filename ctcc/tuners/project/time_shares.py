"""Where the workloads' CPU time goes: to what the build links, to other files, or to the kernel."""

import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ctcc.errors import CtccError
from ctcc.searching.native_library import native_library
from ctcc.tuning.processes import Launch
from ctcc.tuning.subject import Workshop

_SAMPLER = Path(__file__).with_name("sampler.c")
_SECONDS_A_SAMPLE = 0.004
_FEWEST_SAMPLES = 20
_LEAST_SHARE = 0.05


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
