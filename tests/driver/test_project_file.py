import json
import os

import pytest

from ctcc.driver.preferences import Preferences
from ctcc.driver.watched import Watched
from ctcc.errors import CtccError
from ctcc.machine.detect import hardware_named
from tests.sandbox import CTCC, MARK, SUM, needs_avx2

COMPILE = "gcc -O2 -c a.c"


def preferences(box, content):
    (box / "ctcc.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Preferences(str(box.folder), Watched())


def test_an_excluded_file_keeps_its_undefined_behaviour(box):
    aliasing = "int f(int *i, float *x) { *i = 1; *x = 0; return *i; }\n"
    box.write({"old/alias.c": aliasing, "ctcc.toml": 'exclude = ["old/"]', "build/.keep": ""})
    box.compare("gcc -O1 -c ../old/alias.c", cwd=box / "build")
    assert box.decision == "opted-out"
    assert (box / "build/alias.o").read_bytes() == box.plain("build/alias.o").read_bytes()
    assert MARK in box.added(COMPILE)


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


@needs_avx2
def test_settings_apply_at_once_and_variables_win(box):
    box.write({"src/a.c": SUM, "old.json": json.dumps(hardware_named("nehalem").to_json())})
    box.settle()
    command = "gcc -O2 -c src/a.c"
    assert "-march=x86-64-v3" in box.added(command)
    box.write({"ctcc.toml": 'target = "old.json"\nmath = "fast"\n'})
    assert {"-march=x86-64-v2", "-fassociative-math"} <= set(box.added(command))
    assert box.added(command, {"CTCC_TARGET": "portable", "CTCC_MATH": "exact"}) == ["-O3", MARK]


def test_frozen_leaves_out_the_local_model(box):
    box.write({"ctcc.toml": "frozen = true"})
    frozen = box.added("gcc -c a.c", {"CTCC_FROZEN": ""})
    assert MARK in box.added("gcc -c a.c", {"CTCC_FROZEN": "0"})
    (box.home / "model.json").unlink()
    assert frozen == box.added("gcc -c a.c", {"CTCC_FROZEN": "0"})


def test_another_users_file_is_ignored(box, monkeypatch):
    assert preferences(box, 'math = "fast"').fast_math
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert not preferences(box, 'math = "fast"').fast_math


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
