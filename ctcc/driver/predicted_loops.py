"""The directives that the model predicts for a command's heaviest innermost loops."""

from __future__ import annotations

from ctcc.toolchains.knobs import loop_knob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.job import Job
    from ctcc.learning.loop_model import LoopModel
    from ctcc.toolchains.knobs import Settings

# Of a unit's weight. The model was measured on loops that take most of a program's time.
_LEAST_SHARE = 0.25


def predicted_loops(job: Job, model: LoopModel, settings: Settings) -> Settings:
    """The loop knobs to add to `settings`."""
    knobs: Settings = {}
    if "jam_lanes" in settings:  # This replaces the loops that it describes.
        return knobs
    for unit in range(len(job.units)):
        innermost = {index: loop for index, loop in enumerate(job.loops(unit)) if loop.innermost}
        total = sum(loop.weight for loop in innermost.values())
        for index, loop in innermost.items():
            is_open = loop.accepts_directive and loop.weight >= _LEAST_SHARE * total
            if is_open and (choice := model.choose(loop.features)):
                kind, value = choice
                yours = job.invocation.user_knobs & {kind, "unroll" if kind == "unroll" else "vectorize"}
                knobs |= {} if yours else {loop_knob(unit, index, kind): value}
    return knobs
