"""The knobs of a search over a project, and the settings to try first. Each build is dear."""

from collections import Counter

from ctcc import cache
from ctcc.driver.target import this_machine
from ctcc.program.analysis import merge_features
from ctcc.program.source import FEATURE_VERSION
from ctcc.searching.knob_space import HOT_CLONES, WITH_CLONES, SpaceBuilder
from ctcc.searching.records import Records, stored_compiler, stored_level, stored_machine
from ctcc.store import record
from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.toolchains.knobs import (
    FILE_KNOBS,
    KNOBS,
    NEST_KNOBS,
    SEARCHED_LEVELS,
    Settings,
    loop_knob,
    split_loop_knob,
)
from ctcc.toolchains.memory import memory_choices
from ctcc.toolchains.portfolio import SIZE_PORTFOLIO
from ctcc.toolchains.profile_tools import can_profile
from ctcc.toolchains.project_flags import lto_flags
from ctcc.toolchains.spelling import Speller
from ctcc.tuners.hot_loops import loop_choices
from ctcc.tuners.project.builds import ProjectBuilds
from ctcc.tuners.project.hot import where_compiled
from ctcc.tuning.space import Knob, Space

# The knobs for the whole build, and how likely each is to matter in a real program.
_WEIGHTS = {
    "pgo": 4.0,
    "nests": 4.0,
    "jam_lanes": 3.0,
    "lto": 2.5,
    "math": 2.5,
    "target": 2.0,
    "inline": 1.5,
    "level": 1.5,
    "unroll": 1.0,
    "if_conversion": 1.0,
    "vectorize": 0.8,
    "align": 0.8,
    "slp": 0.7,
    "redundancy": 0.7,
    "vector_width": 0.6,
    "schedule": 0.5,
    "vector_cost": 0.4,
    "alias": 0.3,
}
_COMPILER_WEIGHT = 4.0
_CLONES_WEIGHT = 2.0
# In whole builds. A profile takes another, and a run; objects that a knob leaves alone are not made again.
_COSTS = {"pgo": 2.0, "nests": 0.5, "jam_lanes": 0.5}
_ONE_FILE_COST = 0.5
_GUIDED = {"level": "3", "target": "full", "lto": "on", "pgo": "on"}
# The compilers take turns at each. Most can use the first one's profile.
_SEEDS: dict[str, tuple[Settings, ...]] = {
    "time": (
        _GUIDED,
        # Where a small loop happens to lie can change its speed by half.
        _GUIDED | {"level": "2", "align": "64"},
        {"level": "3", "lto": "on", "pgo": "on"},
        {"level": "3", "target": "full", "lto": "on"},
        _GUIDED | {"inline": "more"},
        {"level": "3", "target": "full", "pgo": "on"},
        {"level": "3", "unroll": "on"},
    ),
    "size": SIZE_PORTFOLIO,
}


def build_space(builds: ProjectBuilds) -> Space:
    offered, offers = _on_offer(builds), SpaceBuilder()
    for compiler in builds.compilers.values():
        speller = Speller(compiler, builds.hardware)
        working = [(name, value) for name, value in offered if _works(speller, name, value)]
        for name, value in working:
            offers.add(compiler.name, name, value, _WEIGHTS[name], _COSTS.get(name, 1.0))
        for choice in _hot_choices(builds, compiler.name, working):
            offers.add(compiler.name, *choice, _ONE_FILE_COST)
        if builds.hot_functions:
            offers.add(compiler.name, HOT_CLONES, WITH_CLONES[HOT_CLONES], _CLONES_WEIGHT)
        if builds.project.rules.objective == "time":
            offers.add_memory(compiler.name, memory_choices(compiler))
    return offers.space(Knob("compiler", tuple(builds.compilers), _COMPILER_WEIGHT, required=builds.own.name))


def seeds(builds: ProjectBuilds, memory: list[Settings]) -> list[Settings]:
    rules = builds.project.rules
    entries = _SEEDS[rules.objective]
    nests = plain_settings(builds)
    if rules.tolerance is not None:
        entries = (entries[0], entries[0] | {"math": "fast"}, *entries[1:])
    fresh = [entry | nests | {"compiler": name} for entry in entries for name in builds.compilers]
    if nests:
        fresh.insert(2 * len(builds.compilers), builds.baseline | nests | {"jam_lanes": "8"})
    if builds.hot_functions:
        fresh = _with_clones(builds, fresh)
    # It needs only a link, so the strategy moves it to the front.
    return fresh + [builds.baseline | nests | each for each in memory[:1]]


def without_reached_nests(builds: ProjectBuilds, usual: list[Settings]) -> list[Settings]:
    """A file with rewritten nests gets no LTO, and with gcc no profile. These give both to all that run."""
    instead = {"nests": "unreached"} if builds.hot and builds.has_nests else {}
    return [
        each | instead if "lto" in each or "pgo" in each else each
        for each in usual
        if "jam_lanes" not in each
    ]


def _with_clones(builds: ProjectBuilds, fresh: list[Settings]) -> list[Settings]:
    """clang's first seed gets them. With gcc they cost their files' profiles, so they are a seed apart."""
    first, apart = fresh[: len(builds.compilers)], []
    for index, settings in enumerate(first):
        if builds.compilers[settings["compiler"]].dialect.profiles_edited_sources:
            first[index] = settings | WITH_CLONES
        else:
            apart.append(settings | WITH_CLONES)
    return [*first, *apart, *fresh[len(first) :]]


def plain_settings(builds: ProjectBuilds) -> Settings:
    """What a compile gets with no lock."""
    return {"nests": "on"} if builds.project.rules.objective == "time" and builds.has_nests else {}


def may_use_full_target(builds: ProjectBuilds) -> bool:
    """It changes macros and layouts, so every object has to get it."""
    return not builds.preferences.has_exclusions and all(each.facts for each in builds.compiles)


def _on_offer(builds: ProjectBuilds) -> list[tuple[str, str]]:
    """Each knob and value that the build's commands and the user's options leave open."""
    rules = builds.project.rules
    yours = [parse_gnu(each.arguments).user_knobs for each in builds.compiles if each.facts]
    closed = set.intersection(*yours)
    must_be_exact = rules.tolerance is None or builds.preferences.exact_math
    if must_be_exact or any("contraction" in knobs for knobs in yours):
        closed.add("math")
    if not builds.has_nests:
        closed |= NEST_KNOBS
    return [
        (name, value)
        for name in _WEIGHTS
        for value in KNOBS[name]
        if name not in closed and (name != "level" or value in SEARCHED_LEVELS[rules.objective])
        if (value != "full" or may_use_full_target(builds)) and (value != "unreached" or builds.hot)
    ]


def _works(speller: Speller, name: str, value: str) -> bool:
    if name == "pgo":
        return can_profile(speller.compiler)
    return (lto_flags(speller) if name == "lto" else speller.spell(name, {name: value})) is not None


def _hot_choices(
    builds: ProjectBuilds, compiler: str, working: list[tuple[str, str]]
) -> list[tuple[str, str, float]]:
    """Each knob of a hot file or of one of its loops, with a value and its weight."""
    choices = []
    for unit, hot in enumerate(builds.hot):
        if len(hot.compile.sources) == 1 and len(builds.compiles) > 1:
            choices += [
                (f"file.{unit}.{name}", value, _WEIGHTS[name] * hot.share)
                for name, value in working
                if name in FILE_KNOBS
            ]
        with where_compiled(hot, builds):
            of_loops = loop_choices(hot.jobs[compiler], hot.loops) if compiler in hot.jobs else []
        for name, value, weight in of_loops:
            if loop := split_loop_knob(name):
                choices.append((loop_knob(unit, *loop[1:]), value, weight * hot.share))
    return choices


def project_records(builds: ProjectBuilds) -> Records:
    project, rules, hardware = builds.project, builds.project.rules, this_machine()
    facts = [each.facts for each in builds.compiles if each.facts]
    levels = Counter(parse_gnu(each.arguments).level for each in builds.compiles)
    features = [hot.features for hot in builds.hot if hot.features]
    experiment = record.Experiment(
        program=cache.digest(sorted({source for each in builds.compiles for source in each.sources})),
        # Knobs name a hot file by its rank.
        code=cache.digest(sorted(each["code"] for each in facts), [hot.path for hot in builds.hot]),
        workload=cache.digest(project.configure, project.build, project.runs, project.outputs, rules.judging),
        feature_version=FEATURE_VERSION,
        features=merge_features(features) if features else {},
        hardware=stored_machine(hardware),
        user=record.UserSettings(
            stored_level(levels.most_common(1)[0][0] or "0"),
            cache.digest(builds.hardware and builds.hardware.key()),
        ),
        objective=rules.objective,
        baseline=stored_compiler(builds.own),
    )
    return Records(experiment, builds.compilers)
