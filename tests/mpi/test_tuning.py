import json
from pathlib import Path

from msgspec.structs import replace

from ctcc.store.database import Store
from tests.mpi.launching import MPICH, OPEN_MPI, ctcc_mpi, explained

# The ranks report a time that depends on the settings alone, so that noise decides nothing.
RANK = """
"$@" || exit
[ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 0 ] || exit 0
if [ -n "$OMPI_MCA_btl_vader_max_send_size$UCX_MM_SEG_SIZE" ]; then echo "cost 1"; echo "answer $TUNED"
else echo "cost 2"; echo "answer 42"; fi
"""


def tuned(mpi, monkeypatch, answer):
    monkeypatch.setenv("TUNED", answer)
    Path("rank.sh").write_text(RANK)
    job = [*mpi.launcher(), "sh", "rank.sh", mpi.build("actor.c"), "echo", "12000"]
    return job, json.loads(
        ctcc_mpi("tune", "--budget", 1, "--metric", r"cost (\d)", "--json", "--", *job).stdout
    )


@MPICH.needed
def test_a_confirmed_winner_is_stored_and_used(mpich, monkeypatch):
    job, summary = tuned(mpich, monkeypatch, "42")
    assert (summary["speedup"], summary["interval"], summary["trials"], summary["rejected"]) == (
        2,
        [2, 2],
        1,
        0,
    )
    decision = explained(job)
    assert summary["best"]
    assert (decision["source"], decision["settings"]) == ("measured", summary["best"])

    # An imported record can select a known knob's value, and nothing else.
    verdict = Store().runs("mpi")[-1]
    later = verdict.measured_at + 1
    Store().add(
        [
            replace(verdict, settings=each, measured_at=later)
            for each in ({"LD_PRELOAD": "x"}, {"eager_limit": "1"})
        ]
    )
    assert explained(job)["settings"] == summary["best"]


@OPEN_MPI.needed
def test_settings_that_change_the_output_are_rejected(open_mpi, monkeypatch):
    job, summary = tuned(open_mpi, monkeypatch, "41")
    assert (summary["rejected"], summary["best"], summary["speedup"]) == (1, {}, 1)
    assert explained(job)["command"] == job
