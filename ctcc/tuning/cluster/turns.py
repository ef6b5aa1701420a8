"""Threads that take turns, so that the state of a search needs no lock of its own."""

import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from typing import Any, TypeVar

Value = TypeVar("Value")
_POLL_SECONDS = 0.1


def in_background(work: Callable[[], Value]) -> "Future[Value]":
    """Unlike a pool's threads, one that waits for a dead machine does not keep ctcc from ending."""
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Turns:
    """The thread that makes this has the first turn."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._turn.acquire()

    def start(self, work: Callable[[], Value]) -> "Future[Value]":
        def in_turn() -> Value:
            with self._turn:
                return work()

        return in_background(in_turn)

    def give_way(self, until: Collection["Future[Any]"] = ()) -> None:
        """For a moment, or less if all of these are done sooner."""
        self._turn.release()
        try:
            wait(until or [Future()], _POLL_SECONDS)
        finally:
            self._turn.acquire()
