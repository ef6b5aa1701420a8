"""The knobs that are ctcc's to set for one job, and the launch that has them set."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace

from ctcc.driver.target import this_machine
from ctcc.tuners.mpi.job import MpiJob
from ctcc.tuners.mpi.library import Library
from ctcc.tuners.mpi.parameters import PLACEMENT, Control, Variables, controls_of
from ctcc.tuners.mpi.profile import Profile, operation_of
from ctcc.tuning.processes import Launch
from ctcc.tuning.space import Knob, Settings, Space

_PLACES_RANKS = re.compile(
    r"-(bind\S*|map-?by|rank-by|by\w+|cpu[-_](set|list|bind)|cpus-per-\w+|rf|rankfile|ppn|n?per(node|socket|host)"
    r"|N|m|distribution|hint)|(hwloc|rmaps)_\w+|HYDRA_(BINDING|MAPPING)|SLURM_(CPU_BIND\w*|DISTRIBUTION|HINT)"
)
# The libraries take several spellings of one parameter.
_SPELLING = re.compile(r"^(OMPI_MCA_|PRTE_MCA_|MPIR_CVAR_|MPIR_PARAM_|MPICH_|UCX_(MM_|POSIX_|SYSV_)?)")
_LARGEST_SETTINGS_FILE = 1 << 20


class Controls:
    """`any_order` lets a floating-point reduction add in another order."""

    def __init__(self, job: MpiJob, library: Library, profile: Profile, any_order: bool) -> None:
        self._job, self.library, self.profile = job, library, profile
        set_elsewhere = (name for name, parameter in library.parameters.items() if parameter.is_set)
        self._theirs = mentioned(job, library.files) | set(map(plain_name, set_elsewhere))
        # An operation of the program's own may not commute, and then some algorithms are plain wrong.
        self._order_is_free = "Op_create" not in profile.calls and (
            any_order or not profile.inexact_reductions
        )
        self._left_to_user: list[str] = []
        self._left_for_order: list[str] = []
        self._controls = {control.name: control for control in controls_of(library)}
        self.space = Space([*filter(None, map(self._knob, self._controls.values())), *self._placement()])

    @property
    def notes(self) -> list[str]:
        why = "The program has its own reduction operation" if "Op_create" in self.profile.calls else ""
        order = why or "Without --tolerance, floating-point sums keep their order"
        sentences = {"Your own settings stay": self._left_to_user, order: self._left_for_order}
        return [
            f"{why}, so ctcc leaves {', '.join(knobs)} alone." for why, knobs in sentences.items() if knobs
        ]

    def allow(self, settings: Settings) -> bool:
        """Records and models can be imported, so nothing but these knobs' own values gets through."""
        return self.space.canonical(settings) == settings

    def variables(self, settings: Settings) -> Variables:
        """Where two knobs set one variable, the later row of the table wins."""
        variables: Variables = {}
        for name, control in self._controls.items():
            variables |= control.values.get(settings.get(name, ""), {})
        return variables

    def options(self, settings: Settings) -> list[str]:
        placed = (PLACEMENT[name][value] for name, value in settings.items() if name in PLACEMENT)
        return [word for spellings in placed for word in spellings[self._job.is_srun]]

    def launch(self, settings: Settings, baseline: Launch) -> Launch:
        """Open MPI's launchers send its variables to every node, and the others send them all."""
        argv = (baseline.argv[0], *self.options(settings), *baseline.argv[1:])
        return replace(baseline, argv=argv, env=os.environ | self.variables(settings))

    def _knob(self, control: Control) -> Knob | None:
        reported = self.library.parameters
        values = tuple(
            label
            for label, variables in control.values.items()
            if all(name in reported and reported[name].takes(value) for name, value in variables.items())
        )
        if not values or control.collective not in ("", *map(operation_of, self.profile.calls)):
            return None
        touched = [*control.yields_to, *(name for label in values for name in control.values[label])]
        if self._theirs.intersection(map(plain_name, touched)):
            self._left_to_user.append(control.name)
        elif "reduce" in control.collective and not self._order_is_free:
            self._left_for_order.append(control.name)
        else:
            return Knob(
                control.name, values, control.weight, when=control.when, value_when=control.value_when
            )
        return None

    def _placement(self) -> list[Knob]:
        profile, several_domains = self.profile, len(this_machine().numa_nodes) > 1
        if any(map(_PLACES_RANKS.fullmatch, self._theirs)):
            self._left_to_user += PLACEMENT
            return []
        if profile.ranks_per_cpu > 1:
            return []
        # MPICH's launcher maps only within a node.
        across = profile.nodes > 1 and (self._job.is_srun or self.library.family == "openmpi")
        knobs = [
            Knob("binding", ("core", *["numa"] * several_domains, "none")),
            Knob("mapping", (*["core", "numa"] * several_domains, *["node"] * across)),
        ]
        if self._order_is_free or profile.ranks <= 2:
            return knobs
        # Reductions go by node first, and MPICH's by socket too once ranks are bound.
        kept = knobs[: self.library.family == "openmpi"]
        self._left_for_order += [knob.name for knob in knobs if knob.values and knob not in kept]
        return kept


def mentioned(job: MpiJob, files: Iterable[str] = ()) -> set[str]:
    """Every option and parameter that the user may have set, here or in these files, by its plain name.

    It takes in the application's own arguments too, which at worst leaves a knob untouched.
    """
    words = [*job.command[1:], *job.variables, job.variables.get("OMPI_MCA_mca_base_env_list", "")]
    for path in (*files, *job.settings_files):
        if os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, errors="replace") as file:
                words.append(re.sub("#.*", "", file.read(_LARGEST_SETTINGS_FILE)))
    return {plain_name(re.sub("^--", "-", word)) for word in re.findall(r"[\w-]+", " ".join(words))}


def plain_name(parameter: str) -> str:
    return _SPELLING.sub("", parameter).replace("btl_vader_", "btl_sm_")
