"""What the coordinator and a station say to each other: plain values, typed by annotations."""

import marshal
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import msgspec

Value = TypeVar("Value")


@dataclass(frozen=True)
class Request:
    action: Literal["unpack", "open", "call"]
    function: str = ""
    arguments: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Reply:
    """`refused` is a fault of the request, and `unfit` one of the host. With either, `value` says what."""

    ending: Literal["done", "refused", "unfit", "interrupted"]
    value: Any = None
    notes: list[str] = field(default_factory=list)  # the runner's, which belong to a search's result
    progress: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Capacity:
    """The answer to `open`."""

    workers: int
    exact: bool
    meaning: str


def name_of(function: Callable[..., object]) -> str:
    return f"{function.__module__}:{function.__qualname__}"


def plain(value: object) -> Any:
    return msgspec.to_builtins(value, builtin_types=(bytes,))


def typed(value: object, kind: type[Value]) -> Value:
    return msgspec.convert(value, kind, builtin_types=(bytes,))


def encode(message: object) -> bytes:
    """Unlike JSON and MessagePack, marshal carries file names that are not UTF-8."""
    return marshal.dumps(plain(message))


def decode(data: bytes, kind: type[Value]) -> Value:
    return typed(marshal.loads(data), kind)
