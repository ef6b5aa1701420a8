"""What a name stands for: its element type, and whether it is an array or a pointer that may alias."""

from __future__ import annotations

from ctcc.program.lexical import spaced, words
from ctcc.program.syntax import ELEMENT_TYPES, NODE_ROLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node, Parser

    Variable = tuple[str, str]  # element type, storage

UNKNOWN = ("", "pointer")
_MAX_DECLARATION_BYTES = 1000
_MAX_TYPEDEF_CHAIN = 8
_MAX_SEARCHED_BYTES = 300_000
_MAX_SEARCHES = 2000


class Declarations:
    """Globals, fields and typedefs. A declaration is parsed only when a loop asks for its name.

    There is one name space, in which the first declaration wins.
    """

    def __init__(self, text: bytes, parser: Parser) -> None:
        self._parser = parser
        self._text = text[-_MAX_SEARCHED_BYTES:].replace(b"}", b";") + b";"
        self._words = b" " + spaced(self._text)
        self._statements: dict[bytes, bytes] = {}
        self._known: dict[bytes, Variable] = {}
        self._chain = 0

    def statement(self, name: bytes) -> bytes:
        """The first declaration, other than of a function, that has this name in it."""
        if name not in self._statements and len(self._statements) < _MAX_SEARCHES:
            self._statements[name] = self._search(b" %s " % name)
        return self._statements.get(name, b"")

    def _search(self, word: bytes) -> bytes:
        end = 0
        while (offset := self._words.find(word, end)) >= 0 and (end := self._text.find(b";", offset)) >= 0:
            statement = self._text[self._text.rfind(b";", 0, offset) + 1 : end]
            is_function = statement.endswith((b")", b") const"))
            if not is_function and len(statement) < _MAX_DECLARATION_BYTES:
                return statement
            end += 1
        return b""

    def is_type(self, name: bytes) -> bool:
        is_built_in = name in ELEMENT_TYPES or name == b"void" or name.endswith(b"_t")
        return is_built_in or self.statement(name).split()[:1] in ([b"typedef"], [b"using"])

    def find(self, name: bytes) -> Variable:
        if name not in self._known and self._chain < _MAX_TYPEDEF_CHAIN:
            self._known[name] = UNKNOWN  # ends a cycle of typedefs
            self._chain += 1
            if statement := self.statement(name):
                self._known[name] = self._parse(name, statement)
            self._chain -= 1
        return self._known.get(name, UNKNOWN)

    def _parse(self, name: bytes, statement: bytes) -> Variable:
        for label in (b"public:", b"private:", b"protected:"):
            statement = statement.replace(label, b"")
        if statement.split()[:1] == [b"using"]:
            statement = b"%s %s" % (statement.rpartition(b"=")[2], name)
        text = statement.rstrip(b"= \n") + b";"
        variables = {}
        for node in self._parser.parse(text).root_node.named_children:
            variables.update(self.read(node, text))
        return variables.get(name, UNKNOWN)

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
        if not names:
            return UNKNOWN
        element, named_storage = self.find(names[-1])  # a typedef, or a template's last argument
        return element, named_storage if storage == "scalar" else storage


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
