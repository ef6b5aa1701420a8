"""What the records of a project's search have in common."""

from collections import Counter

from ctcc import cache
from ctcc.driver.target import this_machine
from ctcc.program.analysis import merge_features
from ctcc.program.source import FEATURE_VERSION
from ctcc.searching.records import Records, stored_compiler, stored_level
from ctcc.store import record
from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.tuners.project.builds import ProjectBuilds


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
        hardware=record.Machine(hardware.key(), hardware.properties()),
        user=record.UserSettings(
            stored_level(levels.most_common(1)[0][0] or "0"),
            cache.digest(builds.hardware and builds.hardware.key()),
        ),
        objective=rules.objective,
        baseline=stored_compiler(builds.own),
    )
    return Records(experiment, builds.compilers)
