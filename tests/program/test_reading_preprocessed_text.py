import os

import pytest

from ctcc.program.analysis import analyse
from ctcc.program.source import read_preprocessed

COMPILERS = [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("gcc", "clang-19")]

WITH_SYSTEM_MACROS = """\
#include <assert.h>
#include <stdbool.h>
#include <stdio.h>
#include "own.h"
bool
total(int *values, int count)
{
    assert(values != NULL);
    for (int i = 0; i < count && values != NULL; i++)
        fputc(values[i], stderr);
    return true;
}
"""


@pytest.fixture(autouse=True)
def own_header(tmp_path):
    (tmp_path / "own.h").write_text("int declared_by_the_user;\n")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_system_headers_go_and_their_macros_stay(preprocess, compiler):
    source = read_preprocessed(preprocess(WITH_SYSTEM_MACROS, compiler=compiler, flags=["-g"]))
    squeezed = b"".join(source.code.split())
    assert squeezed.startswith(b"intdeclared_by_the_user;_Booltotal(")
    assert b"values!=((void*)0);i++)fputc(values[i],stderr);" in squeezed
    assert [os.path.normpath(name) for name in source.user_files] == ["unit.c", "own.h"]
    assert any(name.endswith("/stdio.h") for name in source.files)
    assert all(os.path.isfile(name) for name in source.files)
    assert [(loop.function, *loop.key) for loop in analyse(source, "c").loops] == [("total", "unit.c", 9, 0)]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_digest_ignores_paths_lines_and_comments(preprocess, compiler):
    def digest(code, name="unit.c"):
        return read_preprocessed(preprocess(code, name, compiler)).digest

    moved = "\ufeff/* note */\r\n" + WITH_SYSTEM_MACROS.replace("\n", " // more\r\n\r\n")
    assert digest(moved, "other.c") == digest(WITH_SYSTEM_MACROS)
    assert digest(WITH_SYSTEM_MACROS.replace("i = 0", "i = 1")) != digest(WITH_SYSTEM_MACROS)


def test_digest_sees_strings_and_pragmas():
    texts = [b'char *s = "a b";', b'char *s = "ab";', b'#pragma pack(1)\nchar *s = "ab";']
    assert len({read_preprocessed(text).digest for text in texts}) == 3


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", ['a "b" 3.c', "back\\slash.c", "é.c", os.fsdecode(b"\xff.c")])
def test_odd_file_names(preprocess, compiler, name):
    code = b'char *s = "\xfe\xff"; void f(int n) { while (n--) s++; }'
    source = read_preprocessed(preprocess(code, name, compiler))
    assert source.user_files == [name]
    assert analyse(source, "c").loops[0].file == name


@pytest.mark.needs("g++")
def test_literals_hide_no_code_and_add_none(preprocess):
    code = """const char *f(int n) {
        const char *raw = R"x(for (;;) { " )" '
        } while)x", *plain = "\\" for (;;) {\\\\";
        for (int i = '{'; i < 1'000'000; i++) n += '\\'' + '"';
        return raw;
    }"""
    analysis = analyse(read_preprocessed(preprocess(code, "unit.cpp", "g++")), "c++")
    assert [loop.key for loop in analysis.loops] == [("unit.cpp", 4, 0)]
    assert analysis.features["returns"] == 1


@pytest.mark.needs("nvcc")
def test_cuda_kernels(preprocess):
    code = """
    __device__ float twice(float x) { return 2 * x; }
    __global__ void __launch_bounds__(64) sum(const float *__restrict__ in, float *out, int n) {
        __shared__ double part[64];
        part[threadIdx.x] = 0;
        for (int i = threadIdx.x; i < n; i += blockDim.x) part[threadIdx.x] += twice(in[i]);
        __syncthreads();
        atomicAdd(out, part[0]);
    }
    void launch(float *in) { for (int i = 0; i < 3; i++) sum<<<1, 64>>>(in, in, i); }
    """
    source = read_preprocessed(preprocess(code, "unit.cu", "nvcc"))
    assert source.user_files == ["unit.cu"]
    analysis = analyse(source, "cuda")
    ones = (
        "kernels launches launch_bounds restrict_parameters loops shared_arrays barriers atomics double_names"
    )
    assert {analysis.features[f"gpu_{name}"] for name in ones.split()} == {1}
    assert analysis.features["gpu_thread_indices"] == 3
    assert [(loop.function, loop.features["on_gpu"]) for loop in analysis.loops] == [
        ("sum", 1),
        ("launch", 0),
    ]
