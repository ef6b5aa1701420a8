"""Time and memory to import many records and train on them: `python -m benchmarks.training`.

The records are synthetic, for this measure of speed alone: the shipped ones with new digests, disturbed
features and timings, and trials of random knobs. They are kept in --work, so a second run only measures.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from ctcc.store.exchange import shipped_records, write_records
from ctcc.store.record import Machine, PairedSeconds, Record, content_id
from ctcc.toolchains.knobs import KNOBS

RECORDS_PER_FILE = 50_000


def synthetic_records(contributor: int) -> Iterator[Record]:
    """Endless, 20 to 40 for each experiment, all from one kind of machine."""
    chance = random.Random(contributor)
    campaigns: dict[str, list[Record]] = defaultdict(list)
    for record in shipped_records():
        if record.stage == "campaign" and record.speedup:
            campaigns[record.experiment.key()].append(record)
    while True:
        campaign = chance.choice(list(campaigns.values()))
        like, digest = campaign[0].experiment, content_id(chance.random())
        experiment = replace(
            like,
            program=digest,
            code=digest,
            features={name: value * chance.choice((1, 1, 2)) for name, value in like.features.items()},
            hardware=Machine(f"kind-{contributor}", like.hardware.properties | {"cores": contributor + 1.0}),
        )
        count = chance.randint(20, 40)
        trials = [each for each in campaign if chance.random() < 0.9][:count]
        while len(trials) < count:
            name, trial = chance.choice(list(KNOBS)), chance.choice(campaign)
            trials.append(replace(trial, knobs=trial.knobs | {name: chance.choice(KNOBS[name])}))
        for trial in trials:
            speedup = (trial.speedup or 1) * chance.lognormvariate(0, 0.02)
            seconds = [round(chance.lognormvariate(-3, 0.02), 7) for _ in range(8)]
            timings = PairedSeconds(
                tuple(round(each / speedup, 7) for each in seconds[:4]), tuple(seconds[4:])
            )
            yield replace(trial, experiment=experiment, speedup=speedup, timings=timings, stage="trial")


def measure(home: str, program: str, *arguments: str) -> tuple[float, float, str]:
    """Seconds, peak MiB and the output."""
    command, started = [str(Path(sys.executable).with_name(program)), *arguments], time.perf_counter()
    with subprocess.Popen(command, env=os.environ | {"CTCC_HOME": home}, stdout=subprocess.PIPE) as process:
        output = process.stdout.read().decode() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{program} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024, output


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=20, help=f"of {RECORDS_PER_FILE} records each")
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/ctcc-training-benchmark")
    parser.add_argument("--write-only", action="store_true", help="write the records, and measure nothing")
    options = parser.parse_args(arguments)
    options.work.mkdir(parents=True, exist_ok=True)
    files = [options.work / f"{number}.jsonl.gz" for number in range(options.files)]
    for number, file in enumerate(files):
        if not file.exists():
            write_records(file, islice(synthetic_records(number), RECORDS_PER_FILE))
    if options.write_only:
        return
    with tempfile.TemporaryDirectory(dir=options.work) as home:
        seconds, memory, output = measure(home, "ctcc", "data", "import", *map(str, files))
        size = Path(home, "store.sqlite").stat().st_size >> 20
        print(
            f"import: {seconds:.0f} s, {memory:.0f} MiB, a store of {size} MiB. {output}", end="", flush=True
        )
        seconds, memory, output = measure(home, "ctcc-train", "--json")
        print(f"train: {seconds:.0f} s, {memory:.0f} MiB")
        report = json.loads(output)
        print({name: report[name] for name in ("local_records", "local_programs", "set_aside", "refusal")})


if __name__ == "__main__":
    main()
