import os
from pathlib import Path

import pytest

from ctcc.errors import CtccError
from ctcc.searching.destinations import mentioned
from ctcc.tuners.cluster.packing import RemoteCommand, add_mentioned
from ctcc.tuning.cluster.sent_files import MIRROR_VARIABLE, MOST_BYTES, Entry, SentFiles, relocated, unpack
from ctcc.tuning.cluster.station import decode, encode


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home/work").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "home/work")
    monkeypatch.setenv(MIRROR_VARIABLE, str(tmp_path / "mirror"))
    return tmp_path / "home"


def write(*names, text=""):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def arrived(sent, home):
    mirror = os.environ[MIRROR_VARIABLE]
    for parcel in sent.parcels():
        unpack(decode(encode(parcel), list[Entry]), mirror)
    return Path(mirror + str(home))


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_a_command_takes_what_any_compiler_could_include_and_no_more(home):
    text = '#ifdef __aarch64__\n#include "neon.h"\n#endif\n#include <stdio.h>\n#include <lib/api.h>\n'
    write("a.c", text=text + '#include CONFIG\nconst char *table = "tables/sines.txt";\n')
    write("neon.h", "conf.h", "forced.h", "b.o", "tables/sines.txt", "../inc/lib/api.h", "../lib/libq.a")
    write("secret.txt", "../inc/unused.h", "../lib/libother.a", "old-program")
    write("options", text=f"-L{home}/lib -lq -lm")
    words = [
        "-O2",
        "-I",
        f"{home}/inc",
        '-DCONFIG="conf.h"',
        "-include",
        "forced.h",
        f"{home}/work/a.c",
        "b.o",
    ]
    command, sent = RemoteCommand("ctcc", ["gcc", *words, "@options", "-o", "old-program"]), SentFiles()
    command.pack(sent)
    own = {f"work/{name}" for name in ("a.c", "neon.h", "conf.h", "forced.h", "b.o", "tables/sines.txt")}
    assert files_in(arrived(sent, home)) == own | {"inc/lib/api.h", "lib/libq.a"}
    assert len(sent) == 8
    assert not any(str(home) in word for word in command.arguments(sent))
    assert {"../inc", "-L../lib", "./a.c"} <= set(command.arguments(sent))


def test_a_run_takes_the_files_that_it_names(home):
    write("in 1.txt", "sets/a", "sets/deep/b", "x1.dat", "x2.dat", "../far.bin", "../near.bin", "out/old")
    run = f"/usr/bin/env {{}} 'in 1.txt' sets x*.dat --table={home}/far.bin .. . / <{home}/far.bin >out/new"
    sent = SentFiles()
    add_mentioned(sent, mentioned([run]))
    copy = arrived(sent, home)
    own = {f"work/{name}" for name in ("in 1.txt", "sets/a", "sets/deep/b", "x1.dat", "x2.dat")}
    assert (files_in(copy), len(sent)) == (own | {"far.bin"}, 6)
    assert (copy / "work/out").is_dir()
    assert relocated(run, sent.named) == run.replace(str(home), str(copy))


def test_a_folder_arrives_whole(home):
    odd = os.fsdecode(b"caf\xe9")
    write(odd, "../outside/data")
    Path("large").write_bytes(content := os.urandom(9 << 20))
    Path("large").chmod(0o555)
    os.utime("large", (1000, 1000))
    for link, target in {
        "inner": home / "work/large",
        "outer": "../outside",
        "loop": ".",
        "sh": "/bin/sh",
    }.items():
        Path(link).symlink_to(target)
    sent = SentFiles()
    sent.add(".")
    copy = arrived(sent, home) / "work"
    assert (copy / "large").read_bytes() == content
    assert (os.access(copy / "large", os.X_OK), (copy / "large").stat().st_mtime) == (True, 1000)
    assert (copy / "inner").resolve() == copy / "large"
    assert (copy / "outer/data").resolve() == copy / "outer/data"
    assert (copy / odd).exists()
    assert (copy / "sh").is_symlink()


def test_too_much_is_refused_unless_the_workers_share_it(home):
    write("../big/input")
    os.truncate("../big/input", MOST_BYTES + 1)
    with pytest.raises(CtccError, match="big/input alone has 256 MiB"):
        add_mentioned(SentFiles(), ["../big/input"])
    sent = SentFiles(shared=["../big"])
    add_mentioned(sent, ["../big/input"])
    assert (arrived(sent, home) / "big/input").samefile("../big/input")
    with pytest.raises(CtccError, match="holds the working folder"):
        SentFiles(shared=[".."])
