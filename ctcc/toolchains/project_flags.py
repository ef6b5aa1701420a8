"""How a whole project's settings are spelled, where that differs from a single program's."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.toolchains.knobs import Settings
    from ctcc.toolchains.spelling import Speller

# Ordinary code beside the intermediate form, so that any archiver and any linker can use the object.
FAT_OBJECTS = "-ffat-lto-objects"
# Code that the workload never reached is still optimised for speed.
_PARTIAL_TRAINING = "-fprofile-partial-training"


def lto_flags(speller: Speller) -> list[str] | None:
    """None unless a program links with them."""
    words = speller.spell("lto", {"lto": "on"})
    if words is None:
        return None
    # gcc can share the link's work between cores. clang would warn of the linker's name on a compile.
    words = ["-flto=auto"] if speller.compiler.family == "gcc" else [*words, "-Qunused-arguments"]
    # Even where an object keeps its own target: gcc's link drops assembler options unless all objects agree.
    words += [FAT_OBJECTS, *speller.workarounds()]
    return words if speller.compiler.accepts(words, linking=True) else None


def project_flags(speller: Speller, settings: Settings) -> list[str]:
    """All but those for a profile."""
    words = speller.flags(settings)
    return (
        words + [word for word in lto_flags(speller) or () if word not in words]
        if "lto" in settings
        else words
    )


def profile_flags(speller: Speller, folder: str, code: str, generate: bool) -> list[str]:
    """These find the counts of the command whose digest is `code`, wherever the project lies."""
    if speller.compiler.family == "clang":
        # A static function is otherwise known by its source's whole path.
        return [*speller.profile_flags(folder, generate), "-mllvm", "-static-func-full-module-prefix=false"]
    # gcc appends an absolute -dumpdir to the profile's folder, and hashes it into the names of the targets
    # of indirect calls, so it has to be the same everywhere. Nothing is written there.
    switch, *words = speller.profile_flags(f"/{code}", generate)
    partial = not generate and speller.compiler.accepts([_PARTIAL_TRAINING])
    return [f"{switch}={folder}", *words, *([_PARTIAL_TRAINING] if partial else [])]
