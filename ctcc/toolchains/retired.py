"""Knobs that stored data may still name, and what takes their place."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.toolchains.knobs import Settings

RETIRED: dict[str, tuple[str, ...]] = {
    # A wider instruction set for a whole unit, with its macros hidden. It showed through.
    "target": ("wide",),
    # Polly and Graphite, which miscompile some loops.
    "polyhedral": ("reorder", "tile", "matmul"),
    "tile_size": ("8", "16", "32", "64", "128", "256"),
    "tile_inner": ("64", "256", "1024"),
    "register_tile": ("2", "4"),
    "polyhedral_vectorize": ("4", "8", "16", "32"),
    "polyhedral_fuse": ("on",),
    "polyhedral_scope": ("wide", "early"),
}


def retired_in(settings: Settings) -> list[str]:
    """Each as `name=value`."""
    return [f"{name}={value}" for name, value in settings.items() if value in RETIRED.get(name, ())]


def successor(settings: Settings) -> Settings:
    """What to build in their place. Unless that is the same, no measurement describes it."""
    return {name: value for name, value in stand_in(settings).items() if value not in RETIRED.get(name, ())}


def stand_in(settings: Settings) -> Settings:
    """What a timing of these says most about, for ordering a search. Polly's says nothing of today's."""
    return without_target(settings) if settings.get("target") == "wide" else settings


def without_target(settings: Settings) -> Settings:
    """With rewritten nests in its place, since it is their loops that a wider CPU speeds up."""
    kept = {name: value for name, value in settings.items() if name not in ("target", "vector_width")}
    return kept | {"nests": "on"}
