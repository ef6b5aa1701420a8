"""Puts a nest into a template whose two instances do different things, or into a lambda."""

import re
from random import Random

from benchmarks.nests.statements import Lines

_STORE = re.compile(r"\s*\w+[\[(][^=;]*[\])] [-+]?= [^;]*;")
# Each has its parameters, what holds in its first instance alone, and the arguments of both.
_TEMPLATES = (
    ("int N", "N == 2", ("2", "-3")),
    ("bool B, class T", "B", ("true, float", "false, float")),
    ("class T", "T(0.5) > 0", ("float", "int")),
    ("typename T, unsigned short N", "N + sizeof(T) > 40005", ("grid<double>, 40000", "const char, 40000")),
)


def in_template(random: Random, name: str, head: str, lines: Lines, arguments: str) -> tuple[str, Lines, str]:
    """The function's head, its lines, and a call."""
    parameters, condition, instances = random.choice(_TEMPLATES)
    stores = [place for place, line in enumerate(lines) if _STORE.fullmatch(line)]
    chosen = random.choice(stores) if stores else None
    lines = [
        f"{{ if ({condition}) {line} }}" if place == chosen else line for place, line in enumerate(lines)
    ]
    prefix = f"template <{parameters}> "
    if random.random() < 0.5:
        calls = [f"{name}<{each}>({arguments})" for each in instances]
        head = f"{prefix}{head};\n" * (random.random() < 0.5) + prefix + head
    else:
        calls = [f"holder_{name}<{each}>().{name}({arguments})" for each in instances]
        names = ", ".join(each.split()[-1] for each in parameters.split(", "))
        member = head.replace(name, f"holder_{name}<{names}>::{name}", 1)
        head = f"{prefix}struct holder_{name} {{ {head}; }};\n{prefix}{member}"
    return head, lines, f"call->alpha % 3 ? {calls[0]} : {calls[1]};"


def in_lambda(random: Random, lines: Lines) -> Lines:
    """One that copies a parameter leaves the function's own as it was."""
    capture = random.choice(("[&]()", "[&]()", "[=]() mutable"))
    return [f"auto work = {capture} {{", *(f"    {line}" for line in lines), "};", "work();"]
