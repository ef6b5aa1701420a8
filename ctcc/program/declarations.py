"""What a name stands for: its element type, and whether it is an array or a pointer that may alias."""

from __future__ import annotations

from ctcc.program.lexical import words
from ctcc.program.syntax import ELEMENT_TYPES, NODE_ROLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node, Parser

    Variable = tuple[str, str]  # element type, storage

UNKNOWN = ("", "pointer")
_MAX_DECLARATION_BYTES = 1000
_MAX_TYPEDEF_CHAIN = 8


class Declarations:
    """Globals, fields and typedefs. A declaration is parsed only when a loop asks for its name.

    There is one name space, in which the first declaration wins.
    """

    def __init__(self, text: bytes, parser: Parser) -> None:
        self._parser = parser
        self._known: dict[bytes, Variable] = {}
        self._mentions: dict[bytes, bytes] = {}
        self._chain = 0
        for statement in reversed(text.replace(b"}", b";").split(b";", 50_000)):
            if not statement.endswith(b")") and len(statement) < _MAX_DECLARATION_BYTES:
                self._mentions.update(dict.fromkeys(words(statement), statement))

    def find(self, name: bytes) -> Variable:
        if name not in self._known and name in self._mentions and self._chain < _MAX_TYPEDEF_CHAIN:
            self._known[name] = UNKNOWN
            self._chain += 1
            text = self._mentions[name].rpartition(b"=")[0] or self._mentions[name]
            if text.split()[:1] == [b"using"]:
                text = b"%s %s" % (self._mentions[name].rpartition(b"=")[2], name)
            text = text.replace(b"public:", b"").replace(b"private:", b"").replace(b"protected:", b"") + b";"
            for node in self._parser.parse(text).root_node.named_children:
                self._known[name] = self.read(node, text).get(name, self._known[name])
            self._chain -= 1
        return self._known.get(name, UNKNOWN)

    def read(self, declaration: Node, text: bytes) -> dict[bytes, Variable]:
        """The names that a declaration or parameter introduces."""
        specifier = declaration.child_by_field_name("type")
        if specifier is None:
            return {}
        element, storage = self._named_type(text[specifier.start_byte : specifier.end_byte][:200])
        variables = {}
        for declarator in declaration.children_by_field_name("declarator"):
            name, own_storage = _unwrap(declarator, text)
            if own_storage == "array" and declaration.type == "parameter_declaration":
                own_storage = "array parameter"
            variables[name] = (element, own_storage or storage)
        return variables

    def _named_type(self, specifier: bytes) -> Variable:
        names = words(specifier)
        # A template such as vector<double> holds its elements behind a pointer.
        storage = "pointer" if b"<" in specifier else "scalar"
        elements = [ELEMENT_TYPES[name] for name in names if name in ELEMENT_TYPES]
        if elements:
            return ("double" if "double" in elements else min(elements, key=lambda e: e == "int32")), storage
        return self.find(names[-1]) if names and storage == "scalar" else UNKNOWN


def _unwrap(declarator: Node, text: bytes) -> tuple[bytes, str]:
    """The declared name, and its storage if the declarator makes it a pointer or an array."""
    storage = ""
    restricted = variable_length = False
    node = declarator
    while node.named_child_count:
        inner = node.child_by_field_name("declarator") or node.named_children[-1]
        role = NODE_ROLES.get(node.type)
        if role == "pointer declarator":
            storage = "pointer"
            restricted = b"restrict" in text[node.start_byte : inner.start_byte]
        elif role == "array declarator":
            storage = "array"
            size = words(text[inner.end_byte : node.end_byte])
            restricted |= any(b"restrict" in word for word in size)
            variable_length |= any(not word[:1].isdigit() and b"restrict" not in word for word in size)
        node = inner
    storage = "vla" if variable_length else storage
    return text[node.start_byte : node.end_byte], f"restrict {storage}" if restricted else storage
