import os
import shutil

import pytest

from tests.sandbox import CTCC, MARK, RECORD, is_tuned

pytestmark = pytest.mark.usefixtures("marked")
COMPILE = f"-O2 {RECORD} -c a.c"
STRINGS = "#include <string>\nint main(int n, char **w) { return std::string(w[0]).size() < 1u * n; }\n"


def masquerade(box, target=CTCC, folder="masquerade"):
    (box.tools / folder).mkdir()
    for name in ("gcc", "cc", "g++"):
        (box.tools / folder / name).symlink_to(target)
    return str(box.tools / folder)


def path_with(*folders):
    return {"PATH": os.pathsep.join([*folders, os.environ["PATH"]])}


def tunings(box):
    return (box / "a.o").read_bytes().count(MARK.encode())


@pytest.mark.parametrize(
    ("call", "env"),
    [
        ("ctcc", {"CC": "ctcc"}),
        ("ctcc ctcc gcc", {}),
        ("ctcc", {"CTCC_CC": "ctcc"}),
        ("ctcc", {"CTCC_CC": "ctcc gcc"}),
        ("ctcc", {"CTCC_CC": " "}),
        ("ctcc++", {}),
    ],
)
def test_ctcc_never_takes_itself_for_the_compiler(box, call, env):
    box.compare(f"cc {COMPILE}", env, through=f"{call} {COMPILE}")
    assert tunings(box) == 1


def test_the_flags_of_a_compiler_of_several_words_are_the_users(box):
    box.compare("gcc -O0 -c a.c", {"CTCC_CC": "gcc -O0"}, through="ctcc -c a.c")
    assert box.decision == "debug-build"


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="-m32 is an x86 option")
def test_a_32_bit_build_passes_through(box):
    box.compare("gcc -m32 -c a.c", {"CTCC_CC": "gcc -m32"}, through="ctcc -c a.c")
    assert box.decision == "unknown-platform"


@pytest.mark.parametrize("call", ["gcc", "ctcc", "ctcc gcc"])
def test_links_to_ctcc_at_the_head_of_path(box, call):
    env = path_with(masquerade(box), masquerade(box, folder="again"))
    box.compare(f"{shutil.which('gcc')} {COMPILE}", env, through=f"{call} {COMPILE}")
    assert tunings(box) == 1


def test_under_a_compilers_name_ctcc_has_no_verbs(box):
    outcome = box.run("gcc status", path_with(masquerade(box)))
    assert outcome.status == 1
    assert b"cannot find status" in outcome.stderr


def test_a_script_that_calls_ctcc_again_does_not_loop(box):
    box.script("loop/gcc", 'exec ctcc gcc "$@"')
    box.check(f"gcc {COMPILE}", path_with(str(box.tools / "loop")))
    assert tunings(box) == 1


@pytest.mark.needs("ccache")
@pytest.mark.parametrize("order", [1, -1], ids=["ctcc first", "ccache first"])
def test_ctcc_and_ccache_both_masquerade(box, order):
    folders = [masquerade(box), masquerade(box, shutil.which("ccache"), "ccache")]
    command = f"gcc {RECORD} -c a.c"
    assert box.check(command, path_with(*folders[::order]) | {"CTCC_MATH": None}).stderr == b""
    assert (box / "a.o").read_bytes().count(b" -O2") == 1


@pytest.mark.needs("clang++-19")
def test_a_link_named_for_cxx_keeps_its_runtime(box):
    box.write({"s.cpp": STRINGS})
    box.check("clang++-19 -c s.cpp")
    assert box.compare("clang++-19 s.o").status == 0
    assert box.compare("c++ s.o", through="ctcc++ s.o").status == 0


def test_a_missing_compiler_is_named(box):
    outcome = box.run("ctcc no-such-cc -c a.c")
    assert outcome.status == 127
    assert b"cannot find the compiler 'no-such-cc'" in outcome.stderr


@pytest.mark.parametrize("body", ['echo "$@"; exit 4', 'exec gcc -D__INTEL_COMPILER "$@"'])
def test_an_unknown_compiler_passes_through(box, body):
    box.compare([box.script("othercc", body), "-O2", "-c", "a.c"])
    assert box.decision == "unknown-compiler"


def test_a_compiler_that_failed_once_is_asked_again(box):
    compiler = box.script("cc", '[ -z "$BROKEN" ] && exec gcc "$@"')
    assert box.run(f"ctcc {compiler} {COMPILE}", {"BROKEN": "1"}).status == 1
    box.check(f"ctcc {compiler} {COMPILE}")
    assert is_tuned(box / "a.o")


def test_disabled(box):
    assert box.check(f"ctcc gcc {COMPILE}", {"CTCC_DISABLE": "1"}).stderr == b""
    assert not is_tuned(box / "a.o")
    assert box.decisions() == []
