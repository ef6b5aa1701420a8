"""A tree-sitter parser for one language, loaded as cheaply as possible."""

from __future__ import annotations

import sys
import time

from ctcc.program.limits import MAX_PARSE_SECONDS, check_limit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    from tree_sitter import Node, Parser

_PACKAGES = {"c": "tree_sitter_c", "c++": "tree_sitter_cpp", "cuda": "tree_sitter_cuda"}
_CHUNK_BYTES = 2048


def new_parser(language: str) -> Parser:
    core = _binding("tree_sitter")
    parser: Parser = core.Parser(core.Language(_binding(_PACKAGES[language]).language()))
    return parser


def parse_in_time(parser: Parser, text: bytes) -> Node:
    """The text's syntax tree. Recovery from thousands of syntax errors is quadratic, so it is cut short."""
    started = time.thread_time()

    def read(offset: int, _: object) -> bytes:
        is_late = time.thread_time() - started > MAX_PARSE_SECONDS
        return b"" if is_late else text[offset : offset + _CHUNK_BYTES]

    root = parser.parse(read).root_node
    check_limit(time.thread_time() - started, MAX_PARSE_SECONDS, "second of parsing in one function")
    return root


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
