import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctcc.report.html import render_report
from ctcc.report.redaction import Redactor, redacted


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("gcc -DA=1 -D B=2 -DC '-DF(x, y)=x y' a.c", "gcc -DA=... -D B=... -DC '-DF(x, y)=...' a.c"),
        ('gcc -DA=\\"x\\ y\\" -Wp,-DB=2 --define-macro=C=3', "gcc -DA=... -Wp,-DB=... --define-macro=C=..."),
        ("gcc -c '-DA=x y'", "gcc -c -DA=..."),
        ("cmake -DCMAKE_C_FLAGS:STRING='-O2 -g' .", "cmake -DCMAKE_C_FLAGS:STRING=... ."),
        ('A=1 b="x y" make C+=z&&D=2 {} <in', "A=... b=... make C+=...&&D=... {} <in"),
        ('A=$(cat x "y z") B=`a b` C=${D:-x y} run', "A=... B=... C=... run"),
        ("echo $(A=1 run) `B=2 run`", "echo $(A=... run) `B=... run`"),
        ("/bin/sh -ec 'A=\"x y\" ./run big'", "/bin/sh -ec 'A=... ./run big'"),
        ("ssh host 'cd a; A=\"x y\" run'", "ssh host 'cd a; A=...'"),
        ("mpirun -x A=1 -genv B 2 ./app", "mpirun -x A=... -genv B ... ./app"),
        ("srun --export=ALL,A=1 ./app", "srun --export=ALL,A=... ./app"),
        ("run A='never closed", "run A=..."),
        ("gcc -march=native --param x=4 -Wl,--wrap=malloc 'a b.c' --size=9", None),
    ],
)
def test_values_are_left_out_and_the_rest_stays(command, shown):
    assert Redactor().command(command) == (shown or command)


@given(st.text(" \n\t'\"\\$`(){};,=-Dx", max_size=12), st.sampled_from(["-DKEY=", "key="]), st.integers(0, 2))
def test_no_quoting_lets_a_value_through(noise, name, shells):
    words = ["make", f"{name}{noise}sesame{noise}", "all"]
    for _ in range(shells):
        words = ["sh", "-c", shlex.join(words)]
    shown = Redactor().command(shlex.join(words))
    assert "sesame" not in shown and "all" in shown


def test_no_part_of_a_page_repeats_a_value(make_summary):
    summary = make_summary(
        baseline=["gcc", '-DKEY="sesame"', "-DSEED=918273", "prog.c"],
        reproduce=["gcc -O3 '-DKEY=\"sesame\"' -DSEED=918273 prog.c"],
        workloads=["TOKEN=hunter2 pin=007 {} small", "{} large"],
        notes=["pin=007 {} small is brief.", "Set CTCC_TARGET=native to use this CPU."],
        patch="+++ b/prog.c.ctcc.h\n+  x[i] *= 918273u;\n",
    )
    summary["hot_loops"][0]["remarks"] = ["call to sesame"]
    summary["candidates"][6]["detail"] = (
        "API=swordfish cc -DA=tiger '-DB=x y lion' a.c\nerror: 'hunter2' is bad"
    )
    page = render_report(summary)
    for value in ("sesame", "918273", "hunter2", "007", "swordfish", "tiger", "lion"):
        assert value not in page
    for kept in ("-DSEED=...", "TOKEN=...", "CTCC_TARGET=native", "is bad", "commands in full"):
        assert kept in page
    assert "hunter2" in summary["workloads"][0]
    assert "commands in full" not in render_report(make_summary())


def test_what_ctcc_chose_stays(make_summary):
    own = ["env", "KEY=sesame", "./app"]
    launch = make_summary(tuner="openmp", baseline=own, command=["env", "OMP_NUM_THREADS=4", *own])
    assert redacted(launch)["reproduce"] == ["env OMP_NUM_THREADS=4 env KEY=... ./app"]
    project = make_summary(project="/p", reproduce=["export CC=ctcc CXX=ctcc++", "make KEY=sesame"])
    assert redacted(project)["reproduce"] == ["export CC=ctcc CXX=ctcc++", "make KEY=..."]
