"""Random loop nests in the common forms of numerical code, to widen what the model learns from."""

import random
from collections.abc import Callable

_TYPES = ("double",) * 6 + ("float",) * 4 + ("int", "short", "unsigned char")
_STYLES = ("flat",) * 4 + ("pitched", "pitched", "rows", "rows", "fixed")
_FIXED_LENGTHS = {
    1: (32, 64, 100, 256, 1000, 4096),
    2: (16, 24, 40, 64, 100, 128, 300, 700),
    3: (16, 32, 50, 64, 96),
}


class _Function:
    """Arrays become parameters as they are used."""

    def __init__(self, draw: random.Random, depth: int, has_floats: bool = False) -> None:
        self.draw, self.type = draw, draw.choice(_TYPES[: 10 if has_floats else None])
        self.is_real = self.type in ("double", "float")
        self.total = (
            self.type if self.is_real and draw.random() < 0.9 else "double" if self.is_real else "int"
        )
        self._style, self._index = draw.choice(_STYLES), draw.choice(("int", "int", "long", "unsigned long"))
        is_square = draw.random() < 0.5
        self._length = {name: "n" if is_square else f"n{name}" for name in "ijk"}
        if self._style == "fixed":
            self._length = dict.fromkeys("ijk", str(draw.choice(_FIXED_LENGTHS[depth])))
        elif depth > 1 and not is_square and draw.random() < 0.2:
            self._length[draw.choice("ijk"[:depth])] = str(draw.choice((8, 12, 16, 32, 64)))
        self._parameters = {f"{self._index} {x}": None for x in self._length.values() if not x.isdigit()}

    def loop(self, counter: str, body: str, start: str = "0", stop: str = "", margin: int = 0) -> str:
        stop = stop or self._length[counter] + f" - {margin}" * bool(margin)
        return (
            f"for ({self._index} {counter} = {margin or start}; {counter} < {stop}; {counter}++) {{ {body} }}"
        )

    def loops(self, counters: str, body: str, margin: int = 0) -> str:
        for counter in reversed(counters):
            body = self.loop(counter, body, margin=margin)
        return body

    def at(self, name: str, *indices: str, kind: str = "") -> str:
        kind, (first, *others) = kind or self.type, indices
        lengths = [self._length[each[0]] for each in others]
        if others and self._style == "fixed":
            self._parameters[f"{kind} {name}[]{''.join(f'[{each}]' for each in lengths)}"] = None
        elif len(others) == 1 and self._style == "rows":
            self._parameters[f"{kind} **{name}"] = None
        else:
            if len(others) == 1 and self._style == "pitched":
                lengths = [self.scalar(f"ld{name}", self._index)]
            for index, length in zip(others, lengths, strict=True):
                first = f"({first}) * {length} + {index}"
            self._parameters[f"{kind} *{name}"] = None
            return f"{name}[{first}]"
        return name + "".join(f"[{each}]" for each in indices)

    def scalar(self, name: str, kind: str = "") -> str:
        self._parameters[f"{kind or self.total} {name}"] = None
        return name

    def call(self, name: str, argument: str) -> str:
        return f"__builtin_{name}{'f' * (self.type == 'float')}({argument})"

    def formula(self, terms: list[str]) -> str:
        draw, (text, *rest) = self.draw, terms
        for term in rest:
            term = f"{self.scalar(draw.choice('pqr'))} * {term}" if draw.random() < 0.3 else term
            operator = draw.choice("++--***/" if self.is_real and draw.random() < 0.5 else "++-**")
            text = f"({text} {operator} {term})"
        chance, limit = draw.random(), self.scalar("limit") if len(terms) < 3 else "0"
        if chance < 0.07:
            return f"({text} > {limit} ? {text} : {limit})"
        if self.is_real and chance < 0.16:
            return self.call(*draw.choice((("fabs", text), ("sqrt", f"{text} * {text} + 1"))))
        return f"({text} * {text})" if chance < 0.22 else text

    def text(self, name: str, body: str) -> str:
        return f"void {name}({', '.join(self._parameters)})\n{{\n    {body}\n}}\n"


def _update(f: _Function, target: str, value: str) -> str:
    statement = f"{target} {f.draw.choice(('=', '=', '+=', '-='))} {value};"
    return f"if ({value} > {f.scalar('limit')}) {statement}" if f.draw.random() < 0.08 else statement


def _summed(f: _Function, target: str, term: str, loop: Callable[[str], str]) -> str:
    """In memory, or in a variable."""
    draw = f.draw
    if draw.random() < 0.3:
        return f"{target} = 0; " * (draw.random() < 0.6) + loop(f"{target} += {term};")
    step = draw.choice([f"sum += {term};"] * 6 + [f"sum -= {term};", f"if ({term} > sum) sum = {term};"])
    result = draw.choice(("sum", "sum", f"{target} + {f.scalar('p')} * sum", f"sum / {f.scalar('q')}"))
    return f"{f.total} sum = 0; {loop(step)} {target} = {result};"


def _vectors(draw: random.Random) -> tuple[_Function, str]:
    f = _Function(draw, 1)
    places = ("i",) * 8 + ("i + 1", "2 * i", "2 * i + 1", "3 * i")
    statements = []
    for target in "xyz"[: draw.choice((1, 1, 1, 2, 3))]:
        value = f.formula(
            [f.at(name, draw.choice(places)) for name in draw.sample("abcde", draw.randint(1, 4))]
        )
        value = f"{value} * {f.at('w', f.at('index', 'i', kind='int'))}" if draw.random() < 0.08 else value
        statements.append(_update(f, f.at(target, "i"), value))
    return f, f.loop("i", " ".join(statements))


def _elementwise(draw: random.Random) -> tuple[_Function, str]:
    f, order = _Function(draw, 2), draw.choice(("ij", "ij", "ij", "ji"))
    patterns = ("ij",) * 4 + ("i", "j", "j", "ji")
    statements = (
        _update(
            f,
            f.at(target, *"ij"),
            f.formula(
                [
                    f.at(x + y, *y)
                    for x, y in zip("abcd", draw.sample(patterns, draw.randint(1, 4)), strict=False)
                ]
            ),
        )
        for target in "xy"[: draw.choice((1, 1, 1, 2))]
    )
    body = " ".join(statements)
    return f, f.loop("i", f.loop("j", body, stop="i")) if draw.random() < 0.12 else f.loops(order, body)


def _stencil(draw: random.Random) -> tuple[_Function, str]:
    counters, reach = draw.choice(("i", "ij", "ij", "ij", "ijk")), draw.choice((1, 1, 1, 2))
    f = _Function(draw, len(counters))
    points = [
        [f"{each} + {draw.randint(-reach, reach)}" if draw.random() < 0.6 else each for each in counters]
        for _ in range(draw.randint(2, 8))
    ]

    def sweep(target: str, source: str) -> str:
        total = " + ".join(dict.fromkeys(f.at(source, *each) for each in points))
        value = f.formula([f"({total})", f.scalar("p"), *[f.at("c", *counters)] * draw.randint(0, 1)])
        return f.loops(counters, f"{f.at(target, *counters)} = {value};", margin=reach)

    if len(counters) == 1 or (len(counters) == 2 and draw.random() < 0.25):
        steps = f.scalar("steps", "int")
        return f, f"for (int t = 0; t < {steps}; t++) {{ {sweep('v', 'u')} {sweep('u', 'v')} }}"
    return f, sweep(draw.choice("vvvu"), "u")


def _reduction(draw: random.Random) -> tuple[_Function, str]:
    f, layout = _Function(draw, 2), draw.choice(("ij", "ij", "ji"))
    others = draw.sample(("j", "j", "i", layout), draw.randint(0, 3))
    term = f.formula([f.at("a", *layout), *(f.at(x + y, *y) for x, y in zip("bcd", others, strict=False))])
    if draw.random() < 0.3:
        return f, f.loops("ji", f"{f.at('y', 'i')} += {term};")
    limits = draw.choice([{}] * 5 + [{"stop": "i"}, {"start": "i + 1"}])
    body = _summed(f, f.at("y", "i"), term, lambda step: f.loop("j", step, **limits))  # type: ignore[arg-type]
    if draw.random() < 0.25:
        body += f.loop("j", f"{f.at(draw.choice('az'), *layout)} -= {f.at('y', 'i')} * {f.at('w', 'j')};")
    return f, f.loop("i", body)


def _contraction(draw: random.Random) -> tuple[_Function, str]:
    f = _Function(draw, 3)
    left, right = f.at("a", *draw.choice(("ik", "ik", "ki"))), f.at("b", *draw.choice(("kj", "kj", "jk")))
    forms = [f"{left} * {right}"] * 5 + [f"({left} - {right}) * ({left} - {right})"]
    term = draw.choice([*forms, f"{left} * {right} * {f.at('w', 'k')}", f.formula([left, right])])
    target = f.at("c", "i", "j")
    if draw.random() < 0.4:
        return f, f.loops("".join(draw.sample("ijk", 3)), f"{target} += {term};")
    body = _summed(f, target, term, lambda step: f.loop("k", step))
    return f, f.loop("i", f.loop("j", body, stop="i + 1")) if draw.random() < 0.2 else f.loops(
        draw.choice(("ij", "ij", "ji")), body
    )


def _convolution(draw: random.Random) -> tuple[_Function, str]:
    rows = draw.choice(("", "i"))
    f = _Function(draw, 2 + len(rows))
    taps = draw.choice((f.scalar("taps", "int"), "9", "16", "31"))
    place = draw.choice([(*rows, "j + k")] * 3 + [("i + k", "j") if rows else ("j * 2 + k",)])
    term = f"{f.at('x', *place)} * {f.at('w', 'k')}"
    return f, f.loops(
        rows + "j", _summed(f, f.at("y", *rows, "j"), term, lambda x: f.loop("k", x, stop=taps))
    )


def _recurrence(draw: random.Random) -> tuple[_Function, str]:
    f = _Function(draw, 2)
    earlier = draw.choice((["i", "j - 1"], ["i - 1", "j"])), ["i - 1", "j - 1"]
    terms = [f.at("a", *each) for each in earlier[: draw.choice((1, 1, 2))]]
    scale, rest = f.scalar("p"), f.formula([f.at(x, *"ij") for x in "bc"[: draw.randint(1, 2)]])
    value = f"{scale} * {' - '.join(terms)} + {rest}"
    return f, f.loops(draw.choice(("ij", "ij", "ji")), f"{f.at('a', *'ij')} = {value};", margin=1)


def _pairs(draw: random.Random) -> tuple[_Function, str]:
    f, axes = _Function(draw, 2, has_floats=True), "xyz"[: draw.randint(1, 3)]
    is_packed = draw.random() < 0.4

    def part(axis: str, counter: str, name: str = "") -> str:
        if is_packed:
            return f.at(name + "at", f"{counter} * {len(axes)} + {axes.index(axis)}")
        return f.at(name + axis, counter)

    body = "".join(f"{f.type} d{x} = {part(x, 'j')} - {part(x, 'i')}; " for x in axes)
    square = " + ".join(f"d{x} * d{x}" for x in axes) + " + 1"
    weight = draw.choice((f"1 / {f.call('sqrt', square)}", f"{f.at('m', 'j')} / ({square})", square))
    body += f"{f.type} w = {weight}; "
    sums = "".join(f"s{x} += w * d{x}; " for x in axes)
    body += f"if (w < {f.scalar('limit')}) {{ {sums} }}" if draw.random() < 0.25 else sums
    start, end = (
        "".join(f"{f.type} s{x} = 0; " for x in axes),
        "".join(f"{part(x, 'i', 'f')} = s{x}; " for x in axes),
    )
    return f, f.loop("i", start + f.loop("j", body) + end)


FAMILIES: dict[str, tuple[Callable[[random.Random], tuple[_Function, str]], int]] = {
    "vectors": (_vectors, 2),
    "elementwise": (_elementwise, 3),
    "stencil": (_stencil, 3),
    "reduction": (_reduction, 5),
    "contraction": (_contraction, 3),
    "convolution": (_convolution, 1),
    "recurrence": (_recurrence, 1),
    "pairs": (_pairs, 1),
}


def function(family: str, number: int) -> str:
    writer, body = FAMILIES[family][0](random.Random(f"{family} {number}"))
    return writer.text(f"{family}_{number}", body)
