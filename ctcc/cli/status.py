"""`ctcc status`."""

import glob
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from ctcc import __version__, cache
from ctcc.cli.options import AsJson
from ctcc.cli.output import print_json
from ctcc.driver import journal
from ctcc.driver.command import find_program
from ctcc.driver.preferences import Preferences
from ctcc.driver.watched import Watched
from ctcc.driver.winners import NESTS, family_folder
from ctcc.errors import CtccError
from ctcc.learning.model import load_model
from ctcc.locations import background_folder, cache_folder
from ctcc.report.terminal import describe_settings
from ctcc.searching.installed import installed_compilers
from ctcc.searching.lock_status import damaged_profiles, lock_status
from ctcc.store.database import Store
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.knobs import FAMILIES
from ctcc.toolchains.reasons import MEANINGS

_RECENT = 5
_MIB = 2**20


def status(as_json: AsJson = False) -> None:
    """Show the compilers found, the model, what was tuned or passed through, the cache and the store."""
    problems: list[str] = []

    def or_problem(read: Callable[[], dict[str, Any] | None]) -> dict[str, Any] | None:
        try:
            return read()
        except CtccError as error:
            problems.append(str(error))
            return None

    facts: dict[str, Any] = {
        "version": __version__,
        "compilers": _compilers(),
        "settings": or_problem(_settings),
        "model": or_problem(
            lambda: load_model(Preferences(".", Watched()).frozen if not problems else False).description
        ),
        "lock": or_problem(_lock),
        "background": or_problem(_background),
        "compiles": _compiles(),
        "winners": sum(
            len(glob.glob("*.json", root_dir=family_folder(family))) for family in (*FAMILIES, NESTS)
        ),
        "store": or_problem(lambda: asdict(Store().summary())),
        "cache": {"path": cache_folder(), "size": cache.size(), "limit": cache.SIZE_LIMIT},
    }
    if facts["model"] and facts["model"]["warning"]:
        problems.append(facts["model"]["warning"])
    if as_json:
        print_json(facts | {"problems": problems})
    else:
        for label, lines in _sections(facts).items():
            for index, line in enumerate(lines):
                print(f"{'' if index else label:<11}{line}")
    if problems:
        raise CtccError("\n".join(problems))


def _lock() -> dict[str, Any] | None:
    if facts := lock_status():
        facts["stale"] += [
            f"{folder} is damaged; restore it from version control, or run `ctcc tune` again"
            for folder in damaged_profiles(facts["path"])
        ]
    return facts


def _background() -> dict[str, Any] | None:
    if not os.path.isdir(background_folder()):
        return None
    from ctcc.cli.background import background_status  # slow to import

    return background_status()


def _compilers() -> list[dict[str, str]]:
    nvcc = find_program("nvcc")
    compilers = filter(None, [*installed_compilers(), identify([nvcc]) if nvcc else None])
    return [{"family": each.family, "version": each.version, "path": each.command[0]} for each in compilers]


def _settings() -> dict[str, Any]:
    preferences = Preferences(".", Watched())
    return {
        "file": preferences.file,
        "target": preferences.target(cross=False)[1],
        "frozen": preferences.frozen,
        "math": "fast" if preferences.fast_math else "exact",
        "notes": preferences.notes(),
    }


def _compiles() -> dict[str, Any]:
    entries = journal.entries()
    with_source = [entry for entry in entries if entry[2]]
    return {
        "by_source": dict(Counter(source for source, _, _ in entries).most_common()),
        "by_reason": dict(Counter(reason for _, reason, _ in entries if reason).most_common()),
        "latest": [
            dict(zip(("source", "reason", "file"), entry, strict=True)) for entry in with_source[-_RECENT:]
        ],
    }


def _sections(facts: dict[str, Any]) -> dict[str, list[str]]:
    compiles, held = facts["compiles"], facts["cache"]
    sections = {
        "Compilers": [f"{each['family']} {each['version']}  {each['path']}" for each in facts["compilers"]]
        or ["none"]
    }
    if settings := facts["settings"]:
        frozen = ", frozen" if settings["frozen"] else ""
        sections["Target"] = [settings["target"]]
        sections["Settings"] = [f"{settings['math']} maths{frozen}; {settings['file'] or 'no ctcc.toml'}"]
        sections["Settings"] += settings["notes"]
    if lock := facts["lock"]:
        gain = f"{lock['speedup']:.2f}×" if lock["speedup"] else "not timed"
        sections["Lock"] = [
            f"{gain} with {lock['compiler']} {describe_settings(lock['settings'])}  {lock['path']}",
            *([f"stale: {each}" for each in lock["stale"]] or ["up to date"]),
        ]
    if sampling := facts["background"]:
        from ctcc.cli.background import describe_background

        sections["Background"] = describe_background(sampling)
    if model := facts["model"]:
        sections["Model"] = [
            f"{model['source']}, for {' and '.join(model['families'])}: {model['shipped_programs']} shipped "
            f"and {model['local_programs']} local programs"
        ]
    sections["Compiles"] = [
        ", ".join(f"{count} {source}" for source, count in compiles["by_source"].items()) or "none yet",
        *(
            f"{count:>6}  {reason}: {MEANINGS.get(reason, '')}"
            for reason, count in compiles["by_reason"].items()
        ),
    ]
    sections["Latest"] = [
        f"{each['file']}: {each['reason'] or each['source']}" for each in compiles["latest"]
    ]
    sections["Winners"] = [f"{facts['winners']}, counting each nest, unit, program and compiler"]
    if store := facts["store"]:
        sections["Store"] = [
            f"{store['records']} records of {store['programs']} programs, "
            f"{store['runs']} of run-time settings, {store['nests']} of loop nests, "
            f"{store['size'] / _MIB:.1f} MiB  {store['path']}"
        ]
    sections["Cache"] = [f"{held['size'] / _MIB:.1f} of at most {held['limit'] // _MIB} MiB  {held['path']}"]
    return sections
