import pytest

WINNER = {"compiler": "clang-19", "level": "3", "polly": "on"}


def candidate(number):
    failed = number % 7 == 0
    speedup = None if failed else 0.3 + number * 37 % 100 / 40
    return {
        "number": number,
        "settings": WINNER,
        "origin": "seed",
        "outcome": "build-failed" if failed else "measured",
        "speedup": speedup,
        "interval": speedup and [speedup * 0.95, speedup * 1.05],
        "detail": "error: unknown argument" if failed else "",
    }


@pytest.fixture
def make_summary():
    def make(trials=20, **changes):
        return {
            "version": 1,
            "finished_at": 1_700_000_000,
            "sources": ["prog.c"],
            "output": "prog",
            "machine": "zen4",
            "objective": "time",
            "metric": None,
            "workloads": ["{} small", "{} large"],
            "speedup": 2.41,
            "interval": [2.33, 2.52],
            "confirmed": True,
            "interrupted": False,
            "trials": trials,
            "rejected": 0,
            "best": WINNER,
            "workload_speedups": [2.2, 2.64],
            "baseline": ["gcc", "-O2", "prog.c"],
            "baseline_costs": [0.12, 1.4],
            "command": ["clang-19", "-O3", "prog.c"],
            "reproduce": ["clang-19 -O3 prog.c"],
            "patch": "--- a/prog.c\n+++ b/prog.c\n@@ -8,1 +8,2 @@\n+#pragma unroll 4\n for (;;)\n",
            "contributions": [{"knobs": ["level"], "speedup": 1.37, "interval": None, "flags": ["-O3"]}],
            "hot_loops": [
                {
                    "file": "prog.c",
                    "line": 8,
                    "function": "relax",
                    "share": 0.9,
                    "remarks": ["loop not vectorized"],
                    "directives": ["#pragma unroll 4"],
                }
            ],
            "by_compiler": {},
            "candidates": [candidate(number) for number in range(1, trials + 1)],
            "notes": ["The machine was busy."],
            "seconds": {"building": 12.0, "running": 7.0, "own": 1.0},
        } | changes

    return make
