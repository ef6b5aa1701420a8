"""For each compiler family, the candidate that does best on held-out programs, fitted to them all."""

from typing import Any

from ctcc.learning import candidates
from ctcc.learning.examples import Example, TrainingData
from ctcc.learning.exporting import export_family, export_model
from ctcc.learning.loop_training import train_loops
from ctcc.learning.table import tabulate
from ctcc.learning.validation import MIN_PROGRAMS, best_candidate, held_out_choices, sample


def train(data: TrainingData) -> dict[str, Any]:
    """The model as plain data. The same examples give the same model."""
    families = {name: _train_family(each) for name, each in data.by_family().items()}
    return export_model(data.counts, families) | {"loops": train_loops(data.loops)}


def _train_family(examples: list[Example]) -> dict[str, Any]:
    exportable = [each for each in candidates.CANDIDATES if each.is_exportable]
    table, some = tabulate(examples), sample(examples)
    if some.program_count < MIN_PROGRAMS:
        return export_family(table, exportable[0])
    choices = held_out_choices(some, exportable)
    best = best_candidate(some, choices)
    # The gate compares the next model with these choices, as this one will have seen the programs.
    entries = {place: entry for entry, place in enumerate(table.places)}
    held_out = {
        example.identity: entries.get(place, -1)
        for example, place in zip(some.examples, choices[best].tolist(), strict=True)
    }
    return export_family(table, best) | {"held_out": held_out}
