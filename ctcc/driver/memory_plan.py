"""Puts a lock's or a winner's memory knobs into the plan of a link."""

from __future__ import annotations

from ctcc.toolchains.knobs import without
from ctcc.toolchains.memory import memory_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.plan import Plan
    from ctcc.toolchains.compiler import Compiler
    from ctcc.toolchains.knobs import Settings


def add_memory(plan: Plan, compiler: Compiler, memory: Settings, obstacle: str | None) -> list[str]:
    """Gives the words that it added."""
    words = None if obstacle else memory_words(compiler, memory)
    if words is None and not obstacle and "allocator" in memory:
        plan.notes.append(f"left out {memory['allocator']}: it is not installed, with its headers")
        memory = without(memory, {"allocator"})
        words = memory_words(compiler, memory)
    if words is None:
        plan.notes.append(f"left out {', '.join(memory)}: {obstacle or 'they cannot be built here'}")
        return []
    plan.settings |= memory
    plan.added += words
    return words
