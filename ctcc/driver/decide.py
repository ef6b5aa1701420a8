"""Finds a command's plan in the cache, and makes it only when that fails."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.driver import ccache
from ctcc.driver.plan import SETTING_VARIABLES, Plan
from ctcc.driver.target import boot_id
from ctcc.driver.watched import outcome, still_holds
from ctcc.toolchains.compiler import steering

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.command import Command
    from ctcc.toolchains.invocation import Invocation


def decide(command: Command, invocation: Invocation, may_defer: bool) -> Plan:
    """With `may_defer`, the plan may leave a check to the compile."""
    key = (
        "plan with its checks",
        (command.compiler, os.getcwd(), invocation.options, invocation.front_end),
        (steering(), [os.environ.get(name) for name in SETTING_VARIABLES]),
        (boot_id(), os.geteuid(), ccache.is_the_caller()),
    )
    plan = Plan("", "")
    known = cache.recall(key)
    if known and (may_defer or not known["compares_numbers"]) and all(map(still_holds, known["searches"])):
        vars(plan).update(known)
        return plan
    from ctcc.driver.planner import Planner
    from ctcc.driver.preferences import note_preferences

    planner = Planner(command, invocation, may_defer)
    plan, watched = planner.plan(), planner.watched
    note_preferences(plan, invocation)
    if watched.is_sound and plan.has_read_no_source:
        # The launcher's record serves the next file too.
        cache.evidence.add(watched.stamps)
    elif watched.is_sound:
        plan.basis = cache.digest(key, watched.stamps, list(map(outcome, watched.searches)))
        plan.searches = watched.searches
        cache.remember(key, vars(plan), watched.stamps)
    else:
        cache.evidence.is_complete = False
    return plan
