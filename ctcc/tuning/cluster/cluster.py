"""A cluster that is ready for searches."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

from ctcc.tuning.cluster.host import Connection
from ctcc.tuning.cluster.hosts import Hosts, HostSetup, Tally
from ctcc.tuning.cluster.roster import Group
from ctcc.tuning.cluster.runner import ClusterRunner
from ctcc.tuning.cluster.sent_files import SentFiles
from ctcc.tuning.cluster.station import Station
from ctcc.tuning.cluster.wire import Request, name_of, plain
from ctcc.tuning.runner import Value


class Cluster:
    """`variables` are those for which a station takes our value, or our lack of one."""

    def __init__(self, connection: Connection, group: Group, variables: list[str]) -> None:
        self._connection, self.group = connection, group
        self._variables = {name: os.environ.get(name) for name in variables}
        self._tally = Tally(set())

    @contextlib.contextmanager
    def runner(
        self,
        open_station: Callable[[Value], contextlib.AbstractContextManager[Station]],
        request: Value,
        sent: SentFiles | None = None,
    ) -> Iterator[ClusterRunner]:
        """Each host gets the files, and then enters `open_station(request)` in its copy of our folder."""
        sent = SentFiles() if sent is None else sent
        opening = Request("open", name_of(open_station), [sent.folder, plain(request)])
        setup = HostSetup(self.group, self._variables, sent, opening)
        with contextlib.closing(Hosts(self._connection, setup, self._tally)) as hosts:
            yield ClusterRunner(hosts)

    def summary(self) -> dict[str, Any]:
        return {
            "group": str(self.group),
            "hardware": self.group.hardware.to_json(),
            "compilers": self.group.compilers,
            "hosts": len(self._tally.used),
            "lost_workers": self._tally.lost,
        }
