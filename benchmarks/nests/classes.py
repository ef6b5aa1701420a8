"""The C++ classes that hold a nest in a member function, and its parameters as members."""

import re
from dataclasses import dataclass
from random import Random

_NAME = re.compile(r"\w+(?=(?:\)\[.*)?$)")


@dataclass(frozen=True)
class Holder:
    definition: str
    call: list[str]  # the statements that make an object and run it


def draw_holder(random: Random, name: str, parameters: dict[str, str]) -> Holder:
    """`parameters` has the value for each declaration."""
    members, arguments, variables = [], [], []
    share_of_references = random.choice((0, 0, 0.5))
    for declaration, value in parameters.items():
        if "&" not in declaration + value and random.random() < share_of_references:
            variables.append(f"{declaration} = {value};")
            members.append(_NAME.sub(r"&\g<0>", declaration))
            arguments.append(_name_in(declaration))
        else:
            members.append(declaration)
            arguments.append(value)
    call = [*variables, f"{name}{{{', '.join(arguments)}}}.run();"]
    if random.random() < 0.5:
        return Holder(f"struct {name} {{ {_fields(members)} void run(); }};", call)
    base, split = name.replace("loops", "base"), random.randint(1, len(members))
    inherited, own = members[:split], members[split:]
    in_base, in_derived = (
        f"virtual int {x}() {{ return 1; }} " * (random.random() < 0.4) for x in ("one", "two")
    )
    passed = f"{base}({', '.join(map(_name_in, inherited))})"
    lines = (
        f"struct {base} {{ {_fields(inherited)} {in_base}{_constructor(base, inherited, inherited)} }};",
        f"struct {name} : {base} {{ {_fields(own)} {in_derived}{_constructor(name, members, own, passed)}",
        "    void run(); };",
    )
    return Holder("\n".join(lines), call)


def _name_in(declaration: str) -> str:
    return str(_NAME.findall(declaration)[0])


def _fields(members: list[str]) -> str:
    return " ".join(f"{each};" for each in members)


def _constructor(name: str, parameters: list[str], members: list[str], *bases: str) -> str:
    initialisers = [*bases, *(f"{each}({each})" for each in map(_name_in, members))]
    return f"{name}({', '.join(parameters)}) : {', '.join(initialisers)} {{}}"
