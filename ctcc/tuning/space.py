"""What a search may vary: knobs, their values, and when each applies."""

import random
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

Settings = dict[str, str]
SettingsKey = frozenset[tuple[str, str]]

# Holds when every knob that it names has one of the listed values. List ABSENT to allow a knob to be unset.
Condition = Mapping[str, Collection[str]]
ABSENT = ""


def key_of(settings: Settings) -> SettingsKey:
    return frozenset(settings.items())


@dataclass(frozen=True)
class Knob:
    name: str
    values: tuple[str, ...]  # neighbours are alike
    weight: float = 1.0  # how likely it is to matter: 0.3 seldom, 1 sometimes, 5 usually
    required: str | None = None  # the baseline's value, for a knob that is always present
    when: Sequence[Condition] = ()  # the knob applies if any of these holds; always, if there are none
    value_when: Mapping[str, Sequence[Condition]] = field(default_factory=dict)  # the same, for one value
    cost: float = 1.0  # of a build that changes it, in whole builds: less if it needs only a link

    def allows(self, value: str, settings: Settings) -> bool:
        return (
            value in self.values
            and (not self.when or _any_holds(self.when, settings))
            and (value not in self.value_when or _any_holds(self.value_when[value], settings))
        )


class Space:
    def __init__(self, knobs: Iterable[Knob]) -> None:
        self.knobs = {knob.name: knob for knob in knobs if knob.values}
        self.baseline: Settings = {
            knob.name: knob.required for knob in self.knobs.values() if knob.required is not None
        }

    def canonical(self, settings: Settings) -> Settings:
        """Without unknown and inactive knobs, with the required ones, in the space's order."""
        current = settings
        while True:
            whole = self.baseline | current
            kept = {
                name: value
                for name, value in current.items()
                if name in self.knobs and self.knobs[name].allows(value, whole)
            }
            if len(kept) == len(current):
                return {name: whole[name] for name in self.knobs if name in whole}
            current = kept

    def without(self, settings: Settings, names: Collection[str]) -> Settings:
        return self.canonical({name: value for name, value in settings.items() if name not in names})

    def changed(self, settings: Settings, changes: Settings, rng: random.Random) -> Settings:
        """With these changes, and with whatever else the new values need to be active."""
        changed = dict(settings)
        for name, value in changes.items():
            self._enable(changed, name, value, rng, depth=4)
        return self.canonical(changed)

    def choices(self, name: str, settings: Settings) -> list[str]:
        """The values that a knob can take while the others stay as they are."""
        knob = self.knobs[name]
        if not _any_holds(knob.when, settings):
            return []
        return [value for value in knob.values if _any_holds(knob.value_when.get(value, ()), settings)]

    def cost(self, settings: Settings, built: Iterable[Settings]) -> float:
        """In whole builds, starting from the nearest of those that have been made."""

        def from_one(other: Settings) -> float:
            names = {name for name, _ in settings.items() ^ other.items()} & self.knobs.keys()
            return max((self.knobs[name].cost for name in names), default=0.0)

        return min(map(from_one, built), default=1.0)

    def sample(self, rng: random.Random) -> Settings:
        """Each knob uniformly at random, absence being one of its choices."""
        drawn = {
            name: rng.choice(knob.values if name in self.baseline else (ABSENT, *knob.values))
            for name, knob in self.knobs.items()
        }
        return self.canonical(drawn)

    def _enable(self, settings: Settings, name: str, value: str, rng: random.Random, depth: int) -> None:
        if value == ABSENT or name not in self.knobs or not depth:
            settings.pop(name, None)
            return
        settings[name] = value
        knob = self.knobs[name]
        for conditions in (knob.when, knob.value_when.get(value, ())):
            if _any_holds(conditions, settings):
                continue
            nearest = min(conditions, key=lambda condition: len(_unmet(condition, settings)))
            for other in _unmet(nearest, settings):
                self._enable(settings, other, rng.choice(sorted(nearest[other]) or [ABSENT]), rng, depth - 1)


def _unmet(condition: Condition, settings: Settings) -> list[str]:
    return [name for name, values in condition.items() if settings.get(name, ABSENT) not in values]


def _any_holds(conditions: Sequence[Condition], settings: Settings) -> bool:
    return not conditions or any(not _unmet(condition, settings) for condition in conditions)
