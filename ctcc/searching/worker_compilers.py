"""The compilers of a worker, which with its hardware decide its group."""

from ctcc.driver.command import CompilerNotFound, resolve
from ctcc.errors import CtccError
from ctcc.searching.installed import installed_compilers
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.response_files import split_words


def compilers_here(wanted: str) -> dict[str, str]:
    """The version of the wanted one, by those words, and of each that a search might try."""
    try:
        command = resolve("ctcc", [*split_words(wanted), "-c"])
        own = identify([command.compiler], command.is_nvcc)
    except CompilerNotFound:
        own = None
    if own is None:
        raise CtccError(
            f"has no working compiler '{wanted}'. Put one on its PATH, "
            "for Slurm with `setup` in the [cluster] table."
        )
    found = {wanted: own} | {each.name: each for each in installed_compilers()}
    found |= {f"{each.name} for C++": each for each in installed_compilers(cxx=True)}
    return {name: f"{each.family} {each.version}" for name, each in found.items()}
