"""The nest model's campaign and scores: `python -m benchmarks.schedules PART`.

campaign  times up to 32 schedules of each nest to train on, and writes the records; it resumes
score     compares the shipped model with the best of 100 schedules and with its rivals, on unseen nests
search    compares guided searches with random ones, on unseen nests
"""

import argparse
from collections import Counter
from pathlib import Path

from benchmarks.schedules.corpus import sources
from benchmarks.schedules.measuring import build_all, time_all
from benchmarks.schedules.scoring import score_all
from benchmarks.schedules.searching import compare_searches
from ctcc import cache
from ctcc.learning.nest_model import model_paths
from ctcc.locations import cache_folder
from ctcc.store.exchange import write_records

_SCHEDULES = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("campaign", "score", "search"))
    parser.add_argument("--work", type=lambda x: Path(x).resolve(), default=f"{cache_folder()}-real-programs")
    parser.add_argument("--output", type=Path, default=Path("nest-measurements.jsonl.gz"))
    parser.add_argument("--generated", type=int, default=14, help="rounds of 76 generated nests")
    parser.add_argument("--nests", type=int, default=8, help="score: from each file; search: in all")
    parser.add_argument("--cluster", metavar="ADDRESS|FILE.toml", help="run the campaign on Dask")
    options = parser.parse_args()
    folder = options.work / "schedules"
    if options.part == "score":
        model = cache.digest(Path(model_paths(frozen=True)[0]).read_bytes())[:8]
        score_all(sources(options.work, held_out=True), folder / f"score-{model}", options.nests)
    elif options.part == "search":
        compare_searches(sources(options.work, held_out=True), options.nests)
    else:
        _campaign(options, folder / "training")


def _campaign(options: argparse.Namespace, folder: Path) -> None:
    files = sources(options.work, held_out=False, generated_rounds=options.generated)
    if options.cluster:
        from benchmarks.schedules.on_cluster import measure_on_cluster

        records = measure_on_cluster(options.cluster, files, folder, _SCHEDULES)
    else:
        build_all(files, folder, _SCHEDULES)
        timed = time_all(folder)
        records = [record for each in timed for record in each.records]
        print(f"{sum(len(each.wrong) for each in timed)} schedules gave other results.")
        print("Not timed:", dict(Counter(each.refusal for each in timed if each.refusal)))
    print(f"{write_records(options.output, records)} records are in {options.output}.")


if __name__ == "__main__":
    main()
