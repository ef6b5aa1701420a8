"""Reads a loop written in the small part of C that can be jammed, and refuses all else.

tree-sitter guesses at casts and recovers from errors, which suits features but not a rewrite.
"""

import re
from collections import ChainMap

from ctcc.program.jam.surroundings import Surroundings
from ctcc.program.jam.tree import Assignment, Branch, Declaration, Expression, Loop, Statement, cast, require

_MAX_TOKENS = 1000
_TOKEN = re.compile(
    rb"(?:::)?[A-Za-z_]\w*(?:::\w+)*|\.?\d(?:[eEpP][-+]|[\w.])*|\+\+|--|->|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|\S"
)
_NAME = re.compile(r"[A-Za-z_:][\w:]+|[A-Za-z_]")
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, group in enumerate(_LEVELS) for operator in group.split()}
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
_TYPE_WORDS = {"const", "signed", "unsigned", "char", "short", "int", "long", "float", "double"}
# A copy of a restrict pointer for each lane would promise more than the user did.
_DROPPED = {"register", "restrict", "__restrict", "__restrict__"}
_REFUSED = re.compile(
    r"ctcc_\w*|break|continue|return|goto|while|do|switch|case|default|else|static|extern|typedef|volatile|auto"
    r"|sizeof|new|delete|throw|co_\w+|using|thread_local|constexpr|asm|__\w+|_[A-Z]\w+"
)


class Reader:
    """Variables declared inside the loop get names of their own, so no name means two things."""

    def __init__(self, surroundings: Surroundings, offset: int) -> None:
        self._surroundings = surroundings
        matches = zip(_TOKEN.finditer(surroundings.masked, offset), range(_MAX_TOKENS), strict=False)
        self._tokens = [(match[0].decode("latin-1"), match.start()) for match, _ in matches]
        self._position = 0
        self._scope: ChainMap[str, Expression] = ChainMap()
        self._declared = 0

    @property
    def end(self) -> int:
        """The offset after the last token read."""
        text, offset = self._tokens[self._position - 1]
        return offset + len(text)

    def _peek(self, ahead: int = 0) -> str:
        return self._tokens[self._position + ahead][0] if self._position + ahead < len(self._tokens) else ""

    def _take(self, *expected: str) -> str:
        token = self._peek()
        require(token in expected if expected else token)
        self._position += 1
        return token

    def _accept(self, *tokens: str) -> str:
        return self._take() if self._peek() in tokens else ""

    def _name(self) -> str:
        name = self._take()
        require(_NAME.fullmatch(name) and not _REFUSED.fullmatch(name))
        return name

    def loop(self, is_outermost: bool = False) -> Loop:
        self._take("for")
        offset = self.end - len("for")
        self._take("(")
        self._scope = self._scope.new_child()
        type_name = self._type() if self._starts_declaration() else ""
        name = self._name()
        counter = self._declare(name) if type_name and not is_outermost else self._variable(name)
        self._take("=")
        start = self._expression()
        self._take(";")
        self._take(name)
        comparison = self._take("<", "<=", ">", ">=")
        bound = self._binary(_PRECEDENCE["<<"])
        self._take(";")
        sign, step = "+" if "<" in comparison else "-", []
        while not self._accept(")"):
            step.append(self._take())
        require(step in ([name, sign * 2], [sign * 2, name], [name, sign + "=", "1"]))
        loop = Loop(offset, self.end, counter, type_name, start, comparison, bound, self._statement())
        self._scope = self._scope.parents
        return loop

    def _statement(self) -> tuple[Statement, ...]:
        require(self._peek())
        offset = self._tokens[self._position][1]
        statements: list[Statement] = []
        if self._peek() == "for":
            return (self.loop(),)
        if self._accept("{"):
            self._scope = self._scope.new_child()
            while not self._accept("}"):
                statements += self._statement()
            self._scope = self._scope.parents
        elif self._accept("if"):
            self._take("(")
            condition = self._expression()
            self._take(")")
            then = self._substatement()
            return (Branch(offset, condition, then, self._substatement() if self._accept("else") else ()),)
        elif not self._accept(";"):
            base = self._type() if self._starts_declaration() else ""
            while not statements or self._take(",", ";") == ",":
                statements.append(self._declaration(offset, base) if base else self._assignment(offset))
        return tuple(statements)

    def _substatement(self) -> tuple[Statement, ...]:
        require(not self._starts_declaration())
        return self._statement()

    def _starts_declaration(self) -> bool:
        return bool(_NAME.fullmatch(self._peek())) and (
            self._peek(1) == "*" or bool(_NAME.fullmatch(self._peek(1)))
        )

    def _type(self) -> str:
        words: list[str] = []
        while self._peek() in _TYPE_WORDS | _DROPPED or set(words) <= {"const"}:
            if not self._accept(*_DROPPED):
                words.append(self._name())
        return " ".join(words)

    def _declaration(self, offset: int, type_name: str) -> Declaration:
        while word := self._accept("*", "const", *_DROPPED):
            type_name += " *" * (word == "*")
        name = self._declare(self._name())
        return Declaration(offset, name, type_name, self._expression() if self._accept("=") else None)

    def _declare(self, name: str) -> Expression:
        self._declared += 1
        self._scope[name] = Expression("name", f"ctcc_{name}_v{self._declared}")
        return self._scope[name]

    def _variable(self, name: str) -> Expression:
        return self._scope.get(name) or Expression("name", name)

    def _assignment(self, offset: int) -> Assignment:
        step = self._accept("++", "--")
        is_dereference = self._peek() == "*"
        target = self._unary()
        if step := step or self._accept("++", "--"):
            require(not is_dereference)  # *p++ steps the pointer
            return Assignment(offset, target, step[0] + "=", Expression("number", "1"))
        return Assignment(offset, target, self._take(*_ASSIGNMENTS), self._expression())

    def _expression(self) -> Expression:
        condition = self._binary(0)
        if not self._accept("?"):
            return condition
        then = self._expression()
        self._take(":")
        return Expression("?", "({} ? {} : {})", (condition, then, self._expression()))

    def _binary(self, level: int) -> Expression:
        left = self._unary()
        while _PRECEDENCE.get(self._peek(), -1) >= level:
            operator = self._take()
            left = Expression(
                operator, f"({{}} {operator} {{}})", (left, self._binary(_PRECEDENCE[operator] + 1))
            )
        return left

    def _unary(self) -> Expression:
        if operator := self._accept("-", "+", "!", "~", "*", "&"):
            operand = self._unary()
            require(operator != "&" or operand.kind == "[]")
            return Expression(operator + "x", f"({operator}{{}})", (operand,))
        if self._peek() == "(" and self._is_type(self._peek(1)) and self._peek(2) != "(":
            self._take()
            type_name = self._type()
            self._take(")")
            return cast(type_name, self._unary())
        value = self._primary()
        while operator := self._accept("[", ".", "->"):
            if operator == "[":
                value = Expression("[]", "{}[{}]", (value, self._expression()))
                self._take("]")
            elif (member := self._name()) == "size" and operator == "." and self._accept("("):
                self._take(")")
                value = Expression("size", "{}.size()", (value,))
            else:
                require(not self._surroundings.is_union_member(member))
                value = Expression(operator, f"{{}}{operator}{member}", (value,))
        return value

    def _is_type(self, name: str) -> bool:
        """A wrong answer cannot compile: names are written without brackets, and types are used as `T *`."""
        return name in _TYPE_WORDS or (name not in self._scope and self._surroundings.is_type(name))

    def _primary(self) -> Expression:
        if self._accept("("):
            value = self._expression()
            self._take(")")
            return value
        if re.match(r"\.?\d", self._peek()):
            number = self._take()
            require("_" not in number and self._surroundings.is_as_written(self.end - 1))
            return Expression("number", number)
        name = self._name()
        if name == "static_cast":
            self._take("<")
            name = self._type()
            self._take(">")
            return cast(name, self._primary())
        if not self._accept("("):
            return self._variable(name)
        arguments = [self._expression()]
        while self._take(",", ")") == ",":
            arguments.append(self._expression())
        if self._is_type(name) and len(arguments) == 1:
            return cast(name, arguments[0])
        require(name not in self._scope and self._surroundings.is_pure_function(name))
        return Expression("call", f"{name}({', '.join(['{}'] * len(arguments))})", tuple(arguments))
