"""A source file of random nests, each in a function of its own, and the calls to make to them."""

import re
from dataclasses import dataclass, replace
from random import Random

from benchmarks.nests.arrays import Array, Form
from benchmarks.nests.calls import SIZE_ORDER, Call, calls_for, fixed_lengths
from benchmarks.nests.classes import draw_holder
from benchmarks.nests.idioms import IdiomNest
from benchmarks.nests.kernels import KernelNest
from benchmarks.nests.simulations import SimulationNest
from benchmarks.nests.statements import Nest
from benchmarks.nests.templates import in_lambda, in_template
from benchmarks.nests.threads import ThreadedNest
from benchmarks.nests.values import DOUBLE, FLOAT, INT, INTEGERS, LONG, SIZE, UNSIGNED
from benchmarks.nests.walks import WalkingNest

# ctcc rewrites at most 16 nests of a unit, and one of ours may count as two.
NESTS_IN_A_UNIT = 14
# Finds a nest's number in the name of its function, mangled or not.
FUNCTION_NAME = re.compile(r"loops_(\d\d)")
HEADER_NAME = "unit.h"
COMPILERS = {"gcc": "g++", "gcc-15": "g++-15", "clang-14": "clang++-14", "clang-19": "clang++-19"}

# On most CPUs, native lets the compiler fuse multiplications with additions.
_TARGETS = ((), ("-march=native",), ("-march=native", "-ffp-contract=off"))
_TARGET_WEIGHTS = (55, 40, 5)
_HELPERS = """
static inline size_t place(size_t row, size_t column, size_t stride) { return row * stride + column; }
static inline float blend_f(float x, float y) { return x * 0.75f + y; }
static inline double blend_d(double x, double y) { return x - y * 0.3; }
static inline float product_f(float x, float y) { return x * y; }
static inline double product_d(double x, double y) { return x * y; }
"""
_GRID = """template <class T> struct grid {
    T *values;
    long stride;
    T &operator()(long row, long column) const { return values[row * stride + column]; }
};
"""


@dataclass(frozen=True)
class Unit:
    compiler: str
    language: str
    flags: tuple[str, ...]
    text: str
    header: str  # Some of the nests are here.
    functions: list[str]
    calls: list[Call]
    tools: str = ""  # what the names of a cross toolchain's programs start with

    def for_arm64(self) -> "Unit":
        tools, flags = "aarch64-linux-gnu-", [self.flags[0], "-ffp-contract=off"]
        if self.compiler.startswith("gcc"):
            flags = flags[:1] if self.flags[1:] else flags
            return replace(self, compiler=f"{tools}gcc", flags=tuple(flags), tools=tools)
        return replace(self, flags=(*flags, f"--target={tools[:-1]}"), tools=tools)

    @property
    def file_name(self) -> str:
        return "unit.cc" if self.language == "C++" else "unit.c"

    @property
    def command(self) -> str:
        is_cpp = self.language == "C++"
        return self.compiler.replace("gcc", "g++").replace("clang", "clang++") if is_cpp else self.compiler


def generate(seed: int, number: int, count: int = NESTS_IN_A_UNIT) -> Unit:
    """Any twelve units in a row use every compiler, twice for C and once for C++."""
    random = Random(f"{seed} {number}")
    is_cpp = number % 3 == 2
    # The standard library's headers cost more than all the nests of a unit.
    has_library = is_cpp and random.random() < 0.5
    compiler = list(COMPILERS)[number % len(COMPILERS)]
    flags: tuple[str, ...] = (
        "-O3" if random.random() < 0.3 else "-O2",
        *random.choices(_TARGETS, _TARGET_WEIGHTS)[0],
    )
    # Debian installs the OpenMP library of only one clang at a time.
    has_threads = compiler != "clang-14" and random.random() < 0.3
    flags += ("-fopenmp",) * has_threads
    families = {Nest: 34, WalkingNest: 10, KernelNest: 18, IdiomNest: 18, SimulationNest: 30}
    families |= {ThreadedNest: 45} if has_threads else {}
    functions: list[_Function] = []
    calls: list[Call] = []
    while (index := len(functions)) < count:
        family = random.choices(list(families), list(families.values()))[0]
        function = _Function(family(random, f"{index:02}", is_cpp, has_library))
        if own := calls_for(
            function.nest, index, random, function.nest.may_overlap and not function.is_restricted
        ):
            functions.append(function)
            calls += own
    texts = [each.text() for each in functions]
    head = "#include <math.h>\n"
    if has_library:
        needed = ["algorithm", "cmath", "numeric", "vector"]
        needed += ["complex"] * any(each.nest.has_complex_numbers for each in functions)
        head = "".join(f"#include <{each}>\n" for each in needed) + "#define WITH_VECTORS\n"
    types = dict.fromkeys(line for each in functions for line in each.types)
    table = ", ".join(f"call_{each.nest.tag}" for each in functions)
    split = random.choice((0, 0, 2, 5))
    parts = [
        head + '#include "nests.h"',
        _HELPERS + _GRID * is_cpp,
        *types,
        f'#include "{HEADER_NAME}"\n',
        *texts[split:],
    ]
    text = "\n".join([*parts, f"void (*const nests[])(const struct call *) = {{{table}}};\n"])
    return Unit(compiler, "C++" if is_cpp else "C", flags, text, "\n".join(texts[:split]), texts, calls)


class _Function:
    """The function that holds a nest, and one that calls it with the driver's values."""

    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self.is_restricted = nest.chance(0.08)
        self.types: list[str] = []
        self._parameters: dict[str, str] = {"struct results *out": "call->results"}
        self._statics: list[str] = []
        self._before: list[str] = []
        self._after: list[str] = []
        self._add_scalars()
        for index, array in enumerate(nest.arrays):
            self._add_array(array, f"call->array[{index}]")

    def text(self) -> str:
        nest, name = self.nest, f"loops_{self.nest.tag}"
        results = [
            f"out->{'real' if each.type.is_real else 'whole'}[{index}] = {each.text};"
            for index, each in enumerate(nest.read_after)
        ]
        parameters, arguments = ", ".join(self._parameters), ", ".join(self._parameters.values())
        head, call = f"__attribute__((noinline)) void {name}({parameters})", [f"{name}({arguments});"]
        lines = [*nest.declarations, *nest.lines, *results]
        # A walking pointer's store also moves it, so none may be left out.
        if nest.is_cpp and not isinstance(nest, WalkingNest) and nest.chance(0.3):
            head, lines, call[0] = in_template(nest.random, name, head, lines, arguments)
        elif nest.is_cpp and not any(each.form is Form.VECTOR for each in nest.arrays) and nest.chance(0.2):
            lines = in_lambda(nest.random, lines)
        elif nest.is_cpp and nest.chance(0.45):
            holder = draw_holder(nest.random, name, self._parameters)
            head, call = f"{holder.definition}\n__attribute__((noinline)) void {name}::run()", holder.call
        return "".join(
            [
                *(f"{line}\n" for line in (*nest.helpers, *self._statics)),
                _definition(head, lines),
                _definition(
                    f"static void call_{nest.tag}(const struct call *call)",
                    [*self._before, *call, *self._after],
                ),
            ]
        )

    def _add_scalars(self) -> None:
        nest = self.nest
        words = set(re.findall(r"\w+", " ".join((*nest.declarations, *nest.lines))))
        kinds = {loop.size: loop.type for loop in reversed(nest.loops)}
        for index, name in enumerate(SIZE_ORDER):
            kind = kinds.get(name, INT)
            if nest.chance(0.15):
                kind = {INT: LONG, LONG: INT, UNSIGNED: SIZE, SIZE: UNSIGNED}[kind]
            if name in words:
                self._parameters[f"{kind.name} {name}"] = f"({kind.name})call->size[{index}]"
        for kind in dict.fromkeys((FLOAT, DOUBLE, *INTEGERS)):
            if (name := f"alpha_{kind.code}") in words:
                self._parameters[f"{kind.name} {name}"] = (
                    f"({kind.name})call->{name if kind.is_real else 'alpha'}"
                )

    def _add_array(self, array: Array, given: str) -> None:
        name, element, form = array.name, array.element, array.form
        if len(array.fields) > 1 and not array.pair_type:
            fields = " ".join(
                f"{kind.name} {field};" for kind, field in zip(array.fields, "xyz", strict=False)
            )
            self.types.append(f"typedef struct {{ {fields} }} {element};")
        constant = "const " if not array.is_written and self.nest.chance(0.7) else ""
        stride = self.nest.loops[0].type.name
        lengths = {
            f"{name}_{axis}": f"({stride}){given}.length[{axis}]" for axis in range(1, len(array.axes))
        }
        if form in (Form.FLAT, Form.HELPER, Form.VARIABLE):
            self._parameters |= {f"{stride} {length}": value for length, value in lengths.items()}
        if form is Form.STATIC:
            shape = "".join(f"[{length}]" for length in fixed_lengths(self.nest, array))
            self._statics.append(f"static {element} {name}{shape};")
            self._before.append(f"copy_bytes({name}, {given}.start, sizeof {name});")
            self._after.append(f"copy_bytes({given}.start, {name}, sizeof {name});")
        elif form is Form.VECTOR:
            kind = "std::vector<" * len(array.axes) + element + ">" * len(array.axes)
            self._before.append(f"auto {name} = vector{'s' * (len(array.axes) - 1)}_of<{element}>({given});")
            self._parameters[f"{constant}{kind} &{name}"] = name
            self._before += [f"if (call->alpha % 4 == 0) shorten_a_row({name});"] * array.is_ragged
            self._after.append(f"put_back({given}, {name});")
        elif form is Form.MEMBER:
            kind = f"matrix_{array.layout}"
            self.types.append(f"typedef struct {{ {element} *values; int stride; }} {kind};")
            self._before.append(f"{kind} {name} = {{({element} *){given}.start, (int){given}.length[1]}};")
            self._parameters[f"{constant}{kind} *{name}"] = f"&{name}"
        elif form is Form.ACCESSOR:
            self._before.append(
                f"grid<{element}> {name} = {{({element} *){given}.start, {given}.length[1]}};"
            )
            self._parameters[f"{constant}grid<{element}> &{name}"] = name
        else:
            declarator = self._declarator(array, list(lengths))
            # In C a void pointer converts, and the lengths of a variable array have no names here.
            kind = f"({element} {declarator.format('')})" if self.nest.is_cpp else ""
            constant *= form is not Form.TABLE
            self._parameters[f"{constant}{element} {declarator.format(name)}"] = f"{kind}{given}.start"

    def _declarator(self, array: Array, lengths: list[str]) -> str:
        if array.form is Form.FIXED:
            return f"(*{{}})[{fixed_lengths(self.nest, array)[1]}]"
        if array.form is Form.VARIABLE:
            return "(*{})" + "".join(f"[{length}]" for length in lengths)
        return "**{}" if array.form is Form.TABLE else "*__restrict {}" if self.is_restricted else "*{}"


def _definition(head: str, lines: list[str]) -> str:
    return "\n".join([head, "{", *(f"    {line}" for line in lines), "}", ""])
