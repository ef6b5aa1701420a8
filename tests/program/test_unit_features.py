import subprocess
import sys
from collections import Counter

import pycparser
import pytest

from ctcc.program.analysis import merge_features
from ctcc.program.catalogue import load_catalogue
from ctcc.program.source import FEATURE_VERSION

SORTING = """
typedef struct item { struct item *next; unsigned key; double weight; } item;
int compare(const item *a, const item *b) { return a->key < b->key ? -1 : a->key > b->key; }
void sort(item **items, int count, int (*order)(const item *, const item *)) {
    for (int gap = count / 2; gap > 0; gap /= 2)
        for (int i = gap; i < count; ++i) {
            item *moving = items[i];
            int j = i;
            while (j >= gap && (*order)(items[j - gap], moving) > 0) {
                items[j] = items[j - gap];
                j -= gap;
            }
            items[j] = moving;
        }
}
"""
INTERPRETER = """
typedef unsigned char byte;
struct machine { long stack[16]; int top; void (*trace)(long *); };
double run(struct machine *m, const byte *code) {
    double scale = 1.5e-3;
    long *top = &m->stack[0];
again:
    switch (*code++ & 0x0f) {
    case 0: *top = *top * *code + (long)scale; break;
    case 1: *top <<= 2; top[1] = (top[0] >> 1) ^ ~top[-1] | 'a'; break;
    case 2: if (!*top || m->top % 3 == 0) goto done; else m->trace(top); break;
    default: do { scale *= -.5; } while (--m->top != 0 && fabs(scale) * 2 <= 1.0f);
    }
    goto again;
done:
    return (double)*top / scale - sizeof(struct machine);
}
"""
NODES = {
    "functions": "FuncDef",
    "ifs": "If",
    "switches": "Switch",
    "cases": "Case",
    "gotos": "Goto",
    "labels": "Label",
    "returns": "Return",
    "breaks": "Break Continue",
    "ternaries": "TernaryOp",
    "calls": "FuncCall",
    "casts": "Cast",
    "loops": "For While DoWhile",
    "subscripts": "ArrayRef",
    "field_accesses": "StructRef",
    "additions": "2+ 2-",
    "multiplications": "2*",
    "divisions": "2/ 2%",
    "shifts": "2<< 2>>",
    "bitwise_operations": "2& 2| 2^ 1~",
    "logical_operations": "2&& 2||",
    "comparisons": "2< 2<= 2> 2>= 2== 2!=",
    "increments": "1++ 1-- 1p++ 1p--",
    "dereferences": "1* ->",
    "addresses_taken": "1&",
    "assignments": "Assignment initialiser",
    "local_declarations": "Decl",
    "float_constants": "double float",
    "integer_constants": "int char",
}


def count_with_pycparser(code):
    pending = [node for node in pycparser.CParser().parse(code).ext if type(node).__name__ == "FuncDef"]
    seen = Counter()
    while pending:
        node = pending.pop()
        kind = type(node).__name__
        seen[kind] += 1
        if kind in ("UnaryOp", "BinaryOp"):
            seen[("1" if kind == "UnaryOp" else "2") + node.op] += 1
        elif kind in ("StructRef", "Constant"):
            seen[node.type] += 1
        elif kind == "Decl" and node.init:
            seen["initialiser"] += 1
        pending += [node.body] if kind == "FuncDef" else list(node)
    return {name: sum(seen[kind] for kind in kinds.split()) for name, kinds in NODES.items()}


@pytest.mark.parametrize("code", [SORTING, INTERPRETER], ids=["sorting", "interpreter"])
def test_counts_agree_with_pycparser(analysed, code):
    features = analysed(code).features
    assert {name: features[name] for name in NODES} == count_with_pycparser(code)


@pytest.mark.parametrize(
    ("body", "blocks", "edges"),
    [("x++;", 1, 0), ("if (x) x++;", 3, 3), ("if (x) x++; else x--;", 4, 4), ("while (x) x--;", 4, 4)],
)
def test_control_flow_graph(analysed, body, blocks, edges):
    features = analysed(f"void f(int x) {{ {body} }}").features
    assert (features["basic_blocks"], features["edges"]) == (blocks, edges)


LOOP = "{ while (n) n--; }"


def test_only_c_functions_that_can_run_count(analysed):
    code = f"""
    static void unused(int n);
    static void helper_of_unused(int n) {LOOP}
    static void unused(int n) {{ helper_of_unused(n); unused(n); }}
    inline void unused_inline(int n) {LOOP}
    static void in_table(int n) {LOOP}
    void (*table[])(int) = {{ in_table }};
    static void pointed_at(int n) {LOOP}
    void (*pointer)(int) = pointed_at;
    __attribute__((constructor)) static void at_start(int n) {LOOP}
    static void (called)(int n) {LOOP}
    struct __attribute__((packed)) record {{ int n; }};
    int old_style(n, a) int n; char *a; {{ called(n); while (n) n--; }}
    void takes_array(int n, int a[static 4]) {LOOP}
    """
    names = [loop.function for loop in analysed(code).loops]
    assert names == ["in_table", "pointed_at", "at_start", "called", "old_style", "takes_array"]


def test_only_cpp_functions_that_can_run_count(analysed):
    code = f"""
    namespace outer {{
    namespace {{ void hidden(int n) {LOOP} }}
    template <class T, int N = 2> struct Box {{
        Box(int n, T t = {{}}) : a{{n}}, b{{n}} {LOOP}
        void unused(int n) {LOOP}
        void wanted(int n) const {LOOP}
        bool operator<(int n) {LOOP}
    }};
    struct Unused {{ virtual void run(int n) {LOOP} }};
    template <class T> void instantiated(T n) {LOOP}
    template void instantiated<int>(int);
    extern "C" {{ void entry() {{ Box<int>(1).wanted(2); }} }}
    void Remote::method(int n) {LOOP}
    }}
    auto lambda = [](int n) {LOOP};
    """
    names = [loop.function for loop in analysed(code, "c++").loops]
    assert names == ["Box", "wanted", "operator", "instantiated", "method", "lambda"]


def test_merged_units_equal_one_unit(analysed):
    units = [SORTING, INTERPRETER, "int no_code;"]
    merged = merge_features([analysed(code).features for code in units])
    assert merged == pytest.approx(analysed("".join(units)).features)


@pytest.mark.parametrize("code", [SORTING, ""], ids=["loops", "empty"])
def test_catalogue_and_code_agree(analysed, code):
    catalogue, analysis = load_catalogue(), analysed(code)
    assert catalogue.version == FEATURE_VERSION
    assert analysis.features.keys() == catalogue.unit.keys()
    assert all(loop.features.keys() == catalogue.loop.keys() for loop in analysis.loops)


def test_analysis_imports_nothing_slow():
    script = f"""
import sys
sys.path[:] = {sys.path!r}
import json, os, re, time
before = set(sys.modules)
import ctcc.program.real_text
from ctcc.program.analysis import analyse
from ctcc.program.source import read_preprocessed
assert analyse(read_preprocessed({SORTING.encode()!r}), "c").loops
print(*(name for name in set(sys.modules) - before if not name.startswith("ctcc")))
"""
    loaded = subprocess.check_output([sys.executable, "-I", "-S", "-c", script], text=True).split()
    assert set(loaded) <= {"__future__", "_blake2", "math", "tree_sitter._binding", "tree_sitter_c._binding"}
