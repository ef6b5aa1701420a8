import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctcc.program.analysis import TooLarge, analyse
from ctcc.program.source import read_preprocessed


def in_loop(statement):
    return f"void f(int n, int *a) {{ for (int i = 0; i < n; i++) {statement} }}"


PAST_A_LIMIT = {
    "bytes outside": "int table[] = {\n" + "1234, 5678, 9,\n" * 250_000 + "};",
    "levels of braces": "void f() " + "{" * 5000 + "}" * 5000,
    "line markers": '# 1 "a.c"\nint x;\n' * 50_001,
    "levels of classes": "namespace a {" * 65 + "}" * 65,
    "levels of loops": in_loop("while (n--) " * 100 + "n++;"),
    "3,000 loops": in_loop("n++;") * 3001,
    "tokens in one function": in_loop("{" + "n++;" * 30_000 + "}"),
}
DEEP = {
    "parentheses": "n = " + "(" * 5000 + "i" + ")" * 5000 + ";",
    "subscripts": "n = " + "a[" * 3000 + "i" + "]" * 3000 + ";",
    "sum": "a[" + "i + " * 5000 + "1] = 0;",
    "else-if": "if (n) n++; else " * 3000 + ";",
    "squaring": "{ n = i + 3;" + "i = n * n; n = i * i;" * 300 + "a[n] = 0; }",
    "long number": "a[" + "9" * 5000 + "] = 0;",
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_code_past_a_limit_is_refused_by_name(analysed, limit):
    with pytest.raises(TooLarge, match=limit):
        analysed(PAST_A_LIMIT[limit])


@pytest.mark.parametrize("kind", DEEP)
def test_deep_code_needs_no_deep_stack(analysed, kind):
    assert analysed(in_loop(DEEP[kind])).features["loops"] == 1


def test_parsing_stops_when_its_time_is_up(analysed, monkeypatch):
    monkeypatch.setattr("ctcc.program.grammar.MAX_PARSE_SECONDS", 0)
    with pytest.raises(TooLarge, match="of parsing"):
        analysed(in_loop("{" + "a ) + , ( int ] " * 10_000 + "}"))


def test_a_broken_function_leaves_the_others_readable(analysed):
    assert (
        analysed("void broken() { int = @ ); for } " + in_loop("a[i] = 0;"))
        .loops[-1]
        .features["vectorisable"]
    )


SAMPLE_TEXT = """typedef float T ; struct s { T x [ 3 ] ; } ; T at ( int i ) { return g [ i ] ; }
void f ( int n , T * a , struct s * p ) { const int m = 4 ; for ( int i = 0 , j ; i + 1 < n ; i ++ ) {
T t = a [ i * m ] + p [ i ] . x [ 1 ] ; do { * a ++ = ( T ) p -> x [ 0 ] ; } while ( n -- > 0 ) ;
switch ( n ) { case 1 : at ( i ) += t ? g ( & t ) : 2 ; break ; }
for ( T v : a ) if ( v ) n = n + 1 ; } }"""
SAMPLE = SAMPLE_TEXT.split()
INTRUDERS = [
    *sorted(set(SAMPLE)),
    "",
    '"',
    "'",
    'R"(',
    "/*",
    "\udcff",
    "\0",
    '\n# 3 "x" 2\n',
    "\n#pragma omp\n",
]


@settings(max_examples=400)
@given(
    st.dictionaries(st.integers(0, len(SAMPLE) - 1), st.sampled_from(INTRUDERS), max_size=8),
    st.sampled_from(["c", "c++", "cuda"]),
)
def test_damaged_code_still_gives_numbers(edits, language):
    tokens = [edits.get(index, token) for index, token in enumerate(SAMPLE)]
    text = " ".join(tokens).encode(errors="surrogateescape")
    analysis = analyse(read_preprocessed(text), language)
    assert all(math.isfinite(value) and value >= 0 for value in analysis.features.values())
