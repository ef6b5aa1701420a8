"""A tree-sitter parser for one language, loaded as cheaply as possible."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    from tree_sitter import Parser

_PACKAGES = {"c": "tree_sitter_c", "c++": "tree_sitter_cpp", "cuda": "tree_sitter_cuda"}


def new_parser(language: str) -> Parser:
    core = _binding("tree_sitter")
    parser: Parser = core.Parser(core.Language(_binding(_PACKAGES[language]).language()))
    return parser


def _binding(package: str) -> ModuleType:
    """A package's extension module, without its `__init__`.

    Those import typing and importlib.resources, which takes longer than analysing a typical file.
    """
    name = f"{package}._binding"
    if name not in sys.modules:
        spec = _find(name, _find(package, None).submodule_search_locations)
        module = spec.loader.create_module(spec)  # type: ignore[union-attr]
        spec.loader.exec_module(module)  # type: ignore[union-attr, arg-type]
        sys.modules[name] = module  # type: ignore[assignment]
    return sys.modules[name]


def _find(name: str, folders: list[str] | None) -> ModuleSpec:
    for finder in sys.meta_path:
        if spec := finder.find_spec(name, folders):
            return spec
    raise ModuleNotFoundError(f"No module named {name!r}", name=name)
