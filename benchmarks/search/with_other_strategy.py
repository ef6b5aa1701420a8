"""`ctcc --explore --json` with random search or TPE proposing the candidates, and all else the same.

Arguments: TRIALS SEED random|tpe ctcc|ctcc++ COMPILER-ARGUMENTS...
"""

import json
import sys
from unittest import mock

from benchmarks.search.uniform import RandomStrategy
from ctcc.cli.output import INTERRUPTED_STATUS
from ctcc.report.progress import Progress
from ctcc.tuners.file.explore import explore
from ctcc.tuners.file.request import Workloads, read_sources
from ctcc.tuning.plan import Budget
from ctcc.tuning.space import Space
from ctcc.tuning.strategies.strategy import Strategy


def main() -> None:
    trials, seed, name, called_as, *arguments = sys.argv[1:]

    def strategy(space: Space, *_seeds_and_history: object) -> Strategy:
        if name == "random":
            return RandomStrategy(space, int(seed))
        # Here, so that random search is not charged for importing Optuna.
        from benchmarks.search.tpe import TpeStrategy

        return TpeStrategy(space, int(seed))

    sources = read_sources(called_as, arguments)
    with mock.patch("ctcc.searching.recording.StagedStrategy", strategy):
        summary = explore(sources, Workloads(), Budget(int(trials)), Progress(int(trials)))
    print(json.dumps(summary))
    sys.exit(INTERRUPTED_STATUS if summary["interrupted"] else 0)


if __name__ == "__main__":
    main()
