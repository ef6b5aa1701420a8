"""The model card: what a model was trained on, how it scored, and its limits."""

import hashlib
from collections.abc import Sequence
from typing import Any

from ctcc.learning.evaluation import METHODS, OUTER_FOLDS, Evaluation, Score
from ctcc.learning.examples import TrainingData
from ctcc.learning.installation import model_bytes
from ctcc.learning.model import Model
from ctcc.learning.validation import INNER_FOLDS, MIN_PROGRAMS
from ctcc.toolchains.knobs import suits_any_unit

CARD_FILE = "MODEL_CARD.md"

_SCORE_HEADINGS = ("Speed-up", "More than 5% slower")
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

Nested cross-validation, with all sizes and precisions of a program in one fold. In each of {outer} outer
folds, {inner} inner folds choose each method's design and feature subset, and the model's among the forests
and boosting. Selectors see only the training part of a fold. Speed-ups are geometric means over programs.

- Nearest neighbour is MILEPOST's method: the best entry of the most similar program.
- The best fixed entry has the highest mean on the training part.
- The best entry for each program, the ceiling, is chosen on half of the timing pairs and scored on the rest.
- All choose among the entries that suit any unit and CPU; for nvcc, among all.

{scores}

## Directives for single loops

A second forest picks an unroll factor or a vectorisation hint for an innermost loop, from the loop's own
features. It is scored on held-out programs, over the same flags without the directive. Searches try its
choice.

{loops}

## Limits

- {machines}
- A timing of the retired `target=wide`, which built a whole unit for AVX2, counts for `nests=on`. The shipped
  timings are such. So the figures compare ways of choosing, and are not the speed-ups of today's builds.
- On another architecture or vector width, or with much different caches, predictions move halfway to each
  entry's mean, and only the fixed entry may carry over half the usual risk. That rule was not measured.
- The figures hold for programs like those measured. Designs may differ by chance as much as the model's
  interval is wide.
"""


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
        fixed = model.fixed_choice(family, suits_any_unit) or {}
        knobs = " ".join(f"`{name}={value}`" for name, value in fixed.items()) or "none"
        design = exported["families"][family]["design"]
        families.append((compilers, design["method"], design["subset"], knobs, programs, len(examples)))
    keys = sorted({example.experiment.hardware.key for example in data.examples})
    machines = (
        f"Every measurement comes from one kind of machine (`{keys[0]}`), so the model has learnt nothing\n"
        "  about hardware, and these figures say nothing of other machines."
        if len(keys) == 1
        else f"The data comes from {len(keys)} kinds of machine. Only programs were held out, not machines."
    )
    headings = ("Compilers", "Design", "Subset", "When it abstains", "Programs", "Examples")
    return _CARD.format(
        digest=hashlib.sha256(model_bytes(exported)).hexdigest()[:16],
        sources=describe_sources(data),
        families=_table(headings, families, words=4),
        outer=OUTER_FOLDS,
        inner=INNER_FOLDS,
        scores=score_tables(evaluations),
        loops=_loop_scores(exported["loops"]),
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
    methods = [(METHODS[method], *_cells(score)) for method, score in found.scores.items()]
    designs = [
        (each.method, each.subset, each.features, each.chosen, *_cells(each.score)) for each in found.designs
    ]
    curve = [(point.programs, *_cells(point.score)) for point in found.learning_curve]
    return "\n\n".join(
        [
            f"### {family}",
            "\n".join(facts),
            _table(("Choice", *_SCORE_HEADINGS), methods, words=1),
            f"The model gives {low:.3f}–{high:.3f}× the best fixed entry (95% interval){closed}.\n"
            f"It abstained on {found.abstained:.0%}.",
            _table(("Design", "Subset", "Features", "Folds won", *_SCORE_HEADINGS), designs, words=2),
            "Learning curve, with the design that each fold chose:",
            _table(("Training programs", *_SCORE_HEADINGS), curve, words=0),
        ]
    )


def _loop_scores(models: dict[str, Any]) -> str:
    rows = [
        (
            family,
            score["loops"],
            score["directed"],
            "{:.3f}× ({:.3f}–{:.3f})".format(score["speedup"], *score["interval"]),
        )
        for family, model in models.items()
        for score in [model["held_out"]]
    ]
    headings = ("Compiler", "Loops", "Given a directive", "Speed-up (95% interval)")
    return _table(headings, rows, words=1) if rows else "Too few loops were measured."


def _cells(score: Score) -> tuple[str, str]:
    return f"{score.speedup:.3f}×", f"{score.slower:.0%}"


def _table(headings: Sequence[str], rows: Sequence[Sequence[object]], words: int) -> str:
    """Markdown that also reads in a terminal. The first `words` columns are flush left."""
    columns = []
    for index, column in enumerate(zip(headings, *rows, strict=True)):
        width, is_text = max(len(str(cell)) for cell in column), index < words
        heading, *cells = (f" {cell!s:{'<' if is_text else '>'}{width}} " for cell in column)
        columns.append([heading, "-" * (width + 1) + ("-" if is_text else ":"), *cells])
    return "\n".join(f"|{'|'.join(line)}|" for line in zip(*columns, strict=True))
