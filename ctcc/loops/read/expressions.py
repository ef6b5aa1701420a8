"""Reads expressions that have no side effects. Small functions are read in place of their calls."""

from __future__ import annotations

import re
from collections.abc import Callable

from ctcc.loops.ir import (
    CALL,
    COMPARISONS,
    INT,
    LONG,
    MEMBER_ARRAY,
    NEGATE,
    POINTER,
    SELECT,
    SQRT,
    Assign,
    Block,
    Const,
    Expr,
    Load,
    Op,
    Refusal,
    Type,
    Var,
    binary,
    cast,
    integer,
    is_true,
)
from ctcc.loops.read import complex_numbers, library, records
from ctcc.loops.read.callees import DEEPEST_CALL, definition_of, needs_statements
from ctcc.loops.read.contraction import contracted
from ctcc.loops.read.places import Local, Memory, Place, advanced, check_base, field_offset, moved
from ctcc.loops.read.syntax import CASTS, Node, SourceType, is_standard
from ctcc.loops.read.variables import Variables
from ctcc.loops.scalars import may_set_errno
from ctcc.loops.walk import parts, sure_parts

Meaning = Place | Expr

_ARITHMETIC = ("+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^")
_LITERALS = (
    "INTEGER_LITERAL",
    "FLOATING_LITERAL",
    "CHARACTER_LITERAL",
    "CXX_BOOL_LITERAL_EXPR",
    "CXX_UNARY_EXPR",
)
_NOTHING = re.compile(
    r";|\((\(void\)|static_cast<void>)\(0\)\)|if\(\w+[<>]\w+\)__builtin_unreachable\(\)"
    r"|do\{(if\(std::__is_constant_evaluated\(\)&&[^;]*;)?\}while\((false|0)\)"
)
_MOST_PARTS = 600


class Expressions:
    """`bound` gives the meaning of each variable that was declared inside the nest, or inside the callee."""

    def __init__(self, variables: Variables, depth: int = 0) -> None:
        self.variables, self._depth = variables, depth
        self.bound: dict[Node, Meaning] = {}
        self.this: tuple[Place, SourceType] | None = None
        self._closure: Node | None = None  # the lambda whose body is being read in place of a call
        # What goes before the present statement, and how a call is read into that. None where nothing can.
        self.ahead: list[Block] | None = None
        self.hoist: Callable[[Node, Node], Meaning] | None = None
        # The `++` and `--` within the expression being read, each as an assignment to follow it; or None.
        self.effects: list[Assign] | None = None
        self._quote = ""  # the call in the nest's own text, which names what a callee reads
        self._readers: dict[str, Callable[[Node], Meaning]] = {
            **dict.fromkeys(CASTS, self._cast),
            **dict.fromkeys(_LITERALS, self._literal),
            "PAREN_EXPR": lambda node: self.meaning(node.children[0]),
            "COMPOUND_LITERAL_EXPR": lambda node: self.meaning(node.children[-1]),
            "COPY": lambda node: self.value(node.children[0]),
            "DECL_REF_EXPR": self._name,
            "CXX_THIS_EXPR": lambda node: self._address(self._pointed_to(node), node),
            "MEMBER_REF_EXPR": self._member,
            "ARRAY_SUBSCRIPT_EXPR": self._subscript,
            "UNARY_OPERATOR": self._unary,
            "BINARY_OPERATOR": self._binary,
            "CONDITIONAL_OPERATOR": self._conditional,
            "CALL_EXPR": self._call,
            "INIT_LIST_EXPR": self._braced,
        }

    def meaning(self, node: Node) -> Meaning:
        self.variables.count_step()
        if node.unit.has_complex_numbers and (found := complex_numbers.meaning(self, node)) is not None:
            return found
        if _is_null(node):
            return Const(POINTER, 0)
        if records.is_made_by(node):
            return records.made(self, node)
        if reader := self._implicit if node.is_implicit else self._readers.get(node.kind):
            return reader(node)
        raise Refusal(f"it uses {node.quoted}")

    def value(self, node: Node) -> Expr:
        value = self.loaded(self.meaning(node), node)
        if len(parts(value)) > _MOST_PARTS:
            raise Refusal(f"{node.quoted} has more than {_MOST_PARTS} parts")
        return value

    def place(self, node: Node) -> Place:
        if isinstance(place := self.meaning(node), Place):
            return place
        raise Refusal(f"it changes {node.quoted}, or takes its address")

    def can_hold(self, node: Node) -> bool:
        return self.ahead is not None and _is_unconditional(node)

    def held(self, value: Expr, node: Node) -> Var:
        if not self.can_hold(node):
            raise Refusal(f"it works {node.quoted} out in a loop's head, or only under a condition")
        assert self.ahead is not None
        self.ahead.append((Assign(variable := self.variables.new(value.type, "part"), value),))
        return variable

    def loaded(self, meaning: Meaning, node: Node) -> Expr:
        if not isinstance(meaning, Place):
            return meaning
        if node.type.is_array:
            return self._address(meaning, node)
        return cast(node.type.scalar, self.cell(meaning, node))

    def cell(self, place: Place, node: Node, kind: Type | None = None) -> Var | Load:
        if isinstance(place, Memory):
            return Load(kind or node.type.stored, place.address, self._quote or node.text)
        variable = place.fields.get(place.offset)
        if variable is None or variable.type != (kind or node.type.scalar):
            raise Refusal(f"{node.quoted} lies outside its variable")
        return variable

    def cells(self, place: Place, node: Node, types: dict[int, Type]) -> dict[int, Var | Load]:
        """A record's fields, by their offsets."""
        return {offset: self.cell(moved(place, offset), node, kind) for offset, kind in types.items()}

    def converted(self, value: Expr, to: SourceType, node: Node) -> Expr:
        if to.kind == "BOOL":
            return is_true(value)
        if (value.type == POINTER) != (to.value_type == POINTER):
            raise Refusal(f"{node.quoted} converts between a pointer and a number")
        return cast(to.value_type, value)

    def arithmetic(self, operator: str, left: Expr, right: Expr, node: Node) -> Expr:
        if POINTER not in (left.type, right.type):
            return binary(operator, left, right)
        if operator in COMPARISONS:
            return binary(operator, left, right)
        pointer = node.children[left.type != POINTER]
        size = self.variables.size_of_element(pointer, pointer.type.inner, self.bound)
        if left.type == right.type:
            return binary("/", binary("-", cast(LONG, left), cast(LONG, right)), size)
        base, index = (left, right) if left.type == POINTER else (right, left)
        offset = binary("*", cast(LONG, index), size)
        return advanced(base, offset if operator == "+" else binary("-", Const(LONG, 0), offset))

    def _address(self, place: Place, node: Node) -> Expr:
        if isinstance(place, Local):
            raise Refusal(f"it needs the address of {node.quoted}, or an index into it that varies")
        is_member = node.bare.kind == "MEMBER_REF_EXPR" and node.type.is_array
        return Op(POINTER, MEMBER_ARRAY, (place.address,)) if is_member else place.address

    def _literal(self, node: Node) -> Expr:
        if (value := node.evaluated()) is None:
            raise Refusal(f"it uses {node.quoted}")
        return value

    def _braced(self, node: Node) -> Expr:
        if len(node.children) > 1 or node.type.is_aggregate or node.type.scalar == POINTER:
            raise Refusal(f"it uses {node.quoted}")
        return self.converted(
            self.value(node.children[0]) if node.children else Const(INT, 0), node.type, node
        )

    def _name(self, node: Node) -> Meaning:
        declared = node.referenced
        if declared in self.bound:
            return self.bound[declared]
        if declared.kind == "ENUM_CONSTANT_DECL":
            return self._literal(node)
        if declared.kind not in ("VAR_DECL", "PARM_DECL"):
            raise Refusal(f"it uses {node.quoted}")
        if self._depth and declared.is_automatic:
            self.variables.function.check_capture(declared, self._closure)
            return self.variables.outside(node, in_callee=False)
        return self.variables.outside(node, in_callee=self._depth > 0)

    def _implicit(self, node: Node) -> Meaning:
        inner = node.children[0]
        if inner.type.kind == node.type.kind == "RECORD":
            check_base(inner.type, node.type)
            return self.meaning(inner)
        # This only adds const, for a reference to bind to.
        is_same = inner.type.is_array if node.type.is_array else node.type.scalar == inner.type.value_type
        if node.type.is_const and is_same and node.type.kind == inner.type.kind:
            return self.meaning(inner)
        return self._cast(node)

    def _cast(self, node: Node) -> Meaning:
        if not node.is_conversion:
            if node.kind != "CXX_CONST_CAST_EXPR":
                raise Refusal(f"it uses {node.quoted}")
            return self.meaning(node.children[-1])
        inner = node.children[-1]
        if node.type.kind == "RECORD" and node.type.is_same_record(inner.type):
            return self.meaning(inner)
        if inner.type.kind == node.type.kind == "POINTER" and node.unit.is_cxx:
            records = [each for each in (inner.type.inner, node.type.inner) if each.kind == "RECORD"]
            if len(records) == 2:
                check_base(*records)
        return self.converted(self.value(inner), node.type, node)

    def _object(self) -> tuple[Place, SourceType]:
        return self.this or (Memory(self.variables.this()), self.variables.function.node.scope.type)

    def _pointed_to(self, this: Node) -> Place:
        """In an inherited function, that is a part of the object that it was called on."""
        place, record = self._object()
        check_base(record, this.type.inner)
        return place

    def owner(self, member: Node) -> tuple[Place, SourceType]:
        """The object before `.` or `->`."""
        if not member.children:
            return self._object()
        owner = member.children[0]
        if owner.bare.kind == "CXX_THIS_EXPR":
            return self._object()
        if owner.type.kind == "RECORD":
            return self.place(owner), owner.type
        return Memory(self.value(owner)), owner.type.inner

    def _member(self, node: Node) -> Meaning:
        if node.referenced.kind != "FIELD_DECL":
            raise Refusal(f"it uses {node.quoted}")
        place, record = self.owner(node)
        place = moved(place, field_offset(record, node.referenced))
        return Memory(self.cell(place, node, POINTER)) if node.referenced.type.is_reference else place

    def _subscript(self, node: Node) -> Meaning:
        array, index = node.children
        if array.bare.type.is_array and isinstance(local := self.meaning(array.bare), Local):
            if isinstance(known := self.value(index), Const):
                return moved(local, int(known.value) * node.type.size)
            raise Refusal(f"the index of {node.quoted} varies, and the array is declared in the loop")
        address = self.arithmetic("+", self.value(array), self.value(index), node)
        if address.type != POINTER:
            raise Refusal(f"it uses {node.quoted}")
        return Memory(address)

    def _unary(self, node: Node) -> Meaning:
        operator, inner = node.operator, node.children[0]
        if operator == "*":
            return (
                self._pointed_to(inner) if inner.bare.kind == "CXX_THIS_EXPR" else Memory(self.value(inner))
            )
        if operator == "&":
            return self._address(self.place(inner), node)
        if operator in ("++", "--") and self.effects is not None and _always_runs(node):
            return self._stepped(node, self.effects)
        if operator not in ("+", "-", "~", "!"):
            raise Refusal(f"{node.quoted} changes a value inside an expression")
        value = self.value(inner)
        if operator == "!":
            return _choice(is_true(value), Const(INT, 0), Const(INT, 1))
        if operator == "~":
            return binary("^", value, integer(value.type, -1))
        if operator == "-" and isinstance(value, Const):
            kind = value.type
            return Const(kind, -float(value.value)) if kind.is_float else integer(kind, -int(value.value))
        return Op(value.type, NEGATE, (value,)) if operator == "-" else value

    def _stepped(self, node: Node, effects: list[Assign]) -> Expr:
        name = node.children[0].bare
        place = self.meaning(name) if name.kind == "DECL_REF_EXPR" else None
        if not isinstance(place, Local) or name.type.scalar.size < 4 or name.type.scalar.is_float:
            raise Refusal(f"{node.quoted} changes a value inside an expression")
        old = place.fields[place.offset]
        new = self.arithmetic(
            node.operator[0], old, Const(LONG if old.type == POINTER else old.type, 1), node
        )
        effects += [Assign(old, new)] * (Assign(old, new) not in effects)  # An operand may be read twice.
        return old if node.is_postfix else new

    def _binary(self, node: Node) -> Expr:
        operator = node.operator
        if operator not in (*_ARITHMETIC, *COMPARISONS, "&&", "||"):
            raise Refusal(f"{node.quoted} changes a value inside an expression")
        left, right = map(self.value, node.children)
        if operator == "&&":
            return _choice(is_true(left), is_true(right), Const(INT, 0))
        if operator == "||":
            return _choice(is_true(left), Const(INT, 1), is_true(right))
        value = self.arithmetic(operator, left, right, node)
        return contracted(value, node, self.variables)

    def _conditional(self, node: Node) -> Expr:
        condition, then, otherwise = map(self.value, node.children)
        return _choice(is_true(condition), then, otherwise)

    def _call(self, node: Node) -> Meaning:
        function = node.referenced
        if library.is_known(function):
            return library.call(
                function, tuple(map(self.value, node.arguments)), self.variables.function.build
            )
        if function.name in ("move", "forward") and is_standard(function.cursor) and len(node.arguments) == 1:
            return self.meaning(node.arguments[0])
        build = self.variables.function.build
        if (definition := definition_of(function, build)) is None or self._depth == DEEPEST_CALL:
            raise Refusal(f"it calls `{function.name}`")
        if needs_statements(definition, build):
            if not (self.hoist and _is_unconditional(node)):
                raise Refusal(f"it calls `{function.name}` in a loop's head, or only under a condition")
            return self.hoist(node, definition)
        callee, given = self.enter(node, definition)
        for parameter, argument in given:
            callee.bound[parameter] = self.handed(parameter, argument)
        try:
            result = callee._returned(definition.children[-1:], SourceType(definition.cursor.result_type))
        except Refusal as refusal:
            raise Refusal(f"it calls `{function.name}`, which is not a simple formula") from refusal
        callee.check_uses([] if isinstance(result, Place) else [result], function)
        return result

    def enter(self, call: Node, definition: Node) -> tuple[Expressions, list[tuple[Node, Node]]]:
        """A reader for the body, and each parameter with its argument."""
        callee, arguments = Expressions(self.variables, self._depth + 1), call.arguments
        callee._quote = self._quote or call.text
        if definition.kind == "CXX_METHOD" and definition.scope.name.startswith("(lambda"):
            owner = arguments.pop(0) if len(arguments) > len(definition.arguments) else call
            is_own = not self._depth or self._closure
            callee._closure = self.variables.function.closure_in(owner) if is_own else None
            if not callee._closure and (owner.bare.kind != "DECL_REF_EXPR" or owner.type.size > 1):
                raise Refusal("it calls a lambda whose captures it cannot see")
        elif definition.kind == "CXX_METHOD":
            callee.this = self._receiver(call, arguments, len(definition.arguments))
        if len(arguments) != len(definition.arguments):
            raise Refusal(f"it calls `{definition.name}`")
        return callee, list(zip(definition.arguments, arguments, strict=True))

    def _receiver(self, call: Node, arguments: list[Node], count: int) -> tuple[Place, SourceType] | None:
        """An operator's object is its first argument, which is taken from the list."""
        if len(arguments) > count:
            owner = arguments.pop(0)
            return self.place(owner), owner.type
        callee = call.children[0].bare
        if callee.kind == "MEMBER_REF_EXPR":
            return self.owner(callee)
        if not call.referenced.cursor.is_static_method():
            raise Refusal(f"it uses {call.quoted}")
        return None

    def handed(self, declared: Node, given: Node) -> Meaning:
        """Nothing changes while an expression is worked out, so a record needs no copy."""
        if declared.type.is_reference:
            return self.meaning(given)
        if declared.type.kind in ("RECORD", "COMPLEX"):
            return self.place(given)
        # A function without a prototype converts its arguments itself.
        value = self.value(given)
        return (
            value if value.type == declared.type.value_type else self.converted(value, declared.type, given)
        )

    def check_uses(self, results: list[Expr], function: Node) -> None:
        """An argument sets errno even where the function does not use it."""
        values = (each for each in self.bound.values() if not isinstance(each, Place))
        failing = {part for value in values for part in sure_parts(value) if isinstance(part, Op)}
        used = {part for result in results for part in sure_parts(result)}
        if any(part.operator in (SQRT, CALL) for part in failing - used):
            raise Refusal(f"`{function.name}` does not always use the maths call that it is given")

    def _returned(self, body: list[Node], result: SourceType) -> Meaning:
        """Of statements that only declare, choose and return."""
        if not body:
            raise Refusal("it returns nothing")
        statement, *rest = body
        self.variables.count_step()
        if does_nothing(statement):
            return self._returned(rest, result)
        if statement.kind == "RETURN_STMT" and statement.children:
            return (
                self.meaning(statement.children[0])
                if result.is_reference
                else self.value(statement.children[0])
            )
        if statement.kind == "COMPOUND_STMT":
            return self._returned([*statement.children, *rest], result)
        if statement.kind == "IF_STMT":
            condition, then, otherwise = branches(statement)
            arms = (self._returned([*arm, *rest], result) for arm in ([then], otherwise))
            chosen = [self.loaded_as(arm, result.inner if result.is_reference else result) for arm in arms]
            return _choice(is_true(self.value(condition)), *chosen)
        for declared in statement.children if statement.kind == "DECL_STMT" else ():
            if not (declared.is_automatic and declared.initialiser):
                raise Refusal(f"it declares `{declared.name}`")
            self.bound[declared] = self.handed(declared, declared.initialiser)
        if statement.kind != "DECL_STMT":
            raise Refusal(f"it runs {statement.quoted}")
        return self._returned(rest, result)

    def loaded_as(self, meaning: Meaning, kind: SourceType) -> Expr:
        if isinstance(meaning, Memory):
            return cast(kind.scalar, Load(kind.stored, meaning.address, self._quote))
        if isinstance(meaning, Local) and kind.scalar:
            return meaning.fields[meaning.offset]
        assert not isinstance(meaning, Local)
        return meaning


def _is_null(node: Node) -> bool:
    if not (node.is_conversion and node.type.kind == "POINTER"):
        return False
    given = node.children[-1].bare
    return given.kind in ("CXX_NULL_PTR_LITERAL_EXPR", "GNU_NULL_EXPR") or (
        given.kind == "INTEGER_LITERAL" and given.text == "0"
    )


def _is_unconditional(call: Node) -> bool:
    """Whether its statement always evaluates it."""
    node = call
    for parent in call.ancestors():
        if parent.kind.endswith(("_STMT", "_DECL")):
            break
        may_skip = parent.kind == "CONDITIONAL_OPERATOR" or parent.operator in ("&&", "||")
        if may_skip and node is not parent.children[0]:
            return False
        node = parent
    return True


def _always_runs(change: Node) -> bool:
    """And only once, with no other use of its variable in the whole expression."""
    whole = change
    for node in change.ancestors():
        if node.kind.endswith(("_STMT", "_DECL")) or node.operator == ",":
            break
        if node.kind in ("CONDITIONAL_OPERATOR", "CALL_EXPR", "CXX_UNARY_EXPR") or node.operator in (
            "&&",
            "||",
        ):
            return False
        whole = node
    name = change.children[0].bare.text
    return sum(node.kind == "DECL_REF_EXPR" and node.text == name for node in whole.descendants()) == 1


def branches(statement: Node) -> tuple[Node, Node, list[Node]]:
    """An `if` statement's condition, first arm, and any second."""
    condition, then, *otherwise = statement.children
    between = statement.unit.text_of(condition.span[1], then.span[0])
    if not condition.cursor.kind.is_expression() or between != ")" or len(otherwise) > 1:
        raise Refusal("an `if` declares a variable")
    return condition, then, otherwise


def does_nothing(statement: Node) -> bool:
    """As the assertions of a library do when they are off."""
    may_be = statement.kind in ("DO_STMT", "IF_STMT", "NULL_STMT", "PAREN_EXPR")
    return may_be and bool(_NOTHING.fullmatch(statement.text.replace(" ", "")))


def _choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    # The compiler drops such a comparison, and the exception that it could raise. repr tells 0.0 from -0.0.
    if then == otherwise and repr(then) == repr(otherwise) and not may_set_errno(condition):
        return then
    if isinstance(condition, Const):
        return then if condition.value else otherwise
    return Op(then.type, SELECT, (condition, then, otherwise))
