"""An object with a rewritten nest serves wherever the plain one would."""

import hashlib
import re

import pytest

from ctcc.driver.nests import additions
from ctcc.program.patch import render_patch
from tests.loops.programs import COMPILERS, CXX, DRIVER, PRODUCT, explained, is_rewritten, same_output
from tests.sandbox import CTCC, job_in, needs_avx2

pytestmark = needs_avx2


@pytest.fixture(autouse=True)
def sources(box):
    box.write({"product.c": PRODUCT, "main.c": DRIVER})


@pytest.mark.needs("qemu-x86_64")
@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_program_runs_on_a_cpu_without_avx(box, compiler):
    printed = same_output(
        box, [compiler, "-O2", "-Wall", "-Wextra", "-pedantic-errors", "product.c", "main.c"]
    )
    for cpu in ("Nehalem", "Haswell"):
        assert box.check(["qemu-x86_64", "-cpu", cpu, "./a.out"]).stdout == printed


@pytest.mark.needs("ld.lld-19", "ld.gold")
@pytest.mark.parametrize("compiler", COMPILERS)
def test_it_links_anywhere(box, compiler):
    root = PRODUCT.replace("= sum;", "= __builtin_sqrt(sum);")
    box.write(
        {
            "product.c": root,
            "twin.c": root.replace("product", "twin"),
            "bare.c": PRODUCT + "void _start(void) {}",
        }
    )
    box.check([CTCC, compiler, "-O2", "-fPIC", "-c", "product.c", "twin.c", "bare.c", "main.c"])
    assert all(is_rewritten(box / name) for name in ("product.o", "twin.o", "bare.o"))
    box.check([compiler, "product.c", "main.c", "-lm"])
    expected = box.check(["./a.out"]).stdout
    lld = "--ld-path=ld.lld-19" if compiler != "gcc" else "-fuse-ld=gold"
    for flags in (["-static"], ["-no-pie", "-Wl,--gc-sections,-z,noexecstack,--fatal-warnings"], [lld]):
        assert not box.check([compiler, *flags, "main.o", "product.o", "twin.o", "-lm"]).stderr
        assert box.check(["./a.out"]).stdout == expected
    box.check([compiler, "-shared", "-Wl,-z,defs,-z,text", "product.o", "twin.o", "-lm", "-o", "libp.so"])
    assert b"ctcc" not in box.check("nm -D libp.so").stdout
    box.check([compiler, "-nostdlib", "-static", "bare.o"])
    # A missing library is still an error, and not a null pointer.
    assert box.run([compiler, "main.o", "product.o"]).status


@pytest.mark.parametrize("compiler", COMPILERS)
def test_warnings_and_dependencies_are_those_of_the_real_source(box, compiler):
    box.write(
        {
            "src/p.c": '#include "../sizes.h"\n' + PRODUCT.replace("double sum", "int unused; double sum"),
            "sizes.h": "",
        }
    )
    assert b"unused" in box.compare([compiler, "-O2", "-Wall", "-MMD", "-c", "src/p.c"]).stderr
    assert is_rewritten(box / "p.o")
    assert (box / "p.d").read_text() == box.plain("p.d").read_text()


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("is_absolute", [False, True])
def test_the_object_repeats_and_its_debug_information_names_the_real_files(box, compiler, is_absolute):
    text = (
        '#include "twice.h"\n' + PRODUCT.replace("= sum;", "= twice(sum);") + "const char *name = __FILE__;"
    )
    box.write({"src/p.c": text, "src/twice.h": "static inline double twice(double x) { return x + x; }"})
    source = str(box / "src/p.c") if is_absolute else "src/p.c"
    command = [compiler, "-O2", "-g", f"-ffile-prefix-map={box.folder}=/project", "-c", source]
    box.compare(command)
    first = (box / "p.o").read_bytes()
    box.check([CTCC, *command])
    assert is_rewritten(box / "p.o")
    assert (box / "p.o").read_bytes() == first

    def paths(path):
        return set(re.findall(rb"[\w/.-]*(?:p\.c|twice\.h|/src|/project)\b", path.read_bytes()))

    assert paths(box / "p.o") == paths(box.plain("p.o"))
    lines = box.check("objdump --dwarf=decodedline p.o").stdout.decode()
    assert {int(each) for each in re.findall(r"p\.c +(\d+)", lines)} <= set(range(text.count("\n") + 1))
    assert (hashlib.md5(text.encode()).digest() in first) == (compiler != "gcc")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_program_reports_its_own_file_line_and_column(box, compiler):
    code = """#include <cstdio>
#include <source_location>
#define EACH(i, n) for (int i = 0; i < (n); i++)
static void here(std::source_location at = std::source_location::current()) {
    std::printf("%s %s %u %u\\n", at.file_name(), __BASE_FILE__, at.line(), at.column());
}
double a[999], b[999];
int main(int count, char **) {
\tif (count) EACH(i, 900 + count) a[i] = b[i] / 3 + a[i] / 7; else here(); here();
    here();
}"""
    box.write({"src/where.cpp": code})
    same_output(box, [CXX[compiler], "-O2", "-std=c++20", "src/where.cpp"])


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "saved",
    [b"\xef\xbb\xbf" + PRODUCT.replace("\n", "\r\n").encode(), b"/* \xe9 */" + PRODUCT.encode() + b"// \\"],
    ids=["bom-crlf", "latin1-unended"],
)
def test_a_source_as_editors_save_it(box, compiler, saved):
    (box / "my é.c").write_bytes(saved)
    same_output(box, [compiler, "-O2", "-w", "my é.c", "main.c"])


def test_the_input_character_set_applies_once(box):
    (box / "product.c").write_bytes(
        b'#include <stdio.h>\n__attribute__((constructor)) void greet(void) { puts("\xe9"); }\n'
        + PRODUCT.encode()
    )
    assert same_output(box, "gcc -O2 -finput-charset=latin1 product.c main.c").startswith("é".encode())


@pytest.mark.parametrize(
    "flag",
    [
        "-fstack-usage",
        "-gsplit-dwarf",
        "-save-temps",
        "-ftrapv",
        "-fno-unroll-loops",
    ],
)
def test_no_nest_is_rewritten_where_the_command_asks_for_something_else(box, flag):
    box.compare(["gcc", "-O2", flag, "-c", "product.c"])
    assert not is_rewritten(box / "product.o")
    assert all(nest["reason"] for nest in explained(box, PRODUCT, flag)["nests"])


@pytest.mark.needs("clang-19")
@pytest.mark.parametrize(
    ("before", "cause"),
    [
        ('__attribute__((target("fma")))', "attribute `target`"),
        ("#define PACKING 1\n#pragma pack(PACKING)\n", "#pragma pack"),
        ("#pragma clang fp reassociate(on)\n", "#pragma clang fp"),
        ("#line 70\n", "#line"),
        ("#define n n + 0\n", "macro"),
    ],
)
def test_no_nest_is_rewritten_where_the_text_may_mean_something_else(box, before, cause):
    plan = explained(
        box,
        PRODUCT.replace("    for (int i", f"{before}    for (int i")
        if "define n" in before
        else before + PRODUCT,
        compiler="clang-19",
    )
    assert not any(nest["schedule"] for nest in plan["nests"])
    assert (
        any(cause in (nest["reason"] or "") for nest in plan["nests"])
        or plan["reason_name"] == "own-optimisation"
    )


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("include", ['"include/product.h"', "<product.h>"])
def test_a_nest_in_a_header_is_rewritten_where_it_is_used(box, compiler, include):
    unused = PRODUCT.replace("void product", "static inline void unused").replace("sum +=", "sum -=")
    header = f"#pragma once\n{unused}static inline {PRODUCT}"
    box.write({"include/product.h": header, "main.c": f"#include {include}\n#include {include}\n{DRIVER}"})
    same_output(box, [compiler, "-O2", "-Iinclude", "main.c"])
    assert len(set(re.findall(rb"ctcc_nest_[0-9a-f]+", (box / "a.out").read_bytes()))) == 1


@pytest.mark.parametrize("flags", [[], ["-fopenmp"]])
def test_a_nest_in_a_parallel_loop_is_rewritten(box, flags):
    before = "for (int i"
    box.write(
        {"product.c": PRODUCT.replace(before, f'_Pragma("omp parallel for if (out != left)")\n{before}')}
    )
    same_output(box, ["gcc", "-O2", *flags, "product.c", "main.c"])


@pytest.mark.needs("clang-19")
def test_clangs_fused_multiply_adds_are_followed(box):
    unfused = same_output(box, "clang-19 -O2 -march=haswell -ffp-contract=off product.c main.c")
    assert same_output(box, "clang-19 -O2 -march=haswell product.c main.c") != unfused


@pytest.mark.needs("patch")
def test_a_patch_builds_as_c89_and_follows_a_changed_macro(box):
    code = """#include <stdio.h>
double x[999] = {8}, y[999];
int main(int count, char **words) {
    int i;
    for (i = 0; i < 998 + count; i++) y[i] = x[i] / SCALE;
    return printf("%g", y[0]) < 0;
}
"""
    box.write({"main.c": code})
    job = job_in(box.folder, "gcc -O2 -std=c89 -DSCALE=5.0 main.c")
    box.check("patch -p1", input=render_patch({}, additions(job, {"nests": "on"})).diff.encode())
    for scale, printed in (("5.0", b"1.6"), ("4.0", b"2")):
        box.check(f"gcc -O2 -std=c89 -DSCALE={scale} main.c")
        assert (box.check(["./a.out"]).stdout, is_rewritten(box / "a.out")) == (printed, scale == "5.0")


@pytest.mark.needs("patch")
@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_patch_is_plain_indented_code_with_the_same_results(box, compiler):
    command = [compiler, "-O2", "-Wall", "-Wextra", "-Werror", "product.c", "main.c"]
    box.check(command)
    expected = box.check(["./a.out"]).stdout
    diff = render_patch({}, additions(job_in(box.folder, command), {"nests": "on"})).diff
    box.check("patch -p1", input=diff.encode())
    assert "\n        for (" in (box / "product.c.ctcc.h").read_text()
    assert "\n        int ctcc_done = 0;\n" in (box / "product.c").read_text()
    for language in ("c", "c++"):
        box.check([compiler, "-x", language, *command[1:]])
        assert is_rewritten(box / "a.out")
        assert box.check(["./a.out"]).stdout == expected


@pytest.mark.needs("gcc")
def test_generated_code_fuses_as_gcc_does_or_leaves_the_nest(box):
    """At -O3 a sum's vector body is unfused, and its remainder fused."""
    box.write({"product.c": PRODUCT, "main.c": DRIVER})
    fused = same_output(box, "gcc -O2 -march=haswell product.c main.c")
    box.check("gcc -O2 product.c main.c")
    assert fused != box.check("./a.out").stdout
    rows = explained(box, PRODUCT.replace("k * n + j", "j * n + k"), "-O3", "-march=haswell")["nests"]
    assert rows and all("-ffp-contract=off would allow it" in row["reason"] for row in rows)


CMAKES_WAY = "-Xclang -include-pch -Xclang p.h.gch -Xclang -include -Xclang p.h"


@pytest.mark.parametrize(
    ("compiler", "use"),
    [
        pytest.param(compiler, use, marks=pytest.mark.needs(compiler))
        for compiler, use in [("gcc", "-include p.h"), ("gcc", "-DOWN"), ("clang-19", CMAKES_WAY)]
    ],
)
def test_a_precompiled_header_costs_no_nest_unless_it_is_stale(box, compiler, use):
    header = "#ifndef P\n#define P\nstatic inline double part(double x) { return x / %d; }\n#endif\n"
    source = """#ifdef OWN
    #include "p.h"
    #endif
    int printf(const char *, ...);
    double x[99] = {1};
    int main(int count, char **words) {
        for (int i = 0; i < 98 + count; i++) x[i] += part(x[i]);
        printf("%a", x[0]);
    }"""
    box.write({"p.h": header % 3, "m.c": source})
    box.check(f"{compiler} -O2 -x c-header p.h -o p.h.gch")
    printed = same_output(box, f"{compiler} -O2 -Winvalid-pch {use} m.c")
    if compiler == "gcc":
        box.write({"p.h": header % 7})
        assert same_output(box, f"gcc -O2 {use} m.c", rewritten=False) == printed
    else:  # clang refuses a stale one itself, but not one that was made with more macros.
        box.write({"p.h": header % 3 + "#ifdef MORE\n#define part(x) (x) / 9\n#endif\n"})
        box.check(f"{compiler} -O2 -DMORE -x c-header p.h -o p.h.gch")
        assert same_output(box, f"{compiler} -O2 {use} m.c", rewritten=False) != printed


@pytest.mark.needs("gcc")
def test_what_gcc_fuses_after_simplifying_is_not_taken_for_what_is_written(box):
    bodies = [
        "p[i] = w[i] + u[i] * v[i] * 1.0;",
        "double t = u[i] * v[i]; p[i] = w[i] + t * one;",
        "double x = u[i], y = v[i], z = w[i]; p[i] = 2 * mix(x, y, z, x); q[i] = mix(z, x, x, y);",
        "p[i] = -axpy(u[i], 1 / (u[i] + 9) * 0 + 1, -u[i]) * 2; q[i] = axpy(w[i], v[i], u[i]);",
        "p[i] = -axpy(u[i], w[0], -u[i]) / w[0];",
        "p[i] = w[i] - u[i] * v[i] * 0.3; q[i] = u[i] * w[i] - v[i] * v[i];",
    ]
    functions = "".join(
        f"__attribute__((noipa)) void f{number}(int n, double *u, double *v, double *w, double *p, double *q)"
        f"{{ const double one = 1;\nfor (int i = 0; i < n; i++) {{ {body} }} }}\n"
        for number, body in enumerate(bodies)
    )
    calls = "".join(f"f{number}(400, u, v, w, p, q), show();" for number in range(len(bodies)))
    source = f"""int printf(const char *, ...);
    static inline double mix(double a, double x, double b, double y) {{ return a * x + b * y; }}
    static inline double axpy(double a, double x, double y) {{ return a * x + y; }}
    {functions}
    double u[400], v[400], w[400], p[400], q[400];
    void show(void) {{ for (int i = 0; i < 400; i++) printf("%a %a\\n", p[i], q[i]); }}
    int main(void) {{
        for (int i = 0; i < 400; i++) u[i] = 1.0 / (i + 3), v[i] = i / 7.0, w[i] = 1.0 / (i + 1);
        {calls}
    }}"""
    box.write({"m.c": source})
    same_output(box, "gcc -O2 -march=haswell m.c")


@pytest.mark.needs("gcc")
def test_a_complex_product_by_hand_keeps_the_bits_that_the_vectoriser_gives_it(box, eager):
    """gcc 12.2 fuses it although it is told not to."""
    code = """#include <stdio.h>
    __attribute__((noipa)) void f(int n, double *y, const double *x, double re, double im) {
        for (int i = 0; i < n; i++) {
            double a = x[2 * i], b = x[2 * i + 1];
            y[2 * i] += re * a - im * b, y[2 * i + 1] += re * b + im * a;
        }
    }
    double x[2000], y[2000];
    int main(void) {
        for (int i = 0; i < 2000; i++) x[i] = 1.0 / (i + 3);
        f(1000, y, x, 0.3, 0.7);
        for (int i = 0; i < 2000; i++) printf("%a\\n", y[i]);
    }"""
    box.write({"m.c": code})
    assert box.compare("gcc -O3 -march=haswell -ffp-contract=off m.c").status == 0
    assert box.check("./a.out").stdout == box.check([box.plain("a.out")]).stdout


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_command_that_links_is_compiled_once_when_warm_and_the_linker_is_still_heard(box, compiler):
    box.write({"product.c": PRODUCT + "static int unused;\n", "main.c": DRIVER, "more.c": ""})
    box.check("gcc -c more.c")
    box.settle()
    command = [box.spy(compiler), "-O2", "-Wall", "product.c", "main.c", "more.o", "-o", "program"]
    messages = box.check(command).stderr
    assert b"unused" in messages and box.check([CTCC, *command]).stderr == messages
    (box.tools / "calls").unlink()
    assert box.check([CTCC, *command]).stderr == messages
    assert len(box.calls("program")) == 1 and is_rewritten(box / "program")
    box.write({"more.c": "char *gets(char *); void ask(char *line) { gets(line); }"})
    box.check("gcc -w -c more.c")
    messages = box.check(command).stderr
    assert b"dangerous" in messages and box.check([CTCC, *command]).stderr == messages
