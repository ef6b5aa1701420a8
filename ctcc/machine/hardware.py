"""What ctcc knows of a machine, and its saved form. The compile path imports this: keep it lean."""

from __future__ import annotations

from ctcc.errors import CtccError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Check = Callable[[Any], bool]

VERSION = 1
MAX_CPUS = 65536
MAX_CACHE_BYTES = 1 << 40
CACHE_KINDS = ("data", "instruction", "unified")
_REMEDY = "Save it again with `ctcc hardware --json` on the machine that will run the program."


class _Value:
    """Equality and display from `__slots__`, since dataclasses cost too much to import."""

    __slots__: tuple[str, ...] = ()

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._fields() == other._fields()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self._fields().items())})"


class Cache(_Value):
    """One cache as a single core sees it. Zero stands for unknown."""

    __slots__ = ("kind", "level", "line_bytes", "size_bytes", "ways")

    def __init__(self, level: int, kind: str, size_bytes: int, ways: int, line_bytes: int) -> None:
        self.level = level
        self.kind = kind
        self.size_bytes = size_bytes
        self.ways = ways
        self.line_bytes = line_bytes


class NumaNode(_Value):
    __slots__ = ("cpus", "index")

    def __init__(self, index: int, cpus: tuple[int, ...]) -> None:
        self.index = index
        self.cpus = cpus


class Gpu(_Value):
    """An NVIDIA GPU. What the driver does not tell is zero or empty."""

    __slots__ = ("compute_capability", "memory_bytes", "name")

    def __init__(self, name: str, memory_bytes: int, compute_capability: str) -> None:
        self.name = name
        self.memory_bytes = memory_bytes
        self.compute_capability = compute_capability


class Hardware(_Value):
    """A machine. `tune_names` are for -mtune, best first; `x86_level` is 0 on other architectures."""

    __slots__ = (
        "architecture",
        "caches",
        "cores",
        "gpus",
        "microarchitecture",
        "numa_nodes",
        "tune_names",
        "vector_bits",
        "vector_extensions",
        "x86_level",
    )

    def __init__(
        self,
        *,
        architecture: str,
        microarchitecture: str,
        vector_bits: int,
        vector_extensions: tuple[str, ...] = (),
        x86_level: int = 0,
        tune_names: tuple[str, ...] = (),
        cores: int = 1,
        caches: tuple[Cache, ...] = (),
        numa_nodes: tuple[NumaNode, ...] = (),
        gpus: tuple[Gpu, ...] = (),
    ) -> None:
        self.architecture = architecture
        self.microarchitecture = microarchitecture
        self.vector_bits = vector_bits
        self.vector_extensions = vector_extensions
        self.x86_level = x86_level
        self.tune_names = tune_names
        self.cores = cores
        self.caches = caches
        self.numa_nodes = numa_nodes
        self.gpus = gpus

    def data_cache(self, level: int) -> Cache | None:
        return next((c for c in self.caches if c.level == level and c.kind != "instruction"), None)

    def properties(self) -> dict[str, float]:
        """Numbers for models, under the same names on every machine. Zero stands for unknown."""
        caches = {level: self.data_cache(level) or Cache(level, "data", 0, 0, 0) for level in (1, 2, 3)}
        values = {
            "is_x86_64": self.architecture == "x86_64",
            "is_aarch64": self.architecture == "aarch64",
            "x86_level": self.x86_level,
            "vector_bits": self.vector_bits,
            "has_fma": not {"fma", "fma4", "asimd"}.isdisjoint(self.vector_extensions),
            "has_sve": "sve" in self.vector_extensions,
            "cores": self.cores,
            "numa_nodes": len(self.numa_nodes),
            "gpus": len(self.gpus),
            "cache_line_bytes": caches[1].line_bytes,
            **{f"l{level}_kib": cache.size_bytes / 1024 for level, cache in caches.items()},
            **{f"l{level}_ways": cache.ways for level, cache in caches.items()},
        }
        return {name: float(value) for name, value in values.items()}

    def key(self) -> str:
        """Equal where a one-thread measurement carries over. Safe in a file name."""
        facts = (
            (self.architecture, self.x86_level, self.vector_bits, self.tune_names[:1]),
            sorted(self.vector_extensions),
            sorted((c.level, c.kind, c.size_bytes, c.ways, c.line_bytes) for c in self.caches),
        )
        # A remainder by a 48-bit prime tells machines apart without the cost of importing hashlib.
        digest = int.from_bytes(repr(facts).encode(), "big") % 0xC3A5_C85C_97D7
        return f"{self.microarchitecture}-{digest:012x}"

    def to_json(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            **{name: getattr(self, name) for name in _HARDWARE},
            "vector_extensions": list(self.vector_extensions),
            "tune_names": list(self.tune_names),
            "caches": [{name: getattr(cache, name) for name in _CACHE} for cache in self.caches],
            "numa_nodes": [{"index": node.index, "cpus": list(node.cpus)} for node in self.numa_nodes],
            "gpus": [{name: getattr(gpu, name) for name in _GPU} for gpu in self.gpus],
        }

    @classmethod
    def from_json(cls, data: object) -> Hardware:
        """Read a description that may come from anywhere. Its names end up in compiler flags."""
        version = _checked(data, {"version": _whole(1, 1 << 31)})["version"]
        if version > VERSION:
            raise CtccError(
                f"The hardware description has version {version}, and this ctcc reads up to {VERSION}. "
                "Upgrade ctcc."
            )
        fields = _checked(data, _HARDWARE)
        if (fields["architecture"] == "x86_64") != (fields["x86_level"] > 0):
            raise _bad("'x86_level' must be 1 to 4 on x86_64, and 0 elsewhere")
        for name, rules in (("numa_nodes", _NUMA_NODE), ("caches", _CACHE), ("gpus", _GPU)):
            fields[name] = [_checked(item, rules, name) for item in fields[name]]
        return cls.from_own_json(fields)

    @classmethod
    def from_own_json(cls, data: dict[str, Any]) -> Hardware:
        """Read, unchecked, what `to_json` gave."""
        fields = {name: data[name] for name in _HARDWARE}
        fields.update(
            vector_extensions=tuple(data["vector_extensions"]),
            tune_names=tuple(data["tune_names"]),
            caches=tuple(Cache(**cache) for cache in data["caches"]),
            numa_nodes=tuple(NumaNode(node["index"], tuple(node["cpus"])) for node in data["numa_nodes"]),
            gpus=tuple(Gpu(**gpu) for gpu in data["gpus"]),
        )
        return cls(**fields)


def _whole(low: int, high: int) -> tuple[str, Check]:
    return f"a whole number from {low} to {high}", lambda value: type(value) is int and low <= value <= high


def _text(wanted: str, pattern: str) -> tuple[str, Check]:
    def matches(value: object) -> bool:
        import re

        return isinstance(value, str) and re.fullmatch(pattern, value) is not None

    return wanted, matches


def _list(limit: int, item: tuple[str, Check]) -> tuple[str, Check]:
    return (
        f"a list of at most {limit} items, each {item[0]}",
        lambda value: isinstance(value, list) and len(value) <= limit and all(map(item[1], value)),
    )


_NAME = _text("a name of up to 64 characters from a-z, 0-9, '.', '_' and '-'", r"[a-z0-9][a-z0-9._-]{0,63}")
_OBJECT: tuple[str, Check] = ("an object", lambda value: isinstance(value, dict))
_HARDWARE = {
    "architecture": _NAME,
    "microarchitecture": _NAME,
    "vector_bits": _whole(0, 65536),
    "vector_extensions": _list(256, _NAME),
    "x86_level": _whole(0, 4),
    "tune_names": _list(32, _NAME),
    "cores": _whole(1, MAX_CPUS),
    "caches": _list(32, _OBJECT),
    "numa_nodes": _list(1024, _OBJECT),
    "gpus": _list(256, _OBJECT),
}
_CACHE = {
    "level": _whole(1, 9),
    "kind": (f"one of {', '.join(CACHE_KINDS)}", lambda value: value in CACHE_KINDS),
    "size_bytes": _whole(0, MAX_CACHE_BYTES),
    "ways": _whole(0, MAX_CACHE_BYTES),
    "line_bytes": _whole(0, MAX_CACHE_BYTES),
}
_NUMA_NODE = {"index": _whole(0, MAX_CPUS), "cpus": _list(MAX_CPUS, _whole(0, MAX_CPUS - 1))}
_GPU = {
    "name": _text("up to 128 printable ASCII characters", r"[ -~]{1,128}"),
    "memory_bytes": _whole(0, 1 << 50),
    "compute_capability": _text('like "8.6", or empty', r"([0-9]{1,2}\.[0-9])?"),
}


def _checked(data: object, rules: dict[str, tuple[str, Check]], within: str = "") -> dict[str, Any]:
    """The fields that the rules name, and no others."""
    if not isinstance(data, dict):
        raise _bad("it is not a JSON object")
    for name, (wanted, holds) in rules.items():
        place = f"'{name}' in '{within}'" if within else f"'{name}'"
        if name not in data:
            raise _bad(f"{place} is missing")
        if not holds(data[name]):
            raise _bad(f"{place} must be {wanted}")
    return {name: data[name] for name in rules}


def _bad(cause: str) -> CtccError:
    return CtccError(f"The hardware description is not valid: {cause}. {_REMEDY}")
