import os
import tty

import pytest

from tests.sandbox import CTCC, MAIN, MARKED, OVERRUN, RECORD, SUM

# The level at which gcc sees OVERRUN.
HIGHER = {"level": "3"}


def test_a_build_that_only_added_flags_would_fail_runs_as_given(box):
    box.write({"a.c": OVERRUN})
    assert box.run("gcc -O3 -Wall -Werror -c a.c").status == 1
    assert box.compare("gcc -Wall -Werror -c a.c")[:3] == (0, b"", b"")
    assert box.decision == "flags-refused"


@pytest.mark.parametrize("options", ["", "-O1", "-O1 -MD -MF -", "-O1 -fdiagnostics-format=json"])
def test_added_flags_bring_no_new_warning(box, options):
    box.write({"a.c": f"static int unused; {OVERRUN}"})
    assert b"array-bounds" in box.run("gcc -O3 -Wall -S -o /dev/null a.c").stderr
    box.crown(command := f"gcc {options} -Wall {RECORD} -c a.c", HIGHER)
    stderr = box.compare(command).stderr
    assert b"unused" in stderr
    assert b"array-bounds" not in stderr
    assert b"-O3" in (box / "a.o").read_bytes()


def test_headers_that_warn_only_when_optimised_stay_silent(box):
    box.write({"a.c": '#include <stdlib.h>\nvoid f(void) { system(""); }\n'})
    assert b"unused-result" in box.run("gcc -O2 -D_FORTIFY_SOURCE=2 -S -o /dev/null a.c").stderr
    box.compare("gcc -D_FORTIFY_SOURCE=2 -Wno-cpp -c a.c")
    assert box.decision == "default"


def test_warnings_of_the_source_alone_cost_no_second_compile(box):
    box.write({"a.c": f"static int unused; {SUM}"})
    assert b"unused" in box.compare([box.spy(), "-O2", "-Wall", "-c", "a.c"], MARKED).stderr
    assert box.decision == "default"
    assert len(box.compiles()) == 2


@pytest.mark.parametrize("options", ["main.c", "-H -include stddef.h", "-Wa,-al=listing"])
def test_a_new_warning_where_no_second_compile_can_stand_in(box, options):
    box.write({"a.c": OVERRUN})
    box.crown(command := f"gcc -O1 -Wall -c a.c {options}", HIGHER)
    assert b"warning" not in box.compare(command).stderr
    assert box.decision == "flags-refused"


def test_a_link_map_describes_the_program_that_was_kept(box):
    box.write({"main.c": MAIN + OVERRUN})
    box.crown("gcc -O1 main.c", HIGHER)
    box.compare("gcc -O1 -Wall main.c -o program -Wl,-Map=map")
    assert "OUTPUT(program " in (box / "map").read_text()


def on_a_terminal(box, command):
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    box.check(command, {"TERM": "xterm", "GCC_COLORS": None, "NO_COLOR": None}, stderr=theirs)
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    return shown


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang-19", marks=pytest.mark.needs("clang-19"))])
@pytest.mark.parametrize("source", [SUM, OVERRUN], ids=["own warning", "new warning"])
def test_a_terminal_gets_colours_and_a_pipe_none(box, compiler, source):
    box.write({"a.c": f"static int unused; {source}"})
    command = [compiler, "-O1", "-Wall", "-c", "a.c"]
    box.crown(command, HIGHER)
    shown = on_a_terminal(box, [CTCC, *command])
    assert box.decision == "measured"
    assert b"\x1b[" in shown
    assert shown == on_a_terminal(box, command)
    assert b"\x1b" not in box.compare(command, {"TERM": "xterm"}).stderr


def test_a_rebuild_remembers_what_the_users_own_flags_said(box):
    box.write({"a.c": f"static int unused; {OVERRUN}"})
    box.settle()
    box.crown("gcc -O1 -c a.c", HIGHER)
    command = [CTCC, box.spy(), "-O1", "-Wall", "-c", "a.c"]
    first, second = box.check(command), box.check(command)
    assert b"unused" in first.stderr
    assert second.stderr == first.stderr
    assert len(box.compiles()) == 3
    box.write({"a.c": f"static int other; {OVERRUN}"})
    assert b"other" in box.check(command).stderr
