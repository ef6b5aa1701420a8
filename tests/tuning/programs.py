"""Shell scripts as subjects: the knob `script` picks which one a build runs."""

from benchmarks.campaign.listed import measure_settings
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.processes import Launch
from ctcc.tuning.subject import TrialBuild


def shell(text, **details):
    return Launch(("sh", "-c", text), **details)


class Scripts:
    def __init__(self, scripts, folder, outputs=()):
        self.scripts, self.folder, self.outputs = scripts, folder, outputs

    def build(self, settings, workshop):
        script = self.scripts[int(settings.get("script", 0))]
        launch = shell(f"sleep 0.006; {script}", cwd=str(self.folder), outputs=self.outputs)
        return TrialBuild(script, len(script), (launch,))


def trials_of(folder, scripts, rules=None, outputs=(), observer=None, pairs=1):
    """The first script is the baseline."""
    candidates = [{"script": str(index)} for index in range(1, len(scripts))]
    with LocalRunner(Scripts(scripts, folder, outputs), rules) as runner:
        return measure_settings(runner, {}, candidates, observer, pairs)
