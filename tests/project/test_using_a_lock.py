"""A lock after things have changed, and locks that must not be obeyed."""

import json
import shutil

import pytest

from ctcc.toolchains.knobs import KNOBS, without
from tests.project.projects import MAKE, MAKEFILE, THROUGH_CTCC, explain, lay_out, tune
from tests.sandbox import CTCC, MARK, needs_avx2

COMPILE = "-O2 -frecord-gcc-switches -fPIC -c lib/mix.c -o lib/mix.o"


@pytest.fixture
def locked(box, tmp_path_factory, monkeypatch):
    """A clone of one project, tuned for this CPU."""
    monkeypatch.setenv("CTCC_TARGET", "native")
    original = tmp_path_factory.getbasetemp() / "tuned-project"
    if not original.exists():
        lay_out(box, {"Makefile": MAKEFILE})
        tune(box, *MAKE)
        shutil.copytree(box.folder, original)
    box.folder = box.root / "clone"
    shutil.copytree(original, box.folder)
    return box


def edit_lock(box, change):
    data = json.loads((box / "ctcc.lock").read_text())
    change(data, data["builds"]["gcc"])
    (box / "ctcc.lock").write_text(json.dumps(data))


def stale(box, env=None):
    return json.loads(box.check([CTCC, "status", "--json"], env).stdout)["lock"]["stale"]


def test_a_clone_finds_its_profile_and_the_lock_names_no_place(locked):
    plan = explain(locked, COMPILE)
    assert (plan["source"], plan["settings"]["pgo"], stale(locked)) == ("lock", "on", [])
    locked.check([*plan["command"], "-Werror=missing-profile", "-Werror=coverage-mismatch"])
    assert '"/' not in (locked / "ctcc.lock").read_text()


def test_an_edited_file_keeps_the_users_flags_and_the_programs_target(locked):
    edit_lock(locked, lambda _, build: build["settings"].update(level="3", unroll="on", math="fast"))
    before = explain(locked, COMPILE)
    locked.write({"lib/mix.c": "unsigned mix(unsigned n) { return n > 5 ? 1 : n; }\n"})
    after = explain(locked, COMPILE)
    assert after["settings"] == {"nests": "on"} | without(before["settings"], KNOBS.keys() - {"target"})
    assert "×" in before["reason"] and "×" not in after["reason"]
    assert "lib/mix.c changed" in stale(locked)[0]
    assert locked.check("make", THROUGH_CTCC).stderr == b""
    assert b"result 43" in locked.check("./prog").stdout


def test_an_edited_source_links_with_the_locks_objects(locked):
    locked.check("make", THROUGH_CTCC)
    locked.write({"new.c": "int answer(void); int main(void) { return answer() - 42; }\n"})
    assert "-fno-lto" in explain(locked, "-O2 new.c libanswer.a")["added"]
    assert locked.check(f"{CTCC} -O2 new.c libanswer.a").stderr == b""
    locked.check("./a.out")


def test_exact_maths_beats_the_locks_fast_maths_if_it_is_asked_for(locked):
    edit_lock(locked, lambda _, build: build["settings"].update(math="fast"))
    assert MARK in explain(locked, COMPILE)["added"]
    plans = [explain(locked, COMPILE, {"CTCC_MATH": "exact"})]
    locked.write({"ctcc.toml": 'math = "exact"\n'})
    plans.append(explain(locked, COMPILE))
    for plan in plans:
        assert (plan["source"], MARK in plan["added"], "×" in plan["reason"]) == ("lock", False, False)
    assert "exact maths" in stale(locked)[0]


@needs_avx2
def test_edited_complex_arithmetic_is_not_fused(locked):
    body = "c[0] = a[0] * b[0] - a[1] * b[1]; c[1] = a[0] * b[1] + a[1] * b[0];"
    locked.write(
        {"lib/mix.c": f"void f(double *restrict c, double *restrict a, double *restrict b) {{ {body} }}\n"}
    )
    locked.check(f"{CTCC} {COMPILE}")
    listing = locked.check("objdump -d lib/mix.o").stdout
    assert b"vmul" in listing
    assert b"vfm" not in listing


def test_another_compiler_version_gets_no_profile(locked):
    edit_lock(locked, lambda _, build: build.update(compiler_version=build["compiler_version"] + "1"))
    assert "pgo" not in explain(locked, COMPILE)["settings"]
    assert "your flags are kept" in stale(locked)[0]


def test_a_missing_compiler_leaves_the_best_for_the_default_one(locked):
    edit_lock(
        locked,
        lambda lock, build: lock.update(
            family="clang", builds={"gcc": build, "clang": build | {"compiler_version": "999.0.0"}}
        ),
    )
    assert explain(locked, COMPILE)["settings"]["pgo"] == "on"
    assert "clang-999 is not on PATH" in stale(locked)[0]


@needs_avx2
def test_the_full_target_is_for_every_object_or_for_none(locked):
    assert explain(locked, COMPILE)["settings"]["target"] == "full"
    for target in (None, "portable", "nehalem"):
        plan = explain(locked, COMPILE, {"CTCC_TARGET": target})
        assert not any(word.startswith("-march") for word in plan["added"])
        assert (plan["settings"]["pgo"], "×" in plan["reason"]) == ("on", False)
    locked.write({"ctcc.toml": 'exclude = ["lib/answer.c"]\n'})
    assert "target" not in explain(locked, COMPILE)["settings"]
    assert explain(locked, "-O2 -c lib/answer.c")["reason_name"] == "opted-out"


def test_debug_builds_and_probes_pass_through(locked):
    locked.write({"conftest.c": "int main(void) { return 0; }\n"})
    for command in (
        "-O0 -g -c lib/mix.c",
        "-O2 conftest.c -o conftest",
        "-O2 -fsanitize=address -c lib/mix.c",
    ):
        assert explain(locked, command)["added"] == []


def test_a_link_that_fails_with_lto_still_succeeds(locked):
    # LTO cannot see that the assembly needs the function, and drops it.
    locked.write(
        {
            "lib/answer.c": "int answer(void) { return 42; }\nint hidden(void) { return 1; }\n"
            '__asm__(".data\\n.quad hidden\\n.text");\n'
        }
    )
    assert locked.check("make", THROUGH_CTCC).stderr == b""
    assert locked.check("./prog").stderr == b""


def test_a_missing_profile_is_left_out(locked):
    shutil.rmtree(locked / "ctcc-profiles")
    assert "pgo" not in explain(locked, COMPILE)["settings"]
    assert "is missing" in stale(locked)[0]


def test_settings_for_one_file_and_its_loop_reach_only_that_file(locked):
    edit_lock(
        locked,
        lambda _, build: build["files"].update(
            {"lib/mix.c": {"align": "64", "loop.0.0.unroll": "4", "loop.0.9.unroll": "2"}}
        ),
    )
    plan = explain(locked, COMPILE)
    assert "-falign-loops=64" in plan["added"]
    assert [(each["line"], each["directive"]) for each in plan["directives"]] == [(4, "#pragma GCC unroll 4")]
    assert "-falign-loops=64" not in explain(locked, COMPILE.replace("mix", "answer"))["added"]
    assert locked.check("make", THROUGH_CTCC).stderr == b""
    assert ("mix.c", "lock") in locked.decisions()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _, build: build["settings"].update(level="2 -DINJECTED"), "not a setting"),
        (lambda _, build: build["settings"].update({"-DINJECTED": "on"}), "not a setting"),
        (lambda _, build: build.update(profile="../../elsewhere"), "not the name of a profile"),
        (lambda _, build: build.update(compiler_version="../cc"), "not a compiler's version"),
        (lambda _, build: build.update(files=[]), "wrong kind"),
        (lambda lock, _: lock.update(version=2), "newer ctcc"),
    ],
)
def test_a_bad_lock_adds_nothing_and_says_why(locked, change, message):
    edit_lock(locked, change)
    assert message in locked.check(f"{CTCC} {COMPILE}").stderr.decode()
    assert b"-flto" not in (locked / "lib/mix.o").read_bytes()


def test_a_lock_saved_on_windows_is_read(locked):
    path = locked / "ctcc.lock"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert explain(locked, COMPILE)["settings"]["pgo"] == "on"
