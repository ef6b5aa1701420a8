"""The directives that the model predicts for a command's heaviest innermost loops."""

from ctcc.driver.job import Job
from ctcc.learning.loop_model import LoopModel
from ctcc.toolchains.knobs import Settings, loop_knob

# Of a unit's weight. The model was measured on loops that take most of a program's time.
_LEAST_SHARE = 0.25


def predicted_loops(job: Job, model: LoopModel) -> Settings:
    knobs: Settings = {}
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
