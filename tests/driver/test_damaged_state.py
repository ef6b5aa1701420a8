"""Nothing about ctcc's own files may fail a compile."""

import os
import sqlite3
import subprocess
from pathlib import Path

import pytest

from ctcc import cache
from ctcc.store.database import Store
from tests.sandbox import CTCC, MARK, RECORD, SUM, is_tuned

pytestmark = pytest.mark.usefixtures("marked")
COMPILE = f"gcc -O2 {RECORD} -c a.c"
# Makes the C library fail under one folder, which permissions cannot do to root.
BAD_DISK = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
static int fails(const char *path, int error) {
  return error == FAILURE && !strncmp(path, FOLDER, strlen(FOLDER)) && (errno = error);
}
ssize_t write(int descriptor, const void *data, size_t size) {
  char link[64], path[4096] = "";
  sprintf(link, "/proc/self/fd/%d", descriptor);
  readlink(link, path, sizeof path - 1);
  return fails(path, ENOSPC) ? -1 : syscall(SYS_write, descriptor, data, size);
}
int mkdir(const char *path, mode_t mode) {
  return fails(path, EROFS) ? -1 : syscall(SYS_mkdirat, AT_FDCWD, path, mode);
}
"""


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("failure", ["ENOSPC", "EROFS"], ids=["full", "read-only"])
def test_a_disk_that_takes_nothing(box, failure):
    box.own_cache()
    (box.home / "cache").rmdir()
    library = box.tools / "bad_disk.so"
    definitions = [f"-DFAILURE={failure}", f'-DFOLDER="{box.home}"']
    box.check(["gcc", "-shared", "-fPIC", *definitions, "-o", library, "-xc", "-"], input=BAD_DISK.encode())
    box.compare(COMPILE, {"LD_PRELOAD": str(library)})
    assert is_tuned(box / "a.o")
    assert [path.name for path in files_in(box.home) if path.stat().st_size] == []


def test_a_missing_home_is_not_created(box):
    home = box.root / "nobody"
    unset = dict.fromkeys(("CTCC_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"))
    assert box.compare(COMPILE, unset | {"HOME": str(home)})[:3] == (0, b"", b"")
    assert not home.exists()


def test_a_home_that_is_a_file(box):
    assert box.compare(COMPILE, {"CTCC_HOME": str(box / "main.c")})[:3] == (0, b"", b"")


def test_a_corrupt_cache(box):
    entries = box.own_cache()
    box.compare(COMPILE)
    wanted = (box / "a.o").read_bytes()
    for damage in (lambda content: content[:9], lambda content: content.replace(b"=fast", b"=none")):
        for path in files_in(entries):
            path.write_bytes(damage(path.read_bytes()))
        assert box.check(f"{CTCC} {COMPILE}").stderr == b""
        assert (box / "a.o").read_bytes() == wanted


@pytest.mark.parametrize("content", ["", '{"format": "ctcc-model", "version": 99}', "[" * 100_000], ids=len)
def test_a_corrupt_model(box, content):
    (box.home / "model.json").write_text(content)
    assert box.compare("gcc -c a.c").status == 0
    assert box.decision == "default"


def test_a_winner_is_used_until_it_is_damaged(box):
    [path] = box.crown(COMPILE, {"level": "3", "prefetch": "on"})
    assert box.added(COMPILE) == ["-O3", "-fprefetch-loop-arrays"]
    with open(path) as file:
        sound = file.read()
    for content in (sound[:20], sound.replace('"on"', '"-fplugin=x"'), "null"):
        with open(path, "w") as file:
            file.write(content)
        assert MARK in box.added(COMPILE)


def test_a_locked_or_corrupt_store_is_never_opened(box):
    path = Path(Store().path)
    holder = sqlite3.connect(path, isolation_level=None)
    holder.execute("BEGIN EXCLUSIVE")
    box.compare(COMPILE)
    holder.close()
    path.write_bytes(b"not a database")
    box.compare(COMPILE)
    assert box.decisions() == [("a.c", "default")] * 2


def test_64_compiles_at_once_on_an_empty_cache(box):
    entries = box.own_cache()
    box.write({f"{index}.c": SUM for index in range(64)})
    commands = [[CTCC, "gcc", "-O2", RECORD, "-c", f"{index}.c"] for index in range(64)]
    running = [subprocess.Popen(each, cwd=box.folder, stderr=subprocess.PIPE) for each in commands]
    assert [(each.communicate()[1], each.returncode) for each in running] == [(b"", 0)] * 64
    assert all(is_tuned(box / f"{index}.o") for index in range(64))
    assert sorted(box.decisions()) == sorted((f"{index}.c", "default") for index in range(64))
    assert list(entries.rglob("*.partial")) == []


def test_the_cache_is_bounded_and_keeps_the_newest(monkeypatch):
    monkeypatch.setattr(cache, "SIZE_LIMIT", cache.SHARDS * 2**15)
    for index in range(1500):
        cache.remember(("test", index), bytes(15_000))
    assert cache.SIZE_LIMIT / 2 < cache.size() <= cache.SIZE_LIMIT
    assert cache.recall(("test", 1499)) == bytes(15_000)


def test_a_header_edit_that_keeps_size_and_date_is_seen(box):
    header, exact = box / "a.h", {"CTCC_MATH": None}
    box.write({"a.h": "#ifdef __OPTIMISE__\n#endif\n", "a.c": f'#include "a.h"\n{SUM}'})
    box.settle()
    assert box.added("gcc -c a.c", exact) == ["-O2"]
    before = header.stat()
    header.write_text(header.read_text().replace("ISE", "IZE"))
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert box.added("gcc -c a.c", exact) == []


def test_a_new_winner_is_seen(box):
    box.settle()
    assert MARK in box.added(COMPILE)
    box.crown(COMPILE, {"level": "3"})
    assert box.added(COMPILE) == ["-O3"]


def test_a_header_that_was_missing_is_looked_for_again(box):
    box.write({"a.c": f'#include "generated.h"\n{SUM}'})
    assert box.compare(COMPILE).status == 1
    box.write({"generated.h": ""})
    assert MARK in box.added(COMPILE)
