"""Locks with given settings, as if a search had confirmed them."""

import json
import marshal
import os

from ctcc.driver.lock import Lock, LockedBuild
from ctcc.driver.lock_file import profile_name, write_lock
from ctcc.driver.lock_trial import COUNTS, FACTS, LOG, OBJECTS, Purpose
from ctcc.driver.plan import PURPOSE_VARIABLE, TRIAL_VARIABLE
from ctcc.toolchains.compiler import identify
from tests.sandbox import CTCC


def lock_project(box, build, settings, compiler="gcc", files=None, programs=None, train=None):
    """`build` is shell text, which runs as a trial first. With `pgo`, `train` is the workload."""
    found = identify([compiler])
    locked = LockedBuild(found.version, {"pgo": "on"} if train else {})
    lock, trial = Lock(found.family, {found.family: locked}, "any", "portable"), box.root / "trial"
    for name in (FACTS, LOG, OBJECTS):
        (trial / name).mkdir(parents=True, exist_ok=True)
    write_lock(box.folder, lock, {})
    before = set(box.folder.rglob("*"))
    purpose = Purpose.PROFILE if train else Purpose.MEASURE
    box.check(["sh", "-ec", build], {TRIAL_VARIABLE: str(trial), PURPOSE_VARIABLE: purpose})
    profiles = {}
    if train:
        box.check(train)
        counts = trial / COUNTS
        profile = {str(path.relative_to(counts)): path.read_bytes() for path in counts.rglob("*.gcda")}
        locked.profile = profile_name(found.family, profile)
        profiles[locked.profile] = profile
    for path in sorted(set(box.folder.rglob("*")) - before, reverse=True):
        (os.rmdir if path.is_dir() else os.unlink)(path)
    for entry in (marshal.loads(path.read_bytes()) for path in (trial / LOG).iterdir()):
        for source in entry["sources"] if entry.get("facts") else ():
            locked.checked.setdefault(source, []).append(entry["facts"]["code"])
    locked.settings, locked.files, locked.programs = settings, files or {}, programs
    write_lock(box.folder, lock, profiles)


def build_quietly(box, build, env=None):
    assert box.check(["sh", "-ec", build], env).stderr == b""


def plan(box, command, env=None):
    return json.loads(box.check([CTCC, "--explain", "--json", *command.split()], env).stdout)
