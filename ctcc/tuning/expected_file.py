"""One file that the baseline writes and that no --output names."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable
from typing import IO

from ctcc.tuning.expected_output import ExpectedOutput, Output, Unstable
from ctcc.tuning.folder_watch import Written
from ctcc.tuning.results import NOT_COMPARING

MOST_READ_BYTES = 4 << 30
_END_LINES = 100
_END_BYTES = 1 << 16
_MOST_VARYING_BYTES = 256
_BLOCK = 4096

Expect = Callable[[str, Output], ExpectedOutput]


class ExpectedFile:
    """`room` is how many of its bytes may be kept in memory."""

    first: Output
    expected: ExpectedOutput
    is_appended: bool
    _free_bytes: set[int]

    def __init__(self, name: str, written: Written, room: int, expect: Expect) -> None:
        self.name, self._room, self._expect = name, room, expect
        self._start_from(written, is_appended=False)
        # To see whether the next run adds to it.
        self._ending: tuple[int, bytes] | None = written.after.size, _ending(written.path, written.after.size)

    def read(self, written: Written) -> Output:
        """A long file gives its two ends, where dates and timings are, and a digest of the middle."""
        start = written.before.size if self.is_appended and written.before else 0
        size = max(0, written.after.size - start)
        with open(written.path, "rb") as file:
            file.seek(start)
            if self._is_long:
                return _ends(file, size, min(_END_BYTES, self._room // 2))
            content = file.read(2 * self._room)
            output = Output(content, "longer" if size > 2 * self._room else "")
        return self._last_record(output) if self.is_appended and not start else output

    def difference(self, output: Output) -> str | None:
        return self.expected.difference(self._masked(output))

    def learn(self, written: Written, output: Output) -> None:
        """CtccError if the baseline's runs have too little in common."""
        ending, self._ending = self._ending, None
        if ending and written.before and written.before.size == ending[0] < written.after.size:
            is_same_file = written.before.inode == written.after.inode
            if is_same_file and _ending(written.path, ending[0]) == ending[1]:
                self._start_from(written, is_appended=True)
                return
        if self.is_appended and written.before and written.after.size <= written.before.size:
            # It was written afresh after all, and only happened to be longer once.
            self._start_from(written, is_appended=False)
            return
        try:
            self.expected.learn(self._masked(output))
        except Unstable:
            if shorter := self.expected.without_passing_lines(output):
                shorter.learn(output)
                self.expected = shorter
            elif self.expected.is_text or not self._free_differing_bytes(output):
                raise

    def take_notes(self) -> list[str]:
        count = len(self._free_bytes)
        notes = [f"{NOT_COMPARING} {count} bytes of {self.name} (they vary between runs)."] if count else []
        return notes + self.expected.take_notes()

    def _start_from(self, written: Written, is_appended: bool) -> None:
        self.is_appended = is_appended
        start = written.before.size if is_appended and written.before else 0
        self._is_long = written.after.size - start > self._room
        self._free_bytes = set()
        self.first = self.read(written)
        self.expected = self._expect(self.name, self.first)

    def _last_record(self, output: Output) -> Output:
        """A log that is new in this run may have a heading, which later runs do not add."""
        if not self.expected.is_text:
            return Output(output.content[-len(self.first.content) :], output.rest)
        lines = self.first.content.count(b"\n") + 1
        return Output(b"\n".join(output.content.rsplit(b"\n", lines)[-lines:]), output.rest)

    def _free_differing_bytes(self, output: Output) -> bool:
        """Such as the time stamp in a gzip, PNG or HDF5 file."""
        ours, theirs = self.first.content, output.content
        if len(ours) != len(theirs) or output.rest != self.first.rest:
            return False
        free = set(self._free_bytes)
        for start in range(0, len(ours), _BLOCK):
            if ours[start : start + _BLOCK] != theirs[start : start + _BLOCK]:
                free |= {i for i in range(start, min(start + _BLOCK, len(ours))) if ours[i] != theirs[i]}
                if len(free) > min(_MOST_VARYING_BYTES, len(ours) // 4):
                    return False
        self._free_bytes = free
        return True

    def _masked(self, output: Output) -> Output:
        if not self._free_bytes or len(output.content) != len(self.first.content):
            return output
        content = bytearray(output.content)
        for index in self._free_bytes:
            content[index] = self.first.content[index]
        return Output(bytes(content), output.rest)


def is_built(path: str) -> bool:
    """Whether it looks like a compiler's work, which differs with the flags."""
    if re.search(r"\.(o|d|mod|gch|gcno)$", path):
        return True
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(8).startswith((b"\x7fELF", b"!<arch>\n"))
    return False


def _ending(path: str, size: int) -> bytes:
    with open(path, "rb") as file:
        return os.pread(file.fileno(), min(size, _BLOCK), max(0, size - _BLOCK))


def _ends(file: IO[bytes], size: int, window: int) -> Output:
    """Text is cut between lines, so that a timing of another length does not shift the middle."""
    start, head = file.tell(), file.read(min(window, size))
    is_text = b"\0" not in head
    if is_text and len(lines := head.split(b"\n", _END_LINES)) > _END_LINES:
        head = head[: len(head) - len(lines[-1])]
    file.seek(start + max(len(head), size - window))
    tail = file.read(min(window, size - len(head)))
    if is_text:
        tail = b"\n".join(tail.rsplit(b"\n", _END_LINES)[-_END_LINES:])
    file.seek(start + len(head))
    middle = size - len(head) - len(tail)
    digest, left = hashlib.sha256(str(middle).encode()), min(middle, MOST_READ_BYTES)
    while left > 0 and (chunk := file.read(min(left, 1 << 20))):
        digest.update(chunk)
        left -= len(chunk)
    return Output(head + tail, digest.hexdigest())
