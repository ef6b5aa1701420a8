"""A subject that builds nothing, and whose runs say where and when they happened.

Host b is ten times slower than host a, so a comparison across hosts would show at once.
"""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

from ctcc.tuning.cluster.station import Station
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.processes import Launch
from ctcc.tuning.space import Knob, Space
from ctcc.tuning.subject import Rules, TrialBuild

SPACE = Space([Knob("speed", tuple("123456"), required="1")])


@dataclass(frozen=True)
class Toy:
    folder: str
    meet: bool = False  # a candidate's build waits until both hosts are building one
    before_run: str = ":"  # shell text, in which $1 is the speed and $PPID the station

    def build(self, settings, workshop):
        speed, host, folder = settings["speed"], os.environ["HOST"], Path(self.folder)
        with (folder / "events").open("a", buffering=1) as events:
            print(host, "begin build", speed, file=events)
            if self.meet and speed != "1":
                (folder / f"building-{host}").touch()
                deadline = time.monotonic() + 60
                while len(list(folder.glob("building-*"))) < 2:
                    assert time.monotonic() < deadline, "the hosts do not work side by side"
                    time.sleep(0.02)
            print(host, "end build", speed, file=events)
        cost = 600 // int(speed) * (10 if host == "b" else 1)
        script = f"{self.before_run}; echo {host} begin run $1 >>events; sleep 0.01; "
        script += f"echo {host} end run $1 >>events; echo answer 42; echo cost {cost}"
        # As a path in a program would, the host changes the machine code.
        return TrialBuild(
            f"{host}-{speed}", 1, (Launch(("/bin/sh", "-c", script, "sh", speed), self.folder),)
        )


@contextlib.contextmanager
def open_station(toy: Toy):
    with LocalRunner(toy, Rules(metric=r"cost (\d+)", ignore_files=("events",))) as runner:
        yield Station(runner)


def variable(station, name: str) -> str | None:
    return os.environ.get(name)
