"""Code that the real compiler takes, and that libclang cannot parse as it stands."""

import shutil
import subprocess

import pytest

from ctcc.loops.build import Build
from ctcc.loops.ir import Refusal
from ctcc.loops.read.function import Function, function_around
from ctcc.loops.read.statements import read_nest
from ctcc.loops.read.syntax import ParsedUnit
from tests.sandbox import NEWEST_GCC

NEWEST = NEWEST_GCC.rpartition("gcc")
NEWEST_CXX = f"{NEWEST[0]}g++{NEWEST[2]}"
LOOP = "void f(int n, double *y) { %s for (int i = 0; i < n; i++) %s; }\n"
UNKNOWN = "__builtin_of_a_later_compiler"
SYSTEM = '# 1 "/include/%s" 1 3\n%s\n# 2 "unit.cpp" 2\n'


def read(text):
    unit = ParsedUnit(text.encode(), "c++", "gnu++20")
    offset = unit.preprocessed.rindex(b"for (")
    function = function_around(unit, offset)
    loop = next(node for node in function.descendants() if node.span[0] == offset)
    return read_nest(loop, Function(function, Build()), lambda _: 0)


@pytest.mark.parametrize(
    "compiler",
    [
        "g++",
        pytest.param(NEWEST_CXX, marks=pytest.mark.skipif(not shutil.which(NEWEST_CXX), reason="no g++")),
    ],
)
def test_the_librarys_traits_have_the_compilers_values(compiler):
    code = """#include <bit>
        #include <type_traits>
        #include <utility>
        using Safe = double(double) noexcept;
        struct Risky { Risky(int); };
        static_assert(std::make_index_sequence<3>::size() == 3 && std::bit_width(10u) == 4);
        static_assert(std::is_invocable_r_v<long, Safe, int> && !std::is_invocable_v<Safe, void *>);
        static_assert(std::is_nothrow_invocable_v<Safe, int> && !std::is_nothrow_invocable_v<int()>);
        static_assert(std::is_nothrow_convertible_v<int, long> && std::is_nothrow_convertible_v<void, void>);
        static_assert(!std::is_nothrow_convertible_v<int, Risky>);
    """
    command = [compiler, "-std=gnu++20", "-E", "-xc++", "-"]
    assert read(subprocess.check_output(command, input=code + LOOP % ("", "y[i] /= 3"), text=True))


def test_an_error_in_another_function_leaves_the_nest():
    assert read(f"int other() {{ return {UNKNOWN}(); }}\n" + LOOP % ("", "y[i] /= 3"))


@pytest.mark.parametrize(
    ("before", "ahead", "statement", "reason"),
    [
        ("", "BAD", "y[i] /= 3", "its function"),
        ("static void third(double &v) { BAD v /= 3; }", "", "third(y[i])", "it calls `third`"),
        (SYSTEM % ("a", "inline void third(double &v) { BAD v /= 3; }"), "", "third(y[i])", "it calls"),
        (
            SYSTEM % ("a", "struct P { double v; P(double v) : v(v) { BAD } };"),
            "",
            "y[i] = P(y[i]).v",
            "`P`",
        ),
        ("constexpr int three() { BAD return 3; }", "", "y[i] /= 3", "the file"),
        (
            "template <class> struct S { int f(); }; template <class T> int S<T>::f() { BAD }",
            "",
            "",
            "the file",
        ),
        ("auto three() { BAD return 3; }", "", "y[i] /= 3", "the file"),
        ("template <class T> int three() { BAD return 3; }", "", "y[i] /= 3", "the file"),
        (
            SYSTEM % ("type_traits", "BAD") + "template <class T> requires true T id(T);",
            "",
            "y[i]++",
            "traits",
        ),
    ],
)
def test_nothing_is_read_that_an_error_may_have_changed(before, ahead, statement, reason):
    text = f"{before}\n{LOOP % (ahead, statement)}"
    assert read(text.replace("BAD", ""))
    with pytest.raises(Refusal, match=reason):
        read(text.replace("BAD", f"using Type = {UNKNOWN}<int>;"))


@pytest.mark.parametrize("declaration", ["typedef %s wide;", "using wide = %s;"])
def test_a_type_of_the_system_that_has_an_error_is_not_taken_for_int(declaration):
    header = SYSTEM % ("a", f"{declaration} typedef wide real;")
    assert read(header % "_Decimal64" + LOOP % ("", "y[i] /= 3"))
    assert read(header % "float" + LOOP % ("", "y[i] = (real)y[i]"))
    with pytest.raises(Refusal, match="libclang cannot parse"):
        read(header % "_Decimal64" + LOOP % ("", "y[i] = (real)y[i]"))
