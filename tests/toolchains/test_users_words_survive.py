import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.nvcc_parser import parse_nvcc
from ctcc.toolchains.response_files import split_words

ADDED = ["<ours>", "<ours too>"]
MISLEADING = ["-O0", "-E", "-c", "-o", "--", "-g", "z.c", "-x", ""]


def commands(single, paired):
    """Lists of whole options, whose operands look like options and sources themselves."""
    alone = st.sampled_from(single.split()).map(lambda word: [word])
    pairs = st.tuples(st.sampled_from(paired.split()), st.sampled_from(MISLEADING)).map(list)
    return st.lists(alone | pairs, max_size=12)


GNU = commands(
    "-O -O1 -O2 -O3 -c a.c b.cpp c.o -la -lb -Lx -DX=1 -MD -Wall -fPIC -march=znver3 -Wl,-E -Wl,-O1",
    "-Xlinker -Xassembler -Xpreprocessor -include -isystem -I -D -MF -MT -o -L --param",
)
NVCC = commands(
    "-c k.cu a.cpp c.o -la -DX=1 -arch=sm_80 -lineinfo -Xcompiler=-fPIC,-Wall --use_fast_math",
    "-Xlinker -Xptxas -include -isystem -I -D -MF -o --output-file -ccbin",
)
VOCABULARY = (
    "-O2 -Xclang -Xcompiler -optf -Wp,-MD -Wp,-M, --param= --output= @ - -Xpreprocessor -mllvm a.c k.cu"
)
ANY_WORDS = st.lists(
    st.sampled_from([*MISLEADING, *VOCABULARY.split()]) | st.text(st.characters(exclude_characters="\0")),
    max_size=10,
)


def flat(options):
    return [word for option in options for word in option]


@pytest.mark.parametrize("parse", [parse_gnu, parse_nvcc])
@settings(max_examples=400)
@given(arguments=ANY_WORDS)
def test_any_words_survive_in_order(parse, arguments):
    command = parse(list(arguments)).with_added(ADDED)
    start = command.index(ADDED[0])
    assert command[:start] + command[start + len(ADDED) :] == arguments


@settings(max_examples=300)
@given(GNU)
def test_gnu_operands_are_never_read_as_options_or_parted_from_theirs(options):
    invocation = parse_gnu(flat(options))
    levels = [index for index, option in enumerate(options) if option[0].startswith("-O")]
    split = levels[-1] + 1 if levels else 0
    assert invocation.obstacles == []
    assert [words for _, words in invocation.options] == options
    assert invocation.with_added(ADDED) == flat([*options[:split], ADDED, *options[split:]])
    assert invocation.level == ((options[split - 1][0][2:] or "1") if levels else None)
    assert [[source.path] for source in invocation.sources] == [
        o for o in options if o[0] in ("a.c", "b.cpp")
    ]
    assert invocation.links == (["-c"] not in options)


@settings(max_examples=300)
@given(NVCC)
def test_nvcc_operands_are_never_read_as_options(options):
    invocation = parse_nvcc(flat(options))
    assert (invocation.obstacles, invocation.level) == ([], None)
    assert [words for _, words in invocation.options] == options
    assert [[source.path] for source in invocation.sources] == [
        o for o in options if o[0] in ("k.cu", "a.cpp")
    ]


@given(options=GNU, cut=st.integers(0, 24))
def test_a_response_file_means_what_its_words_do(tmp_path_factory, options, cut):
    words, path = flat(options), tmp_path_factory.getbasetemp() / "options.rsp"
    path.write_text("\n".join(f'"{word}"' for word in words[:cut]))
    invocation = parse_gnu([f"@{path}", *words[cut:]])
    assert invocation.options == parse_gnu(words).options
    # The file can end between an option and its operand.
    assert parse_gnu(invocation.with_added(["-O3"])).words(Role.LEVEL)[-1] == "-O3"


@settings(max_examples=40)
@given(text=st.text("ab \t\n\r'\"\\\x1c", max_size=12))
def test_response_files_are_split_as_gcc_splits_them(tmp_path_factory, text):
    folder = tmp_path_factory.getbasetemp()
    text = f"-DX{text}"
    (folder / "split.rsp").write_text(text, newline="")
    words = split_words(text)
    command = ["gcc", "-###", "-E", "-xc"]
    from_file = subprocess.run([*command, "@split.rsp", "-"], cwd=folder, capture_output=True)
    direct = subprocess.run([*command, *words, "-"], cwd=folder, capture_output=True)
    assert from_file.stderr == direct.stderr
