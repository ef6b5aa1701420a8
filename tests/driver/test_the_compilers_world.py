"""The compiler must not be able to tell that ctcc started it."""

import os
import shutil
import signal
import subprocess

import pytest

from tests.sandbox import CTCC, RECORD, is_tuned

pytestmark = pytest.mark.usefixtures("marked")
# A gcc that, when it compiles, first prints all that it inherited.
WITNESS = r"""
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
extern char **environ;
int main(int count, char **words) {
  if (!strcmp(words[count - 2], "-c")) {
    char folder[4096], is_open[64];
    for (int number = 0; number < 64; number++) is_open[number] = fcntl(number, F_GETFD) != -1;
    FILE *out = fopen(REPORT, "w");
    for (int number = 0; number < 64; number++) fprintf(out, "fd %d %d%c", number, is_open[number], 0);
    for (char **entry = environ; *entry; entry++) fprintf(out, "env %s%c", *entry, 0);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, 0, &blocked);
    for (int number = 1; number < 32; number++) {
      struct sigaction action;
      sigaction(number, 0, &action);
      int ignored = action.sa_handler == SIG_IGN;
      fprintf(out, "signal %d %d %d%c", number, ignored, sigismember(&blocked, number), 0);
    }
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    int mask = umask(0);
    umask(mask);
    fprintf(out, "%s %o %s %d %lu", words[0], mask, getcwd(folder, sizeof folder), getpgrp(), stack.rlim_cur);
    fclose(out);
  }
  words[0] = GCC;
  execv(GCC, words);
}
"""
BOTH_PATHS = pytest.mark.parametrize(("level", "decision"), [("-O0", "debug-build"), ("-O2", "default")])


@pytest.fixture(scope="module")
def witness(tmp_path_factory):
    folder = tmp_path_factory.mktemp("witness")
    definitions = [f'-DREPORT="{folder}/report"', f'-DGCC="{shutil.which("gcc")}"']
    command = ["gcc", *definitions, "-x", "c", "-", "-o", folder / "gcc"]
    subprocess.run(command, input=WITNESS.encode(), check=True)
    return folder / "gcc"


def assert_same_world(box, witness, level, env=None, **options):
    worlds = []
    # The launcher repeats a pass-through by itself.
    for prefix in ([], [CTCC], [CTCC])[: 3 if level == "-O0" else 2]:
        box.check([*prefix, witness, level, "-c", "a.c"], env, **options)
        worlds.append(sorted((witness.parent / "report").read_bytes().split(b"\0")))
        (witness.parent / "report").unlink()
    assert worlds[0] == worlds[1] == worlds[-1]


@BOTH_PATHS
@pytest.mark.parametrize(
    "env",
    [
        {"LANG": "C", "LC_ALL": None, "LC_CTYPE": None, "PWD": None, "SHLVL": None, "_": None},
        {
            "odd.name": "1",
            "1st": "",
            "a b": "\n=\udcff",
            "PWD": "/wrong",
            "IFS": "A",
            "OPTIND": "7",
            "PS1": "",
        },
        {"odd.name": "1", "PWD": None} | {f"HUGE_{index}": "x" * 100_000 for index in range(9)},
    ],
    ids=["C locale", "odd", "huge"],
)
def test_environment(box, witness, level, decision, env):
    assert_same_world(box, witness, level, env)
    assert box.decision == decision


def test_an_empty_environment_stays_empty(box, witness):
    # With no HOME, the account's own home folder would get a journal.
    assert_same_world(box, witness, "-O0", dict.fromkeys(os.environ) | {"CTCC_DISABLE": "1"})


@BOTH_PATHS
def test_signals_umask_and_inherited_descriptors(box, witness, level, decision):
    def prepare():
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGPIPE):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])
        os.umask(0o027)
        for number in (3, 4, 9, 10, 11):
            os.dup2(0, number)
        os.close(0)

    assert_same_world(box, witness, level, preexec_fn=prepare, close_fds=False)
    assert box.decision == decision


@pytest.mark.parametrize("closed", [(1,), (2,), (0, 1, 2)])
def test_closed_standard_streams(box, witness, closed):
    def close():
        for number in closed:
            os.close(number)

    assert_same_world(box, witness, "-O0", preexec_fn=close)
    assert box.compare(f"gcc -O2 {RECORD} -c a.c", preexec_fn=close).status == 0
    assert is_tuned(box / "a.o")


def test_a_folder_as_standard_input(box):
    folder = os.open(box.root, os.O_RDONLY)
    assert box.compare("gcc -O2 -c a.c", stdin=folder).status == 0
    os.close(folder)


def test_where_the_caller_ignores_its_children(box):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    box.compare("gcc -O2 -c a.c", preexec_fn=prepare)
    assert box.decision == "default"


def test_the_builds_own_python_settings_do_not_reach_ctcc(box, witness):
    modules = ("os", "re", "json", "site", "sitecustomize", "binascii", "tree_sitter", "ctcc/__init__")
    box.write({f"{module}.py": "raise SystemExit(9)" for module in modules})
    poison = dict.fromkeys(("PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "VIRTUAL_ENV"), str(box.folder))
    poison |= dict.fromkeys(
        ("PYTHONVERBOSE", "PYTHONINSPECT", "PYTHONPROFILEIMPORTTIME", "PYTHONDEVMODE"), "1"
    )
    poison |= dict.fromkeys(("PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__"), "/missing/bin/python")
    poison |= dict.fromkeys(("PYTHONIOENCODING", "PYTHONHASHSEED", "PYTHONMALLOC", "PYTHONUTF8"), "nonsense")
    box.compare("gcc -O2 -c a.c", poison)
    assert box.decision == "default"
    assert_same_world(box, witness, "-O2", poison)
