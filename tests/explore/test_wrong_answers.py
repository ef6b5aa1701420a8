import pytest

from tests.exploring import METRIC, explain, explore, output_of, program
from tests.solvers import SOLVER_OPTIONS, solver

pytestmark = pytest.mark.needs("gcc")

CHEAP_AT_O3 = "built_at_o3() ? 10 : 100"
WRITES = """static int writes(void) {
    FILE *file = fopen("result.txt", "w");
    fprintf(file, "%d\\n", built_at_o3());
    return fclose(file);
}"""


def with_no_number(source):
    """For an answer of 0, which this format leaves out."""
    return source.replace("answer %d", "done%.0d")


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (program(CHEAP_AT_O3, "built_at_o3()"), []),
        (program(CHEAP_AT_O3, "built_at_o3() ? (abort(), 0) : 0"), []),
        (with_no_number(program(CHEAP_AT_O3, '0 * fprintf(stderr, "%d", built_at_o3())')), []),
        (program(CHEAP_AT_O3).replace("return 0;", "return built_at_o3();"), []),
        (program(CHEAP_AT_O3, "writes()", WRITES), ["--output", "result.txt"]),
        (program(CHEAP_AT_O3, "writes()", WRITES), []),
        (program(CHEAP_AT_O3, "built_at_o3()"), ["--check", "grep -q 'answer 0'"]),
        (program(CHEAP_AT_O3, "argc > 1 && built_at_o3()"), ["--run", "{}", "--run", "{} second"]),
    ],
    ids=["stdout", "crash", "stderr", "status", "file", "unnamed-file", "check", "second-workload"],
)
def test_a_build_with_another_answer_never_wins(tmp_path, monkeypatch, source, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.c").write_text(source)
    summary = explore(tmp_path, *METRIC, *options, "gcc", "-O2", "p.c", trials=2)
    assert summary["rejected"] > 0
    assert summary["speedup"] == 1
    assert "cost 100" in output_of(tmp_path / "a.out")
    assert "-O3" not in explain(tmp_path, "gcc", "-O2", "-c", "p.c")["added"]


def test_ignored_text_and_the_programs_own_path_may_differ(tmp_path):
    says = 'static int says(char *name) { return 0 * printf("%s built %d\\n", name, built_at_o3()); }'
    (tmp_path / "p.c").write_text(program(CHEAP_AT_O3, "says(argv[0])", says))
    summary = explore(tmp_path, *METRIC, "--ignore", r"built \d", "gcc", "p.c", trials=3)
    assert (summary["rejected"], summary["speedup"]) == (0, pytest.approx(10))


def test_allowances_accept_a_build_that_an_earlier_search_rejected(tmp_path):
    for name, text in solver(loose=True).items():
        (tmp_path / name).write_text(text)
    command = ("gcc", "-O2", "main.c", "work.c")
    strict = explore(tmp_path, *METRIC, "--exit-status", "3", *command, trials=3)
    assert strict["speedup"] == 1
    assert any("--abs-tolerance 1e-14" in each["detail"] for each in strict["candidates"])
    loose = explore(tmp_path, *METRIC, *SOLVER_OPTIONS, *command, trials=3)
    assert (loose["rejected"], loose["speedup"]) == (0, pytest.approx(2))


REASSOCIATES = """#include <stdio.h>
volatile double seen = 1e-13;
int main(void) {
    double small = seen, back = (small + 1.0) - 1.0;
    printf("value %.17g\\ncost %d\\n", 1e-12 + back * 1e-6, back == small ? 10 : 100);
}
"""


def test_value_changing_maths_needs_a_tolerance_and_stays_out_of_plain_compiles(tmp_path, monkeypatch):
    (tmp_path / "p.c").write_text(REASSOCIATES)
    exact = explore(tmp_path, *METRIC, "gcc", "p.c", trials=4)
    assert not any("math" in each["settings"] for each in exact["candidates"])
    loose = explore(tmp_path, *METRIC, "--tolerance", "1e-6", "gcc", "p.c", trials=4)
    assert (loose["best"]["math"], loose["speedup"]) == ("fast", pytest.approx(10))
    assert "-fassociative-math" not in explain(tmp_path, "gcc", "p.c")["added"]
    monkeypatch.setenv("CTCC_MATH", "fast")
    assert explain(tmp_path, "gcc", "p.c")["source"] == "measured"


def test_a_log_that_changes_in_length_is_set_aside_with_a_note(tmp_path):
    logs = """static int logs(void) {
        FILE *count = fopen("count", "a");
        fputc(0, count);
        for (long line = 0; line < ftell(count); line++) fputs("working\\n", stderr);
        return fclose(count);
    }"""
    (tmp_path / "p.c").write_text(with_no_number(program(CHEAP_AT_O3, "logs()", logs)))
    summary = explore(tmp_path, *METRIC, "gcc", "p.c", trials=3)
    assert summary["speedup"] == pytest.approx(10)
    assert any("standard error" in note for note in summary["notes"])
