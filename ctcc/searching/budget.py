"""What the user lets a search spend."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    trials: int | None = None
    seconds: float | None = None
