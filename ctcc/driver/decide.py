"""Finds a command's plan in the cache, and makes it only when that fails."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.driver.plan import Plan
from ctcc.driver.target import boot_id
from ctcc.toolchains.compiler import steering

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.command import Command
    from ctcc.toolchains.invocation import Invocation

_SETTING_VARIABLES = ("CTCC_TARGET", "CTCC_FROZEN", "CTCC_MATH", "SOURCE_DATE_EPOCH", "XDG_DATA_HOME")


def decide(command: Command, invocation: Invocation) -> Plan:
    key = (
        "plan",
        (command.compiler, os.getcwd(), invocation.options, invocation.front_end),
        (steering(), [os.environ.get(name) for name in _SETTING_VARIABLES]),
        boot_id(),
    )
    plan = Plan("", "")
    if (known := cache.recall(key)) is not None:
        vars(plan).update(known)
        return plan
    from ctcc.driver.planner import Planner

    planner = Planner(command, invocation)
    plan = planner.plan()
    if planner.watched.is_sound:
        plan.basis = cache.digest(key, planner.watched.stamps)
        cache.remember(key, vars(plan), planner.watched.stamps)
    return plan
