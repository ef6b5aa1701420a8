"""What the user asked `ctcc tune` to do."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ctcc.driver.preferences import PROJECT_FILE
from ctcc.driver.project_file import read_project_file
from ctcc.errors import CtccError
from ctcc.tuning.subject import Rules


@dataclass(frozen=True)
class Project:
    """The commands are the user's shell text. Each runs at the top of a copy of `root`."""

    root: Path
    build: str
    runs: tuple[str, ...]
    clean: str | None = None
    configure: str | None = None
    held_out: str | None = None
    outputs: tuple[str, ...] = ()
    rules: Rules = field(default_factory=Rules)

    @property
    def has_commands(self) -> bool:
        """Without any, background sampling searches the nests of its compiles."""
        return any((self.build, self.runs, self.clean, self.configure, self.held_out, self.rules.check))

    def checked(self) -> "Project":
        if not self.build.strip() or not self.runs or not all(run.strip() for run in self.runs):
            raise CtccError(
                "Tuning needs a command that builds the project and one that runs it, as in: "
                f"ctcc tune --build 'make -j' --run './app input'. {PROJECT_FILE} can hold them too."
            )
        if self.root in (Path.home(), Path("/")):
            raise CtccError(f"ctcc would copy all of {self.root}. Run it in the project's own folder.")
        return self


def commands_in_file(root: Path) -> dict[str, str | tuple[str, ...]]:
    """Those of the `ctcc.toml` in `root`, by the names of Project's fields. Another user's is ignored."""
    path = root / PROJECT_FILE
    if not path.is_file() or path.stat().st_uid != os.geteuid():
        return {}
    values = read_project_file(str(path))
    commands: dict[str, str | tuple[str, ...]] = {
        name: values[name] for name in ("build", "clean", "configure", "held_out") if name in values
    }
    if runs := values.get("run"):
        commands["runs"] = (runs,) if isinstance(runs, str) else tuple(runs)
    return commands
