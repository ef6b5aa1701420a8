"""The launcher repeats a pass-through without Python, for only as long as Python would decide the same."""

import shutil
import sys
from pathlib import Path

import pytest

from ctcc.driver import journal
from ctcc.driver.winners import note_source
from tests.sandbox import BIN, CTCC, SUM

SOURCES = Path(__file__).parents[2] / "launcher"
UNIT = "gcc -O2 -Iearly -Ilate -c src/u.c"


@pytest.fixture
def starts_python(box):
    """Runs a command through a copy of the launcher, and says whether that started Python."""
    mark = box.tools / "started"
    python = box.script("python", f""": >'{mark}'; exec '{sys.executable}' "$@" """)
    script = (BIN / "ctcc-python").read_text().partition("\n")[2]
    (box.tools / "ctcc-python").write_text(f"#!{python}\n{script}")
    shutil.copy(CTCC, box.tools)
    box.write({"src/u.c": '#include "h.h"\n' + SUM, "late/h.h": "", "early/.keep": "", "b.c": SUM})
    box.write({"few.c": "int few;", "none.c": ""})
    box.settle()

    def run(command, env=None):
        mark.unlink(missing_ok=True)
        box.run(f"{box.tools}/ctcc {command}", env)
        return mark.exists()

    return run


def test_an_option_after_the_interpreter_is_not_part_of_its_path(box, starts_python):
    script = box.tools / "ctcc-python"
    script.write_text(script.read_text().replace("\n", " -E\n", 1))  # as pipx leaves it
    assert starts_python("gcc -O0 -c b.c")


@pytest.mark.parametrize(
    ("first", "second", "decision"),
    [
        ("--version", "--version", ("", "no-code-generated")),
        ("gcc -O0 -c a.c -o a.o -MD -MF a.d", "gcc -O0 -c b.c -o b.o -MD -MF b.d", ("b.c", "debug-build")),
        ("gcc -g -c a.c", "gcc -g -c b.c", ("b.c", "debug-build")),
        ("gcc a.o -o one", "gcc b.o -o two", ("", "no-source")),
        (UNIT, UNIT, ("u.c", "nothing-to-add")),
        ("gcc -Ofast -c a.c", "gcc -Ofast -c b.c", ("b.c", "loose-math")),
        ("gcc -O2 -c few.c", "gcc -O2 -c none.c", ("none.c", "nothing-to-add")),
    ],
)
def test_a_like_command_needs_no_python(box, starts_python, first, second, decision):
    assert starts_python(first)
    box.write({"src/other.o": ""})
    assert not starts_python(second)
    assert box.decisions()[1:] == [decision]
    assert Path(journal.path()).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("gcc --version", "cc --version"),
        ("gcc -O0 -c a.c", "gcc -O0 -c conftest.c"),
        ("gcc -O0 -c a.c", "gcc -O0 -c src/u.c"),
        ("gcc -c -x assembler a.c", "gcc -c -x c a.c"),
        ("gcc -O2 -c conftest.c", "gcc -O2 -c a.c"),
        ("gcc -O2 -c src/u.c -Ilate", "gcc -O2 -c src/v.c -Ilate"),
        ("gcc -O2 -c few.c", "gcc -O2 -c a.c"),
        ("gcc -O2 -c few.c", "gcc -O2 -c missing.c"),
        ("gcc -O2 -c missing.c", "gcc -O2 -c missing.c"),
        ("gcc @options", "gcc @options"),
    ],
)
def test_an_unlike_command_goes_to_python(box, starts_python, first, second):
    box.write({"options": "-O0 -c a.c", "conftest.c": SUM, "src/v.c": "#include <sum.h>", "late/sum.h": SUM})
    assert starts_python(first)
    assert starts_python(second)


@pytest.mark.parametrize(
    "file",
    [
        *("src/u.c", "late/h.h", "early/h.h", "src/h.h.gch", "ctcc.toml", "src/ctcc.lock", "../tools/gcc"),
        *("{home}/background/on", "{home}/winners/gcc/new"),
    ],
)
def test_a_changed_or_new_file_goes_to_python(box, starts_python, file, monkeypatch):
    monkeypatch.setenv("PATH", str(box.tools), prepend=":")
    assert [starts_python(UNIT), starts_python(UNIT)] == [True, False]
    name = file.format(home=box.home)
    (box / name).parent.mkdir(parents=True, exist_ok=True)
    (box / name).write_text("\n")
    assert starts_python(UNIT)


@pytest.mark.parametrize("is_listed", [True, False], ids=["listed", "from an earlier release"])
def test_a_winner_is_found_among_files_that_need_no_python(box, starts_python, is_listed):
    box.write({"won.c": "int won;"})
    if is_listed:
        note_source("gcc", "won.c")
    box.crown("gcc -O2 -c won.c", {"level": "3"})
    note_source("gcc", "later.c")
    starts = [starts_python(f"gcc -O2 -c {name}") for name in ("few.c", "none.c", "won.c")]
    assert (starts, box.decision) == ([True, not is_listed, True], "measured")


def test_the_variables_that_count(box, starts_python):
    assert [starts_python("-g -c a.c"), starts_python("-g -c a.c", {"OTHER": "1"})] == [True, False]
    assert starts_python("-g -c a.c", {"CTCC_CC": "gcc -DOWN"})
    # A wrapper may read any.
    wrapped = box.script("wrapper", 'echo "$CTCC_INSIDE" >inside; exec gcc $LEVEL "$@"') + " -g -c a.c"
    assert [starts_python(wrapped), starts_python(wrapped)] == [True, False]
    assert (box / "inside").read_text() == f"{box.tools}/wrapper\n"
    assert starts_python(wrapped, {"LEVEL": "-O2"})
    assert box.decision == "nothing-to-add"


def test_an_open_cache_and_a_full_or_missing_journal_go_to_python(box, starts_python):
    starts_python("--version")
    log = Path(journal.path())
    for change in (
        lambda: (box.home / "cache").chmod(0o755),
        log.unlink,
        lambda: log.write_bytes(bytes(journal.ROTATE_AT)),
    ):
        change()
        assert starts_python("--version")
    assert Path(f"{log}.old").exists()


def test_a_copy_without_its_script_says_so(box):
    outcome = box.run([shutil.copy(CTCC, box.tools), "--version"])
    assert outcome.status == 126
    assert b"Install ctcc again" in outcome.stderr


def test_odd_arguments_and_records_under_sanitizers(box):
    sources = [Path(__file__).with_name("fuzz_launcher.c"), *set(SOURCES.glob("*.c")) - {SOURCES / "main.c"}]
    box.check(["gcc", "-fsanitize=address,undefined", "-fno-sanitize-recover", "-I", SOURCES, *sources])
    box.write({"ctcc-python": "#!/python\n", "journal": "", "cache/entries/.keep": ""})
    (box / "cache").chmod(0o700)
    # The launcher frees nothing, since it ends in an exec.
    replays = int(box.check("./a.out 2000", {"CTCC_HOME": ".", "ASAN_OPTIONS": "detect_leaks=0"}).stdout)
    assert 200 < replays < 1400
