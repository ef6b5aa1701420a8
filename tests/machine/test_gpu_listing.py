import shutil

import pytest

from ctcc.machine.detect import detect_gpus, detect_hardware
from ctcc.machine.hardware import Gpu

SLEEP = shutil.which("sleep")


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(script):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return install


def test_gpus_are_listed_only_when_asked_for(nvidia_smi):
    nvidia_smi("echo 'NVIDIA H100 80GB HBM3, 81559, 9.0'; echo 'NVIDIA GB10, [N/A], 12.1'")
    assert detect_hardware().gpus == (
        Gpu("NVIDIA H100 80GB HBM3", 81559 << 20, "9.0"),
        Gpu("NVIDIA GB10", 0, "12.1"),
    )
    assert detect_hardware(with_gpus=False).gpus == ()


def test_a_driver_too_old_to_tell_the_compute_capability(nvidia_smi):
    nvidia_smi("case $1 in *compute_cap*) exit 2;; esac; echo 'Tesla K80, 11441'")
    assert detect_gpus() == (Gpu("Tesla K80", 11441 << 20, ""),)


@pytest.mark.parametrize(
    "script", [None, "echo 'Failed, 1, 1.0'; exit 9", "echo No devices were found", f"exec {SLEEP} 600"]
)
def test_an_absent_failing_or_hanging_tool_means_no_gpu(nvidia_smi, script):
    if script:
        nvidia_smi(script)
    assert detect_gpus(time_limit=0.2) == ()
