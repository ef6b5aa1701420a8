"""Whether predicted settings gain in the user's own runs of a job.

A run with the settings is compared only with a run with the defaults just before it, since the input and
the machine's load drift. Comparisons go on until one side leads by two.
"""

from ctcc.errors import CtccError
from ctcc.locations import data_folder, write_state

VERSION = 1
_DECISIVE_LEAD = 2
_RUNS_BETWEEN_CHECKS = 20
_LOSS = 1.03  # of the defaults' time


class History:
    """`settings` is a digest. Other settings start afresh, and a damaged file does too."""

    def __init__(self, workload: str, settings: str) -> None:
        self._path, self._settings = f"{data_folder()}/mpi-profiles/{workload}.times", settings
        self._lead = self._unchecked = 0  # wins less losses; runs since the last comparison
        self._default_seconds = 0.0  # of the last run, if it had the defaults
        try:
            with open(self._path, "rb") as file:
                version, *fields = file.read(200).decode().split()
            if int(version) > VERSION:
                raise CtccError(f"{self._path} was written by a newer ctcc. Upgrade ctcc, or delete it.")
            judged, lead, unchecked, seconds = fields
            self._default_seconds = float(seconds)
            if judged == settings:
                self._lead, self._unchecked = int(lead), int(unchecked)
        except (OSError, ValueError):
            pass

    @property
    def has_lost(self) -> bool:
        return self._lead <= -_DECISIVE_LEAD

    @property
    def wants_defaults(self) -> bool:
        """For the next run."""
        is_trusted = self._lead >= _DECISIVE_LEAD and self._unchecked < _RUNS_BETWEEN_CHECKS
        return self.has_lost or not (is_trusted or self._default_seconds)

    def add(self, had_settings: bool, seconds: float) -> None:
        """A run that failed takes infinitely long."""
        has_failed = seconds == float("inf")
        if had_settings and self._default_seconds:
            is_loss = seconds > _LOSS * self._default_seconds
            self._lead, self._unchecked = min(_DECISIVE_LEAD, self._lead + (-1 if is_loss else 1)), 0
        elif had_settings:
            self._unchecked += _RUNS_BETWEEN_CHECKS if has_failed else 1
        self._default_seconds = 0.0 if had_settings or has_failed else seconds
        fields = VERSION, self._settings, self._lead, self._unchecked, self._default_seconds
        write_state(self._path, " ".join(map(str, fields)).encode())
