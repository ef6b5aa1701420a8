"""`ctcc omp run` and `ctcc mpi run` without typer, whose import would outweigh a short program's gain."""

from __future__ import annotations

from ctcc.errors import CtccError

_OPTIONS = {"omp": (), "mpi": ("--name", "--timeout", "--tolerance")}
_SECONDS = {"s": 1, "m": 60, "h": 3600}


def launch_if_plain(tuner: str, words: list[str]) -> None:
    """Returns on any other option, and on a mistake, which the full command line then explains."""
    options, command = {}, list(words)
    try:
        while command[0].startswith("-") and (word := command.pop(0)) != "--":
            name, equals, value = word.partition("=")
            if name not in _OPTIONS[tuner]:
                return
            options[name] = value if equals else command.pop(0)
        if tuner == "omp":
            from ctcc.tuners.openmp.running import become_tuned

            become_tuned(command)
        from ctcc.tuners.mpi.job import MpiJob
        from ctcc.tuners.mpi.running import run_and_exit

        job, tolerance = MpiJob(command, options.get("--name")), float(options.get("--tolerance", 0))
        limit = _seconds(options["--timeout"]) if "--timeout" in options else None
    except (IndexError, ValueError, OSError, CtccError):
        return
    if 0 <= tolerance <= 1 and limit != 0:
        run_and_exit(job, tolerance, limit)


def _seconds(text: str) -> float:
    """Of a whole number with or without a one-letter unit; otherwise 0."""
    number, unit = (text[:-1], _SECONDS[text[-1]]) if text[-1] in _SECONDS else (text, 1)
    return float(number) * unit if number.isdigit() else 0
