import json
import os

import pytest

from ctcc.driver.preferences import Preferences
from ctcc.driver.watched import Watched
from ctcc.errors import CtccError
from ctcc.machine.detect import hardware_named
from ctcc.tuners.project.request import commands_in_file
from tests.sandbox import CTCC, MARK, MARKED, SUM

COMPILE = "gcc -O2 -c a.c"
DOT = "float dot(int n, float *x) { float s = 0; for (int i = 0; i < n; i++) s += x[i]; return s; }\n"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")


def preferences(box, content):
    (box / "ctcc.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Preferences(str(box.folder), Watched())


def test_an_excluded_file_keeps_its_undefined_behaviour(box):
    aliasing = "int f(int *i, float *x) { *i = 1; *x = 0; return *i; }\n"
    box.write({"old/alias.c": aliasing, "ctcc.toml": 'exclude = ["old/"]', "build/.keep": ""})
    box.compare("gcc -O1 -c ../old/alias.c", cwd=box / "build")
    assert box.decision == "opted-out"
    assert (box / "build/alias.o").read_bytes() == box.plain("build/alias.o").read_bytes()
    assert MARK in box.added(COMPILE, MARKED)


@pytest.mark.parametrize(
    ("pattern", "excluded", "kept"),
    [
        ("old", "src/old/a.c", "bold/a.c"),
        ("a.c", "src/a.c", "src/data.c"),
        ("./a.c", "a.c", "src/a.c"),
        ("src/*.c", "src/a.c", "lib/src/a.c"),
        ("src/**/a.c", "src/a.c", "src/data.c"),
        ("**/gen/", "x/y/gen/a.c", "oxygen/a.c"),
        ("src\\old", "src/old/a.c", "src/a.c"),
    ],
)
def test_patterns(box, pattern, excluded, kept):
    chosen = preferences(box, f"exclude = ['{pattern}']")
    assert chosen.excludes(str(box / excluded))
    assert not chosen.excludes(str(box / kept))


@pytest.mark.parametrize("environment", [{}, {"CI": "true"}, {"SOURCE_DATE_EPOCH": "1"}])
def test_the_target_is_portable_unless_one_is_named(box, monkeypatch, environment):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert preferences(box, "").target(cross=False) == (None, "portable, the default")
    assert preferences(box, 'target = "native"').target(cross=False)[0] is not None
    assert preferences(box, 'target = "native"').target(cross=True)[0] is None


def test_exact_maths_is_a_choice_only_when_written(box, monkeypatch):
    assert not preferences(box, "").exact_math
    assert preferences(box, 'math = "exact"').exact_math
    monkeypatch.setenv("CTCC_MATH", "exact")
    assert preferences(box, 'math = "fast"').exact_math


def test_settings_apply_at_once_and_variables_win(box, monkeypatch):
    box.write({"src/a.c": SUM, "old.json": json.dumps(hardware_named("nehalem").to_json())})
    box.settle()
    command = "gcc -O2 -c src/a.c"
    assert box.added(command) == []
    chosen = preferences(box, 'target = "old.json"\nmath = "fast"\n')
    assert MARK in box.added(command)
    assert box.added(command, {"CTCC_MATH": "exact"}) == []
    assert chosen.target(cross=False)[0].key() == hardware_named("nehalem").key()
    monkeypatch.setenv("CTCC_TARGET", "portable")
    assert chosen.target(cross=False)[0] is None


def test_frozen(box, monkeypatch):
    assert preferences(box, "frozen = true").frozen
    monkeypatch.setenv("CTCC_FROZEN", "0")
    assert not preferences(box, "frozen = true").frozen


def test_another_users_file_loosens_nothing(box, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    for target in ("native", "haswell", "/dev/zero"):
        chosen = preferences(box, f'math = "fast"\ntarget = "{target}"\nexclude = ["a.c"]\nrun = "true"')
        assert (chosen.fast_math, chosen.target(cross=False)[0], chosen.file) == (False, None, None)
        assert chosen.excludes(str(box / "a.c"))
        assert "another user" in chosen.notes()[0]
    assert commands_in_file(box.folder) == {}


@needs_root
def test_another_users_file_restricts_your_own(box):
    theirs = 'target = "nehalem"\nmath = "exact"\nexclude = ["a.c"]'
    own = 'target = "native"\nmath = "fast"\nexclude = ["b.c"]'
    box.write({"ctcc.toml": own, "mount/ctcc.toml": theirs} | {f"mount/{name}.c": SUM for name in "abc"})
    os.chown(box / "mount/ctcc.toml", 1234, 1234)
    assert [box.added(f"gcc -c mount/{name}.c") for name in "abc"] == [[], [], ["-O2"]]
    status = json.loads(box.check([CTCC, "status", "--json"], cwd=box / "mount").stdout)
    assert status["settings"]["target"] == f"portable, from {box / 'mount/ctcc.toml'}, line 1"


def test_a_strangers_mistake_in_a_public_folder_is_ignored(box, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(CtccError, match="line 1"):
        preferences(box, "exlude = []")
    box.folder.chmod(0o1777)
    assert preferences(box, "exlude = []").notes() == []


@pytest.mark.needs("make")
def test_fast_maths_from_the_file_is_reported_once_and_never_to_a_probe(box):
    sources = {f"{name}.c": DOT for name in ("x", "y", "z", "conftest")}
    box.write({"ctcc.toml": '\nmath = "fast"\n', "ztest1.c": "int main(void) { return 0; }\n"} | sources)
    report = f"{box / 'ctcc.toml'}, line 2 turns on fast maths".encode()
    for probe in ("conftest.c", "ztest1.c"):
        assert box.check(f"{CTCC} gcc -O2 -c {probe}").stderr == b""
    assert box.check(f"{CTCC} gcc -O2 -c x.c", MARKED).stderr == b""
    assert report in box.check(f"{CTCC} --explain gcc -O2 -c x.c").stdout
    assert report in box.check([CTCC, "status"]).stdout
    said = box.check("make -B -j3 CC=ctcc CFLAGS=-O2 x.o y.o z.o").stderr
    assert said.startswith(b"ctcc: " + report)
    assert said.count(b"\n") == 1


def test_a_file_saved_on_windows(box):
    assert preferences(box, '\ufeff# café\r\n\r\nmath = "Fast"\r\nfrozen = true').fast_math


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (b"exlude = []", "Did you mean 'exclude'"),
        (b"math = fast", "key = "),
        (b'math = "quick"', '"exact" or "fast"'),
        (b'exclude = "old"', "a list of paths"),
        (b"frozen = 1", "true or false"),
        (b"version = 2", "newer ctcc"),
        (b"frozen =\xc2\xa0true", "no-break space"),
        (b"[ctcc]", "unknown setting"),
        (b"# caf\xe9", "UTF-8"),
        (b'target = "pentium9"', "pentium9"),
        (b'target = "gone.json"', "ctcc hardware --json"),
    ],
)
def test_a_mistake_is_named_with_its_line(box, mistake, message):
    with pytest.raises(CtccError, match=f"ctcc.toml, line 3: .*{message}"):
        preferences(box, b"# settings\n\n" + mistake + b"\n").target(cross=False)


@pytest.mark.parametrize(
    ("text", "env", "named"),
    [("\nmaths = 1", {}, b"ctcc.toml, line 2"), ("", {"CTCC_MATH": "x"}, b"CTCC_MATH")],
)
def test_a_mistake_never_fails_the_compile(box, text, env, named):
    box.write({"ctcc.toml": text})
    outcome = box.check(f"{CTCC} {COMPILE}", env)
    assert named in outcome.stderr
    assert outcome.stderr.count(b"\n") == 1
    assert "a.o" in outcome.files
    assert box.decision == "bad-settings"
