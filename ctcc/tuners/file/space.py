"""The knobs of a search over one program's sources, and the settings to try first."""

from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path

from ctcc.driver.job import Job
from ctcc.learning.model import Model
from ctcc.searching.installed import major_version
from ctcc.searching.knob_space import HOT_CLONES, WITH_CLONES, SpaceBuilder
from ctcc.searching.machine_code import may_read_math_errors
from ctcc.toolchains.knobs import KNOBS, NEST_KNOBS, SEARCHED_LEVELS, Settings
from ctcc.toolchains.memory import memory_choices
from ctcc.toolchains.portfolio import SIZE_PORTFOLIO
from ctcc.toolchains.profile_tools import can_profile
from ctcc.tuners.file.builds import FileBuilds
from ctcc.tuners.file.request import Sources
from ctcc.tuners.hot_loops import HotLoop, loop_choices
from ctcc.tuning.space import Knob, Space
from ctcc.tuning.subject import Rules

# How likely a knob is to matter. The search revises these as it measures.
_WEIGHTS = {
    "compiler": 5.0,
    "nests": 5.0,
    "math": 5.0,
    "target": 3.0,
    "pgo": 2.5,
    HOT_CLONES: 2.5,
    "level": 1.5,
    "vector_width": 1.5,
    "unroll": 1.5,
    "lto": 1.2,
    "vectorize": 1.0,
    "interleave": 1.0,
    "inline": 0.8,
    "if_conversion": 0.8,
    "unroll_jam": 0.7,
}
_SELDOM = 0.35
# In builds. A profile takes another, and a run.
_COSTS = {"pgo": 2.0}
_OLDER_RELEASE_AT = 5


def build_space(builds: FileBuilds, rules: Rules, hot: list[HotLoop], workers: int) -> Space:
    sources, offered, offers = builds.sources, _on_offer(builds, rules), SpaceBuilder()
    pairs = [(job, name, value) for job in sources.jobs.values() for name, value in offered]
    with ThreadPoolExecutor(workers) as pool:
        for (job, name, value), works in zip(pairs, pool.map(lambda pair: _works(*pair), pairs), strict=True):
            if works:
                offers.add(job.compiler.name, name, value, _WEIGHTS.get(name, _SELDOM), _COSTS.get(name, 1.0))
    # Asking about the link takes a build, and every compiler's link has the same inputs.
    takes_memory = rules.objective == "time" and memory_choices(sources.own.compiler, sources.invocation)
    for job in sources.jobs.values():
        for choice in loop_choices(job, hot):
            offers.add(job.compiler.name, *choice)
        if builds.hot_functions:
            offers.add(job.compiler.name, HOT_CLONES, WITH_CLONES[HOT_CLONES], _WEIGHTS[HOT_CLONES])
        if takes_memory:
            offers.add_memory(job.compiler.name, memory_choices(job.compiler))
    compiler = Knob("compiler", tuple(sources.jobs), _WEIGHTS["compiler"], required=sources.own.compiler.name)
    return offers.space(compiler, sources.invocation.user_knobs)


def newest_of_each_family(sources: Sources) -> list[Job]:
    by_age = sorted(sources.jobs.values(), key=lambda job: major_version(job.compiler))
    return list({job.compiler.family: job for job in by_age}.values())


def seeds(sources: Sources, rules: Rules, model: Model) -> list[Settings]:
    """A plain compile's build, then the portfolio as the model ranks it, the compilers taking turns."""
    newest = newest_of_each_family(sources)
    rankings = {name: _ranking(job, rules, model) for name, job in sources.jobs.items()}
    leading = sorted((rankings[job.compiler.name] for job in newest), key=lambda ranking: -ranking[0][1])
    ordered = [entry[0] for turn in zip_longest(*leading) for entry in turn if entry]
    for name, ranking in rankings.items():
        if ranking not in leading:
            # The user's own comes early, since later compiles can use only its winner.
            ordered.insert(
                len(leading) if name == sources.own.compiler.name else _OLDER_RELEASE_AT, ranking[0][0]
            )
    if _may_change_values(sources, rules):
        ordered = [*(settings | {"math": "fast"} for settings in ordered[:4]), *ordered]
    if rules.objective == "size":
        return ordered
    # Without its nests, a seed would start behind a plain compile.
    return [settings | {"nests": "on"} for settings in (sources.baseline, *ordered)]


def with_memory_and_clones(first: list[Settings], space: Space, memory: list[Settings]) -> list[Settings]:
    """The first of `first` is a plain compile's build, and the next two lead their compilers."""
    clones = [settings | WITH_CLONES for settings in first[1:3]] if HOT_CLONES in space.knobs else []
    # The last needs only a link, so the strategy moves it to the front.
    return [*first[:3], *clones, *first[3:], *(first[0] | each for each in memory[:1])]


def _ranking(job: Job, rules: Rules, model: Model) -> list[tuple[Settings, float]]:
    if rules.objective == "size":
        ranked = [(settings, 1.0) for settings in SIZE_PORTFOLIO]
    else:
        ranked = model.rank(job.compiler.family, job.features() or {}, job.machine.properties())
    return [(settings | {"compiler": job.compiler.name}, gain) for settings, gain in ranked]


def _may_change_values(sources: Sources, rules: Rules) -> bool:
    return rules.tolerance is not None and "contraction" not in sources.invocation.user_knobs


def _on_offer(builds: FileBuilds, rules: Rules) -> list[tuple[str, str]]:
    """Each knob and value that the user's command and options leave open."""
    sources, invocation = builds.sources, builds.sources.invocation
    closed = invocation.user_knobs | (set() if _may_change_values(sources, rules) else {"math"})
    stems = {Path(source.path).stem for source in invocation.sources}
    if len(stems) < len(invocation.sources):  # Their profiles would have one name.
        closed = closed | {"pgo"}
    if not sources.own.is_whole_program or may_read_math_errors(builds.artefact(sources.baseline).program):
        closed = closed | {"math_errors"}
    levels = set(SEARCHED_LEVELS[rules.objective]) - {invocation.level or "2"}
    return [
        (name, value)
        for name, values in KNOBS.items()
        for value in values
        if name not in closed and (name != "level" or value in levels) and value != "unreached"
        # A library's target must suit the programs that load it.
        if sources.own.is_whole_program or value != "full"
    ]


def _works(job: Job, name: str, value: str) -> bool:
    if name == "pgo":
        return can_profile(job.compiler)
    if name in NEST_KNOBS:
        return bool(job.edits({name: value}))
    return job.speller.spell(name, {name: value}) is not None
