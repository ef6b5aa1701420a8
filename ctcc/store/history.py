"""How other programs reacted to knobs, for a search to borrow from."""

from collections.abc import Iterator
from itertools import islice, zip_longest

from ctcc.store.database import Store
from ctcc.store.exchange import shipped_records
from ctcc.store.record import CompilerVersion, Experiment
from ctcc.store.series import Series, gather
from ctcc.toolchains.knobs import Settings
from ctcc.toolchains.retired import retired_in

Reactions = list[tuple[Settings, float]]

MAX_REACTIONS = 200


def history(store: Store, experiment: Experiment, limit: int = 200) -> Iterator[Reactions]:
    """At most `limit` lists of (knobs, speed-up), best first, each from one experiment on another program.

    They read as if measured against this experiment's baseline: only another compiler is named by a knob.
    """
    local = gather(store.records_of_others(experiment.program, experiment.objective, limit))
    shipped = gather(
        record
        for record in shipped_records()
        if record.experiment.program != experiment.program
        and record.experiment.objective == experiment.objective
    )
    local.sort(key=lambda series: -series.measured_at)
    in_turn = (series for pair in zip_longest(local, shipped) for series in pair if series)
    yield from islice(filter(None, (_reactions(series, experiment.baseline) for series in in_turn)), limit)


def _reactions(series: Series, baseline: CompilerVersion) -> Reactions:
    """Empty if no plain build of the baseline's family was measured to compare with."""
    compilers = [baseline.knob, series.experiment.baseline.knob, *sorted(series.results)]
    for ours in compilers:
        if ours.startswith(baseline.family) and (plain := series.speedup(ours, {})):
            reactions = [
                (dict(sorted(knobs)) | ({} if compiler == ours else {"compiler": compiler}), speedup / plain)
                for compiler, results in series.results.items()
                for knobs, result in results.items()
                if (speedup := result.speedup) and (compiler == ours or compiler != baseline.knob)
                # These name a loop or a file of that program.
                if not any("." in name for name, _ in knobs) and not retired_in(dict(knobs))
            ]
            return sorted(reactions, key=lambda reaction: -reaction[1])[:MAX_REACTIONS]
    return []
