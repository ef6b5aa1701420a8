"""Reads warnings and test verdicts from a build's log, and compares two builds."""

import re
from collections import Counter

from benchmarks.packages.building import Build

_WARNING = re.compile(
    r"^(?:\S+\.(?:[cChHfF]\w{0,2}|[it]pp|tcc|inc|[ly]+):\S*|<[\w -]+>:\S*"
    r"|\S*(?:cc1\w*|f951|lto-wrapper|ld|cc|\+\+):.*) [Ww]arning: .*|^Warning: .*",
    re.MULTILINE,
)
# debhelper announces each step, indented by three spaces.
_TEST_STEP = re.compile(
    r"^   (?:debian/rules \w+_)?dh_auto_test\b.*\n((?:(?!   create-stamp ).*\n)*)", re.MULTILINE
)
_VERDICT = re.compile(
    r"\b(x?pass(ed|es)?|x?fail(ed|s|ures?)?|ok(ay)?|skip(ped)?|errors?|success(ful(ly)?)?|differ)\b",
    re.IGNORECASE,
)
_NOT_A_TEST = re.compile(
    r"\s*($|make\S*: (Entering|Leaving|Nothing|'.*' is up to date)|Making \w+ in |(cd .* && )?make |dh_)"
    r"|Running tests\.\.\.|\S*ctest |Test project |\trm -fr -- "
)
_NO_TESTS = re.compile(r"^(No tests were found|No test configuration|Ran 0 tests)", re.MULTILINE)
# Comments and commands that make echoes, and source lines that the compiler quotes.
_ECHOED = re.compile(r"^# (?![A-Z]+: +\d)|^[ \d]{5,} \||\s-[WDI]\S|\s(then|fi|do|done)\b.*;|\\$")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_VARYING = {
    r"/tmp/[\w.-]+": "TEMPORARY",
    r"\+0x[0-9a-f]+": "+OFFSET",
    r"\s*\d[\d.]* ?([mun]?s|secs?|seconds?)\b": " TIME",
}


def warnings(log: str) -> Counter[str]:
    return Counter(_normalised(line) for line in _WARNING.findall(log))


def output_of_tests(log: str) -> list[str]:
    """Empty if debhelper found no tests to run."""
    lines = _COLOUR.sub("", "".join(_TEST_STEP.findall(log))).splitlines()
    return [line for line in lines if not _NOT_A_TEST.match(line)]


def verdicts(log: str) -> Counter[str]:
    """Found by their words, since many packages have a harness of their own. Failing that, all the output."""
    lines = [line for line in output_of_tests(log) if not _ECHOED.search(line) and not _WARNING.match(line)]
    return Counter(map(_normalised, list(filter(_VERDICT.search, lines)) or lines))


def outcome(build: Build) -> str:
    """The tests come last, so the build's exit status is theirs once they have begun."""
    if not _TEST_STEP.search(build.log):
        return "build failed" if build.status else "no tests"
    if build.status:
        return "tests failed"
    return "passed" if output_of_tests(build.log) and not _NO_TESTS.search(build.log) else "no tests"


def faults(build: Build) -> list[str]:
    """Why this build is no evidence, even if the other side ended the same way."""
    found = [f"{outcome(build)}, with exit status {build.status}"] if build.status else []
    return found if build.compiles else [*found, "no compile went through PATH"]


def differences(plain: Build, wrapped: Build) -> list[str]:
    found = []
    if outcome(plain) != outcome(wrapped):
        found.append(f"{outcome(plain)} plain, {outcome(wrapped)} through ctcc")
    if plain.compiles != wrapped.compiles:
        found.append(f"compiles: {plain.compiles} plain, {wrapped.compiles} through ctcc")
    for read in (warnings, verdicts):
        before, after = read(plain.log), read(wrapped.log)
        found += [f"only plain: {line}" for line in (before - after).elements()]
        found += [f"only with ctcc: {line}" for line in (after - before).elements()]
    return found


def _normalised(line: str) -> str:
    for pattern, name in _VARYING.items():
        line = re.sub(pattern, name, line)
    return line.strip()
