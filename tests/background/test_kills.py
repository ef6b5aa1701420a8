import pytest

from benchmarks.kills import VICTIMS, kill_repeatedly


@pytest.mark.parametrize("kind", VICTIMS)
def test_a_kill_at_a_random_moment_damages_nothing(kind, tmp_path):
    assert kill_repeatedly(kind(tmp_path, seed=0), kills=1) == []
