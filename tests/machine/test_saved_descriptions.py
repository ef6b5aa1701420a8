import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctcc.errors import CtccError
from ctcc.machine.hardware import Cache, Gpu, Hardware, NumaNode

MACHINE = Hardware(
    architecture="x86_64",
    microarchitecture="zen3",
    vector_bits=256,
    vector_extensions=("avx2", "fma"),
    x86_level=3,
    tune_names=("znver3",),
    cores=2,
    caches=(Cache(1, "data", 32768, 8, 64),),
    numa_nodes=(NumaNode(0, (0, 1)),),
    gpus=(Gpu("Tesla T4", 15 << 30, "7.5"),),
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["level", "index"]), inner),
    max_leaves=3,
)


def test_a_description_survives_a_file():
    assert Hardware.from_json(json.loads(json.dumps(MACHINE.to_json()))) == MACHINE


@pytest.mark.parametrize(
    "name", ["zen -fplugin=x", "a,b", "zen\n", "-o", "@file", "../x", "", "Zen", "z" * 65, 3]
)
def test_a_tune_name_cannot_carry_anything_else(name):
    with pytest.raises(CtccError, match="'tune_names' must be"):
        Hardware.from_json(MACHINE.to_json() | {"tune_names": [name]})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "Upgrade ctcc"),
        ({"cores": True}, "'cores' must be a whole number"),
        ({"x86_level": 5}, "'x86_level' must be"),
        ({"architecture": "aarch64"}, "0 elsewhere"),
        ({"tune_names": "znver3"}, "'tune_names' must be a list"),
        ({"microarchitecture": "../../x"}, "'microarchitecture' must be"),
        ({"caches": [{"level": 1}]}, "'kind' in 'caches' is missing"),
        ({"gpus": [{"name": "\x1b[2J"}]}, "'name' in 'gpus' must be"),
    ],
)
def test_the_message_names_the_cause(change, cause):
    with pytest.raises(CtccError, match=cause):
        Hardware.from_json(MACHINE.to_json() | change)


@given(JSON)
def test_other_json_is_refused(data):
    with pytest.raises(CtccError, match="ctcc hardware --json"):
        Hardware.from_json(data)


@given(st.sampled_from(sorted(MACHINE.to_json())), JSON)
def test_a_changed_field_is_refused_or_kept_exactly(field, value):
    data = MACHINE.to_json() | {field: value}
    try:
        loaded = Hardware.from_json(data)
    except CtccError:
        return
    assert json.dumps(loaded.to_json()) == json.dumps(data)
