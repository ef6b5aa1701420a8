"""The models' cards: what each was trained on, how it scored, and its limits."""

import hashlib
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from ctcc.learning import nest_evaluation
from ctcc.learning.cross_validation import Score
from ctcc.learning.evaluation import Evaluation
from ctcc.learning.examples import TrainingData
from ctcc.learning.installation import model_bytes
from ctcc.learning.model import Model
from ctcc.learning.mpi_model import LibraryModel, MpiModel, Rule
from ctcc.learning.nest_evaluation import NestEvaluation
from ctcc.learning.nest_model import RISK_LIMIT
from ctcc.learning.nest_training import CHOSEN
from ctcc.learning.training import FOLDS, MIN_PROGRAMS
from ctcc.report.tables import text_table
from ctcc.report.terminal import describe_settings

CARD_FILES = {"flags": "MODEL_CARD.md", "mpi": "mpi-card.md", "nests": "nest-card.md"}

_METHODS = {
    "model": "model",
    "nearest_neighbour": "nearest neighbour",
    "fixed": "best fixed entry",
    "best": "best entry for each program",
}
_CARD = """\
# Model card

Written by `ctcc-train` with the `model.json` beside it (SHA-256 `{digest}…`); do not edit. For each compiler
family, trees predict what each portfolio entry gains over that compiler's own `-O2`, and its chance of being
over 5% slower, from the program's features and the hardware's properties. A search tries the entries in that
order. Plain compiles do not use the model.

## Training data

{sources}

{families}

An example is one version of a program, with one workload, machine and compiler.

## On programs it never saw

Cross-validation in {folds} folds, with all sizes and precisions of a program in one fold. Speed-ups are
geometric means over programs. The forest's shape and its five features were picked on these programs, which
flatters it.

- Nearest neighbour is MILEPOST's method: the best entry of the most similar program.
- The best fixed entry has the highest mean on the training part.
- The best entry for each program, the ceiling, is chosen on half of the timing pairs and scored on the rest.
- All choose among the entries that suit any unit and CPU; for nvcc, among all.

{scores}

## Limits

- {machines}
- A timing of the retired `target=wide`, which built a whole unit for AVX2, counts for `nests=on`. The shipped
  timings are such. So the figures compare ways of choosing, and are not the speed-ups of today's builds.
- On another architecture or vector width, or with much different caches, predictions move halfway to each
  entry's mean, and only the fixed entry may carry over half the usual risk. That rule was not measured.
- The figures hold for programs like those measured.
"""

_NEST_CARD = """\
# The model of loop nests

Written by `ctcc-train` with the `nest-model.json` beside it; do not edit. Boosted trees rank a nest's
schedules at each size, and predict the best one's gain over the user's loop and its chance of losing or of
gaining under 3%. With a chance above {risk:.0%}, the user's loop runs at that size.

## Training data

{sources}

Each schedule was timed alone, on made-up data, and gave the same results as the user's loop.

## On programs it never saw

Cross-validation in {folds} folds, with all nests of a program in one fold. Each nest and size counts once.
Only the schedules in the records can be chosen, and each size chooses for itself. The best measured one has
the luck of its timing. The model's design was chosen on these figures, which flatters it.

{scores}

## Features

The subset selectors choose them: {chosen}.

{features}

## Limits

- Kinds of machine that it has seen: {machines}. A portable build is predicted for the one with the most
  records, or for your own once you have trained it there.
- It takes each loop whose length the source does not fix to be about as long as the others.
- It has not seen real data, on which branches and indices may be more or less regular.
"""
_NEST_SOURCES = (
    "{nests:,} nests of {programs} programs and families, with {schedules:,} schedules and {timings:,} "
    "timings. {local_records} records are local."
)


def describe_sources(data: TrainingData) -> str:
    counts = data.counts
    return "\n".join(
        [
            f"Shipped: {counts['shipped_records']} records of {counts['shipped_programs']} programs. "
            f"Local and imported: {counts['local_records']} records of {counts['local_programs']} programs.",
            *(
                f"Set aside: {count} examples from the machine {key}, most of whose timings look absurd "
                "or random beside the shipped ones."
                for key, count in data.set_aside.items()
            ),
        ]
    )


def score_tables(evaluations: dict[str, Evaluation]) -> str:
    return (
        "\n\n".join(_family_scores(*item) for item in evaluations.items())
        or f"Not evaluated: that takes --evaluate, and {MIN_PROGRAMS} well-measured programs."
    )


def model_card(data: TrainingData, exported: dict[str, Any], evaluations: dict[str, Evaluation]) -> str:
    model, families = Model(exported), []
    for family, examples in data.by_family().items():
        compilers = ", ".join(sorted({example.compiler for example in examples}))
        programs = len({example.experiment.program for example in examples})
        knobs = " ".join(f"`{name}={value}`" for name, value in model.fixed_choice(family).items())
        families.append((compilers, knobs, programs, len(examples)))
    keys = sorted({example.experiment.hardware.key for example in data.examples})
    machines = (
        f"Every measurement comes from one kind of machine (`{keys[0]}`), so the model has learnt nothing\n"
        "  about hardware, and these figures say nothing of other machines."
        if len(keys) == 1
        else f"The data comes from {len(keys)} kinds of machine. Only programs were held out, not machines."
    )
    return _CARD.format(
        digest=hashlib.sha256(model_bytes(exported)).hexdigest()[:16],
        sources=describe_sources(data),
        families=text_table(("Compilers", "When it abstains", "Programs", "Examples"), families, 2, True),
        folds=FOLDS,
        scores=score_tables(evaluations),
        machines=machines,
    )


def _family_scores(family: str, found: Evaluation) -> str:
    facts = [f"{found.programs} programs, {found.examples} examples."]
    if found.left_out:
        facts.append(f"{found.left_out} more are left out, as a chosen entry was not measured.")
    if found.not_sampled:
        facts.append(f"These are a sample: {found.not_sampled} more are used in training only.")
    if found.noise:
        facts.append(
            f"Noise: the two halves of a timing differ by {found.noise[0]:.1%} at the median, "
            f"and by over {found.noise[1]:.1%} one time in ten."
        )
    low, high = found.over_fixed
    closed = f", and closes {max(found.closed, 0):.0%} of the distance to the ceiling" if found.closed else ""
    methods = ([_METHODS[method], score] for method, score in found.scores.items())
    return "\n\n".join(
        [
            f"### {family}",
            "\n".join(facts),
            _score_table(["Choice"], methods, "5%"),
            f"The model gives {low:.3f}–{high:.3f}× the best fixed entry (95% interval){closed}.\n"
            f"It abstained on {found.abstained:.0%}.",
            "Learning curve:",
            _score_table(["Training programs"], found.learning_curve.items(), "5%"),
        ]
    )


def _score_table(labels: list[str], rows: Iterable[Sequence[Any]], limit: str) -> str:
    """Each row is its labels, and then a Score."""
    cells = [
        (*row, f"{each.speedup:.3f}×", f"{each.worst:.2f}×", f"{each.slower:.1%}") for *row, each in rows
    ]
    return text_table([*labels, "Speed-up", "Worst", f"Over {limit} slower"], cells, len(labels), True)


def describe_library(name: str, model: LibraryModel) -> str:
    return (
        f"{name}: {model.runs} runs of {model.programs} programs, on at most {model.most_ranks} ranks and "
        f"{model.most_nodes} node{'s' * (model.most_nodes > 1)}"
    )


def mpi_score_table(scores: dict[str, dict[str, Score]]) -> str:
    rows = ((library, *item) for library, methods in scores.items() for item in methods.items())
    return _score_table(["Library", "Method"], rows, "3%")


def mpi_card(model: MpiModel, scores: dict[str, dict[str, Score]]) -> str:
    parts = [
        "# The MPI model",
        "`ctcc-train --output` writes this page. [MPI](../docs/mpi.md) describes the method.",
    ]
    if scores:
        parts += ["Each program left out in turn, over the library's defaults:", mpi_score_table(scores)]
    for name, library in model.libraries.items():
        parts += [
            f"## {name}",
            f"{describe_library(name, library)}. Of {len(library.attributes)} varying attributes, each in "
            f"at most {library.bins} bins, the reduct keeps {', '.join(library.reduct) or 'none'} "
            f"(dependency {library.dependency:g}). The core is {', '.join(library.core) or 'empty'}.",
            text_table(
                ("Rule", "Settings", "Runs", "Speed-up", "Worst"), map(_cells, library.rules), 2, True
            ),
        ]
    return "\n\n".join(parts) + "\n"


def _cells(rule: Rule) -> Sequence[object]:
    if not (best := rule.best(bool)):
        return rule.text, "the defaults", rule.runs
    return (
        rule.text,
        describe_settings(best.settings),
        rule.runs,
        f"{best.speedup:.2f}×",
        f"{best.worst:.2f}×",
    )


def describe_nest_sources(exported: dict[str, Any]) -> str:
    return _NEST_SOURCES.format(**exported["trained_on"])


def nest_score_tables(scores: NestEvaluation, markdown: bool = False) -> str:
    best = scores.methods["best measured"].speedup
    methods = [
        (name, f"{each.speedup:.3f}", f"{each.speedup / best:.3f}", f"{each.slower:.1%}")
        for name, each in scores.methods.items()
    ]
    selectors = [(name, count, f"{each.speedup:.3f}") for name, (count, each) in scores.selectors.items()]
    return "\n\n".join(
        [
            text_table(
                ("Chosen by", "Over the user's loop", "Of the best", "Over 5% slower"),
                methods,
                markdown=markdown,
            ),
            text_table(
                ("Features from", "How many", "The first-ranked, over the user's loop"),
                selectors,
                markdown=markdown,
            ),
        ]
    )


def nest_card(exported: dict[str, Any], scores: NestEvaluation | None) -> str:
    return _NEST_CARD.format(
        risk=RISK_LIMIT,
        sources=describe_nest_sources(exported),
        folds=nest_evaluation.FOLDS,
        scores=nest_score_tables(scores, markdown=True) if scores else "Not measured. `--evaluate` does it.",
        chosen=CHOSEN,
        features=textwrap.fill(", ".join(f"`{each}`" for each in exported["features"]), 120),
        machines=exported["trained_on"]["machines"],
    )
