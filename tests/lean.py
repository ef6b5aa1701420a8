"""What a command imports that a quick start cannot afford."""

import subprocess
import sys

from ctcc import locations
from tests.driver.test_lean_start import COSTLY, START


def costly_imports(*words, **options):
    packages = locations.__file__.removesuffix("/ctcc/locations.py")
    command = [sys.executable, "-I", "-S", "-X", "importtime", "-c", START, packages, *words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return COSTLY & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
