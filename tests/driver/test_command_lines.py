import os

import pytest

from tests.sandbox import CTCC, MARK, OVERRUN, RECORD, SUM, is_tuned

pytestmark = pytest.mark.usefixtures("marked")
CLANG = pytest.mark.needs("clang-19")


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("gcc -c a.c", "default"),
        ("gcc -O2 -c a.c -o out/a.o", "default"),
        ("gcc -O2 -c a.c -o missing/a.o", "flags-refused"),
        ("gcc -O2 -S a.c", "default"),
        ("gcc -O0 -O2 -g -c a.c", "default"),
        ("gcc -O2 -c a.c -save-temps -fstack-usage -gsplit-dwarf -g", "default"),
        ("gcc -Xlinker -E main.c", "default"),
        ("gcc -O2 -Xlinker -O1 main.c -o program", "default"),
        ("gcc -O2 -c a.c -o /dev/null", "default"),
        ("gcc -c -- a.c", "flags-refused"),
        pytest.param("clang-19 -c -- a.c", "default", marks=CLANG),
        pytest.param("clang-19 -O2 -c -- a.c", "default", marks=CLANG),
        pytest.param("clang-19 -cc1 -emit-obj a.c", "other-grammar", marks=CLANG),
        pytest.param("clang-19 -Oz -c a.c", "size-build", marks=CLANG),
        pytest.param("clang-19 --target=wasm32 -O2 -c a.c", "unknown-platform", marks=CLANG),
        ("gcc -E a.c", "no-code-generated"),
        ("gcc -M a.c", "no-code-generated"),
        ("gcc -fsyntax-only a.c", "no-code-generated"),
        ("gcc -print-search-dirs", "no-code-generated"),
        ("gcc --version", "no-code-generated"),
        ("gcc -v", "no-source"),
        ("gcc", "no-source"),
        ("gcc missing.o", "no-source"),
        ("gcc -c missing.c", "stream"),
        ("gcc -c a.c -o", "unreadable-arguments"),
        ("gcc -c a.c --no-such-option", "preprocessing-failed"),
        ("gcc -O2 -S a.c -o -", "stream"),
        ("gcc -O2 -c a.c -MD -MF /dev/stdout", "stream"),
        ("gcc -O2 -c broken.c", "flags-refused"),
        ("gcc -O2 -O0 -c a.c", "debug-build"),
        ("gcc -O00 -c a.c", "debug-build"),
        ("gcc --optimize=0 -c a.c", "debug-build"),
        ("gcc -Og -c a.c", "debug-build"),
        ("gcc -g -c a.c", "debug-build"),
        ("gcc -Os -c a.c", "size-build"),
        ("gcc -O2 -fsanitize=address -c a.c", "instrumented"),
        ("gcc -O2 --sanitize=address -c a.c", "instrumented"),
        ("gcc -O2 --coverage -c a.c", "instrumented"),
        ("gcc -O2 -fpath-coverage -c a.c", "instrumented"),
        ("gcc -O2 --include-directory-after out --dumpdir out/ -c a.c", "default"),
        ("gcc -O2 -ffreestanding -c a.c", "freestanding"),
        ("gcc -O2 -c start.S", "other-language"),
        ("gcc -O2 -c k.cu", "other-language"),
        ("gcc -O2 -c conftest.c", "configure-probe"),
        ("gcc -O2 -c CMakeFiles/CMakeTmp/a.c", "configure-probe"),
        ("gcc -O2 -c CMakeFiles/CMakeScratch/TryCompile-x/a.c", "configure-probe"),
        ("gcc -O2 -c CMakeFiles/3.25/CompilerIdC/a.c", "configure-probe"),
        ("gcc -O2 -c a.c -o CMakeFiles/CMakeTmp/a.o", "configure-probe"),
    ],
)
def test_a_command_does_what_it_does_without_ctcc(box, command, decision):
    box.write({"k.cu": SUM})
    probes = ("CMakeTmp", "CMakeScratch/TryCompile-x", "3.25/CompilerIdC")
    box.write({f"CMakeFiles/{folder}/a.c": SUM for folder in probes})
    box.write({"conftest.c": SUM, "out/a.o": "old", "broken.c": "int f( {", "start.S": ".text\n"})
    outcome = box.compare(command)
    assert box.decision == decision
    if decision != "default":
        for name in outcome.files:
            if name.endswith(".o") and "--coverage" not in command:
                assert (box / name).read_bytes() == box.plain(name).read_bytes()


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("gcc -O2 -c a.c", "nothing-to-add"),
        ("gcc -O1 -g -c a.c", "nothing-to-add"),
        pytest.param("clang-19 -O3 -c a.c", "nothing-to-add", marks=CLANG),
        ("gcc -O2 -ffast-math -c a.c", "loose-math"),
        ("gcc -ffast-math -c a.c", "loose-math"),
        ("gcc -c level.c", "own-optimisation"),
    ],
)
def test_with_exact_maths_and_no_nest_the_object_is_the_compilers_own(box, command, decision):
    box.write({"level.c": f"#ifdef __OPTIMIZE__\n{SUM}#endif\n"})
    files = box.compare(command, {"CTCC_MATH": None}).files
    assert box.decision == decision
    [name] = [name for name in files if name.endswith(".o")]
    assert (box / name).read_bytes() == box.plain(name).read_bytes()


def test_nested_response_files_are_read_and_forwarded_as_they_are(box):
    box.write({"a.rsp": "@b.rsp -c a.c", "b.rsp": '-O0 "-DMSG=\\"a b\\""'})
    box.compare("gcc @a.rsp")
    assert box.decision == "debug-build"
    box.write({"b.rsp": f'-O2 "-DMSG=\\"a b\\""\r\n{RECORD}\r\n', "a.c": f"char m[] = MSG; {SUM}"})
    assert MARK in box.added("gcc @a.rsp")
    assert is_tuned(box / "a.o")
    assert b"a b\0" in (box / "a.o").read_bytes()


@pytest.mark.parametrize("content", ["@a.rsp -c a.c", "@missing -c a.c", "\ufeff-O2 -c a.c"])
def test_a_cyclic_or_unreadable_response_file_is_left_to_the_compiler(box, content):
    box.write({"a.rsp": content})
    box.compare("gcc @a.rsp")
    assert box.decision == "unreadable-arguments"


def test_a_response_file_that_is_a_pipe_is_left_unread(box):
    box.compare("gcc @/dev/stdin -c a.c", input=b"-O2")
    assert box.decision == "unreadable-arguments"


def test_a_language_holds_only_for_later_files(box):
    box.write({"a.c": f"int class; {SUM}", "b.c": "template <int n> int f() { return n; } int x = f<1>();"})
    assert box.compare(f"gcc -O2 {RECORD} -c a.c -x c++ b.c").status == 0
    assert is_tuned(box / "a.o")
    assert is_tuned(box / "b.o")


@pytest.mark.parametrize(
    "command", ["gcc -x c -c -", "gcc -x c -c /dev/stdin", "gcc -imacros /dev/stdin -c a.c"]
)
def test_standard_input_is_the_compilers(box, command):
    assert box.compare(command, input=b"int x;\n").status == 0
    assert box.decision == "stream"


def test_several_sources_stay_one_command(box):
    box.compare([box.spy(), "-O2", "-c", "a.c", "main.c"])
    plain, tuned = box.compiles()
    assert tuned[-3:] == plain[-3:]
    assert MARK in tuned


def test_removing_the_added_words_restores_the_command(box):
    arguments = ["main.c", "-Lx", "-isystem", "-O0", "-O2", "-lm", "-lc", "-lm", "-D", "X= ", "-o", "program"]
    box.compare([box.spy(), *arguments])
    _, tuned = box.calls("program")
    assert tuned[:5] + tuned[-7:] == arguments
    assert MARK in tuned[5:-7]


@pytest.mark.parametrize(
    ("options", "env"),
    [
        ("-MD -MF a.d", {}),
        ("-MMD -MP -MT x -MQ 'y$'", {}),
        ("-Wp,-MD,a.d", {}),
        ("-Wp,-DA,-MD,a.d,-DB", {}),
        ("-Xpreprocessor -MD -Xpreprocessor a.d", {}),
        ("", {"DEPENDENCIES_OUTPUT": "a.d"}),
    ],
)
def test_only_the_compile_writes_the_dependency_file(box, options, env):
    box.write({"a.c": f'#include "a.h"\n{OVERRUN}', "a.h": "#if defined A != defined B\n#error\n#endif\n"})
    box.compare(f"{box.spy()} -Wall -c a.c {options}", env)
    assert box.decision == "default"
    assert (box / "a.d").read_text() == box.plain("a.d").read_text()
    assert "a.d" not in "".join(*box.calls("-fpch-preprocess"))


def test_a_verbose_compile_is_still_a_compile(box):
    assert MARK.encode() in box.check([CTCC, "gcc", "-v", "-c", "a.c"]).stderr
    assert (box / "a.o").exists()


def test_a_link_gets_no_flags(box):
    box.check("gcc -fPIC -c a.c")
    assert box.added("gcc -shared a.o", {"CTCC_MATH": "fast"}) == []


def test_only_the_compiler_touches_the_output(box):
    box.write({"broken.c": "int f( {", "broken.o": "old"})
    (box / "link.o").symlink_to("target.o")
    box.compare("gcc -O2 -c broken.c")
    box.compare("gcc -O2 -c a.c -o link.o")
    assert (box / "link.o").is_symlink() == box.plain("link.o").is_symlink()


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "no_SUCH.locale"])
def test_paths_with_spaces_quotes_and_other_encodings(box, locale):
    source = os.fsdecode(b"d\xe9j\xe0 vu/caf\xc3\xa9 \"$x' \\.c")
    box.write({source: f"static int unused; {SUM}"})
    outcome = box.compare(
        ["gcc", "-O2", "-Wall", RECORD, "-c", source, "-o", f"{source}.o"], {"LC_ALL": locale}
    )
    assert b"unused" in outcome.stderr
    assert is_tuned(box / f"{source}.o")


def test_a_source_is_not_read_where_the_options_rule_out_nests(box):
    box.check([CTCC, box.spy(), "-O2", "-fstack-usage", "-c", "a.c"], {"CTCC_MATH": None})
    assert (box.decision, len(box.calls("a.c"))) == ("nothing-to-add", 1)
