"""Counts over whole functions: control flow, calls and kinds of operation.

A function is first reduced to its *shape*, one letter for each token as features/syntax.json
assigns them, so that `bytes.count` does the counting and no Python code runs for each token.
"""

from __future__ import annotations

import re

from ctcc.program.lexical import pieces
from ctcc.program.syntax import TOKEN_LETTERS, function_kind

_TOKEN = re.compile(
    rb"\s*([(),;]|[a-zA-Z_$][\w$]*|->|\.?\d[\w.']*(?:(?<=[eE])[-+]\w+)?"
    rb'|\+\+|--|&&|\|\||::|<<?=?|>>?=?|""|[-+*/%&|^!=]=|\S)'
)
_CAST = re.compile(rb"\((?:[tT][tTn]*\**|n\*+|n(?=\)[n0129(]))\)")
_TYPE_IN_DECLARATION = re.compile(rb"(?:[tT]+n?\*+|[tT]+n(?=n)|[tT]+|(?<=[;{}])n[*a]*(?=n))(?=[n(])")
_CALL_KINDS = {
    "math": "m",
    "simple": "m",
    "memory": "y",
    "allocation": "h",
    "io": "o",
    "barrier": "B",
    "atomic": "A",
}
# For telling binary operators from unary ones: whatever can end an operand becomes `n`.
_OPERANDS = bytes.maketrans(b"0129)]", b"nnnnnn")
_PLAIN_NAMES = bytes.maketrans(b"myhoBAX", b"nnnnnnn")

_LETTERS = {
    "ifs": b"i",
    "elses": b"e",
    "switches": b"s",
    "cases": b"c",
    "gotos": b"g",
    "returns": b"r",
    "breaks": b"b",
    "ternaries": b"?",
    "logical_operations": b"&",
    "comparisons": b"<",
    "assignments": b"=@",
    "compound_assignments": b"@",
    "increments": b"^",
    "divisions": b"/",
    "shifts": b">",
    "subscripts": b"[",
    "field_accesses": b".-",
    "casts": b"C",
    "integer_constants": b"012",
    "zero_or_one_constants": b"01",
    "float_constants": b"9",
    "local_declarations": b"D",
    "inline_assembly": b"z",
    "exception_keywords": b"x",
}
_CALLS = {"math_calls": b"m(", "memory_calls": b"y(", "allocations": b"h(", "io_calls": b"o("}
_OPERATIONS = (
    *("additions", "multiplications", "divisions", "shifts", "bitwise_operations", "logical_operations"),
    *("comparisons", "assignments", "increments", "subscripts", "field_accesses", "dereferences", "calls"),
)


class Letters(dict[bytes, int]):
    """The letter of each token seen so far."""

    def __init__(self) -> None:
        super().__init__(TOKEN_LETTERS)

    def __missing__(self, token: bytes) -> int:
        if token.lstrip(b".")[:1].isdigit():
            is_float = b"." in token or (b"e" in token.lower() and b"x" not in token.lower())
            letter = "9" if is_float else "2"
        elif token.endswith(b"_t"):
            letter = "t"
        else:
            letter = _CALL_KINDS.get(function_kind(token) or "", "n")
        if len(self) < 50_000:
            self[token] = ord(letter)
        return ord(letter)

    def shape(self, masked: bytes) -> bytes:
        tokens = (_TOKEN.findall(piece.rstrip()) for piece in pieces(masked))
        return b"".join(bytes(map(self.__getitem__, some)) for some in tokens)


def count_loops(shape: bytes) -> int:
    return shape.count(b"f") + shape.count(b"w") - shape.count(b"w(0)")


def count_shapes(shapes: list[bytes]) -> dict[str, float]:
    """The counts for some functions, given the shape of each body."""
    raw = b"".join(shapes)
    plain = pieces(raw.translate(_PLAIN_NAMES))
    shape = b"".join(_TYPE_IN_DECLARATION.sub(b"D", _CAST.sub(b"C", piece)) for piece in plain)
    operands = shape.translate(_OPERANDS).replace(b"n^", b"n")
    counts = {name: sum(map(shape.count, letters)) for name, letters in _LETTERS.items()}
    counts.update({name: raw.count(pattern) for name, pattern in _CALLS.items()})
    counts["casts"] -= shape.count(b"kC")  # sizeof(int)
    counts["functions"] = len(shapes)
    counts["tokens"] = len(raw)
    counts["max_function_tokens"] = max(map(len, shapes), default=0)
    counts["statements"] = shape.count(b";") - 2 * shape.count(b"f")
    counts["float_type_names"] = raw.count(b"T")
    counts["labels"] = sum(map(shape.count, (b";n:", b"{n:", b"}n:")))
    counts["computed_gotos"] = shape.count(b"g*")
    counts["indirect_calls"] = shape.count(b"-n(") + shape.count(b".n(") + shape.count(b"](")
    counts["indirect_calls"] += shape.count(b"(*n)(") - shape.count(b"D(*n)(")
    named_calls = shape.count(b"n(") - shape.count(b"Dn(")
    counts["calls"] = named_calls + shape.count(b"](") + shape.count(b"(*n)(") - shape.count(b"D(*n)(")
    counts["additions"] = operands.count(b"n+")
    counts["multiplications"] = operands.count(b"n*")
    counts["bitwise_operations"] = operands.count(b"na") + shape.count(b"|")
    counts["dereferences"] = shape.count(b"*") - counts["multiplications"] + shape.count(b"-")
    counts["addresses_taken"] = shape.count(b"a") - operands.count(b"na")
    counts["operations"] = sum(counts[name] for name in _OPERATIONS) - shape.count(b"-")
    return {
        name: float(count) for name, count in (counts | _control_flow(counts, count_loops(shape))).items()
    }


def _control_flow(counts: dict[str, int], loops: int) -> dict[str, int]:
    """The size of the control-flow graph that a plain lowering of each construct gives."""
    two_way = counts["ifs"] + counts["ternaries"] + counts["logical_operations"]
    branches = two_way + loops + counts["cases"]
    blocks = counts["functions"] + 2 * two_way + 3 * loops
    blocks += sum(counts[name] for name in ("elses", "ternaries", "switches", "cases", "labels"))
    return {"branches": branches, "basic_blocks": blocks, "edges": blocks + branches - counts["functions"]}


def count_device_shapes(shapes: list[bytes]) -> dict[str, float]:
    """The counts for the functions that run on a GPU."""
    counts = count_shapes(shapes)
    shape = b"".join(shapes)
    kept = ("operations", "branches", "subscripts", "math_calls", "local_declarations")
    return {
        **{f"gpu_{name}": counts[name] for name in kept},
        "gpu_barriers": float(shape.count(b"B(")),
        "gpu_atomics": float(shape.count(b"A(")),
        "gpu_thread_indices": float(shape.count(b"X")),
    }
