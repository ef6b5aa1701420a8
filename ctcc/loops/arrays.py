"""Gives the elements of written arrays their subscripts, and has the guard test that arrays lie apart.

`a[i * n + j]` becomes the subscripts `i` and `j` on condition that `j` spans no more than `n`.
"""

from __future__ import annotations

from collections import Counter
from itertools import combinations, product
from math import gcd

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops import polyhedra
from ctcc.loops.addresses import Array
from ctcc.loops.guard import Apart, Define, Extent, Guard, Span, Uniform, span_between
from ctcc.loops.ir import POINTER, Element, Expr, Nest, Refusal
from ctcc.loops.polynomial import ZERO, Monomial, Polynomial, without
from ctcc.loops.walk import Path, elements, loops, names_in, parts, targets, with_parts, written_arrays

Use = tuple[Element, Path]
MOST_PAIRS = 120
# A constant stride starts a dimension if it is this many times the next.
_LEAST_ROW = 8


class Layout(Struct, frozen=True):
    arrays: dict[str, Array]
    written: frozenset[str]
    # The guard may well fail for a sound program, as where parts of one array must lie apart.
    is_doubtful: bool


def lay_out(nest: Nest, arrays: dict[str, Array], guard: Guard) -> tuple[Nest, Layout]:
    arrays, counters = dict(arrays), {loop.counter for loop in loops(nest.body)}
    stored = {each for each in targets(nest.body) if isinstance(each, Element)}
    changes: dict[Expr, Expr] = {}
    for name, uses in _by_array(elements(nest.body)).items():
        if any(each.array == name for each in stored):
            for number, part in enumerate(_parts_of(uses, counters, guard)):
                part_name = f"{name}_part{number + 1}" if number else name
                arrays[part_name] = arrays[name]
                changes |= {old: replace(new, array=part_name) for old, new in part.items()}

    def change(part: Expr) -> Expr:
        new = changes.get(part) if isinstance(part, Element) else None
        return (
            replace(new, text=part.text) if isinstance(new, Element) and isinstance(part, Element) else part
        )

    nest = replace(nest, body=with_parts(nest.body, change))
    written = frozenset(written_arrays(nest.body))
    uses = [*elements(nest.body), *_read_by(guard)]
    _check_indices_are_not_stored(uses, stored, arrays)
    _require_apart(uses, arrays, written, guard)
    return nest, Layout(arrays, written, _is_doubtful(uses, arrays, written, guard))


def _by_array(uses: list[Use]) -> dict[str, list[Use]]:
    found: dict[str, dict[tuple[Element, tuple[str, ...]], Use]] = {}
    for element, path in uses:
        found.setdefault(element.array, {})[element, tuple(loop.counter for loop in path)] = element, path
    return {name: list(each.values()) for name, each in found.items()}


def _read_by(guard: Guard) -> list[Use]:
    values: list[tuple[Expr, Path]] = [(each.value, ()) for each in guard.checks if isinstance(each, Define)]
    values += [(each.value, each.path) for each in guard.checks if isinstance(each, Uniform)]
    return [(part, path) for value, path in values for part in parts(value) if isinstance(part, Element)]


def _parts_of(uses: list[Use], counters: set[str], guard: Guard) -> list[dict[Element, Element]]:
    """Elements whose distance is not known until run time go into different parts."""
    if any(element.indirect for element, _ in uses):
        return []
    strides = _strides([element.offset for element, _ in uses], counters)
    groups: dict[Polynomial, list[tuple[Use, list[Polynomial], list[Polynomial]]]] = {}
    for element, path in uses:
        quotients, rests = _decomposed(element.offset, strides)
        subscripts = [*quotients, rests[-1]]
        slopes = [each.coefficient(name) for each in subscripts for name in counters]
        is_aligned = not any(rests[-1].coefficient(name).constant % element.type.size for name in counters)
        if any(each.names for each in slopes) or not is_aligned:
            raise Refusal(f"`{element.text}` cannot be told apart from what is stored in its array")
        steady = {
            term: factor for term, factor in subscripts[0].terms.items() if term and counters.isdisjoint(term)
        }
        is_split = element.row is None and (len(counters) == 1 or any(len(term) > 1 for term in steady))
        groups.setdefault(Polynomial(steady) if is_split else ZERO, []).append(
            ((element, path), subscripts, rests)
        )
    for group, (level, stride) in product(groups.values(), enumerate(strides)):
        span = guard.span((rests[level + 1], element.type.size, path) for (element, path), _, rests in group)
        for low, high in product(span.lows, span.highs):
            guard.require(stride - high + low, f"the rows of `{group[0][0][0].text}` run into each other")
    return [
        {
            element: replace(
                element, subscripts=(*([] if element.row is None else [element.row]), *subscripts)
            )
            for (element, _), subscripts, _ in group
        }
        for group in groups.values()
    ]


def _strides(offsets: list[Polynomial], counters: set[str]) -> list[Polynomial]:
    """The longest first, without the element's own. Any would be sound; the right ones let the guard pass."""
    slopes = (offset.coefficient(name) for offset in offsets for name in sorted(counters))
    counts = Counter(-each if each.leading[1] < 0 else each for each in slopes if each)
    symbolic: dict[Monomial, Polynomial] = {}
    for each in sorted(counts, key=lambda each: (each.leading[1], -counts[each], each.constant)):
        if each.names:
            symbolic.setdefault(each.leading[0], each)
    constants: list[int] = []
    for each in sorted(
        (each for each in counts if not each.names), key=lambda each: (-counts[each], each.constant)
    ):
        if all(max(each.constant, known) >= _LEAST_ROW * min(each.constant, known) for known in constants):
            constants.append(each.constant)
    # The shortest is the element's own, unless it is as long as a row.
    rows = [each for each in sorted(constants, reverse=True) if each > min(*constants, 16 * _LEAST_ROW)]
    return [*sorted(symbolic.values(), key=lambda each: -each.degree), *map(Polynomial.of, rows)]


def _decomposed(offset: Polynomial, strides: list[Polynomial]) -> tuple[list[Polynomial], list[Polynomial]]:
    """How many of each stride it holds; and what is left before the first and after each."""
    quotients, rests = [], [offset]
    for stride in strides:
        monomial, size = stride.leading
        quotient = Polynomial(
            {
                without(term, monomial): (factor + size // (2 if term else _LEAST_ROW)) // size
                for term, factor in rests[-1].terms.items()
                if not Counter(monomial) - Counter(term)
            }
        )
        rest = rests[-1] - quotient * stride
        # As in `a[i * n + n - 1]`, which is the end of row i and not the start of the next.
        if (
            rest
            and all(factor < 0 for term, factor in rest.terms.items() if term)
            and (rest.names or rest.constant < 0)
        ):
            is_within = not stride.names and rest.constant > 0
            quotient, rest = (quotient, rest) if is_within else (quotient - 1, rest + stride)
        quotients.append(quotient)
        rests.append(rest)
    return quotients, rests


def _check_indices_are_not_stored(uses: list[Use], stored: set[Element], arrays: dict[str, Array]) -> None:
    places = {(arrays[each.array].base, each.row, each.offset) for each in stored}
    for element, _ in uses:
        array = arrays[element.array]
        if array.is_fixed and (array.base, element.row, element.offset) in places:
            raise Refusal(f"`{element.text}` is an index or a limit, and is stored too")


def _require_apart(uses: list[Use], arrays: dict[str, Array], written: frozenset[str], guard: Guard) -> None:
    if not written:
        return
    roots = {arrays[name].root for name in written}
    extents: list[tuple[Extent, bool]] = []
    for name, own in _by_array(uses).items():
        array, groups = arrays[name], [own]
        if array.root in roots and name not in written and own[0][0].row is None:
            # Members of a record may lie on both sides of one that is written.
            members = [use for use in own if not names_in(use[0])]
            groups = [*([use] for use in members), [use for use in own if names_in(use[0])]]
        for group in filter(None, groups):
            extent = _extent(f"ctcc_extent{len(extents) + 1}", array.base, group, guard)
            extents.append((extent, name in written))
            if extent.rows:
                extents.append((Extent(f"ctcc_extent{len(extents) + 1}", array.base, extent.rows), False))
    pairs = [Apart(one, other) for (one, writes), (other, also) in combinations(extents, 2) if writes or also]
    if len(pairs) > MOST_PAIRS:
        raise Refusal(f"more than {MOST_PAIRS} pairs of its arrays might overlap")
    guard.checks += [extent for extent, _ in extents]
    guard.checks += [*pairs, *(Apart(each, each) for each, writes in extents if writes and each.rows)]


def _extent(name: str, base: str, uses: list[Use], guard: Guard) -> Extent:
    ends = []
    for number, (element, path) in enumerate(uses):
        low, high = (
            guard.least(element.offset, path),
            guard.greatest(element.offset, path) + element.type.size,
        )
        if element.indirect:
            used = names_in(element.indirect)
            needed = tuple(
                loop for loop in path if loop.counter in used or not polyhedra.is_rectangular(path)
            )
            found = guard.inspected(f"{name}_{number + 1}", element.indirect, needed)
            low, high = low + f"{found}_low", high + f"{found}_high"
        ends.append((low, high))
    rows = [(element.row, path) for element, path in uses if element.row is not None]
    if not rows:
        return Extent(name, base, span_between(ends), may_wrap=any(each.indirect for each, _ in uses))
    differences = [row - rows[0][0] for row, _ in rows]
    slopes = [row.coefficient(loop.counter) for row, path in rows for loop in path]
    step = gcd(*(factor for each in (*differences, *slopes) for factor in each.terms.values()))
    if step % POINTER.size:
        raise Refusal(f"the rows of `{uses[0][0].text}` are not evenly spaced in their table")
    return Extent(name, base, span_between(ends), _table_span(rows, guard), step)


def _table_span(rows: list[tuple[Polynomial, Path]], guard: Guard) -> Span:
    """The guard reads the table, so this must end at entries that the nest reads."""

    def greatest(value: Polynomial, path: Path) -> Polynomial:
        return (guard.greatest if polyhedra.is_rectangular(path) else polyhedra.greatest)(value, path)

    return span_between([(-greatest(-row, path), greatest(row, path) + POINTER.size) for row, path in rows])


def _is_doubtful(uses: list[Use], arrays: dict[str, Array], written: frozenset[str], guard: Guard) -> bool:
    sources = {
        check.variable.name: arrays[check.value.array].base
        for check in guard.checks
        if isinstance(check, Define) and isinstance(check.value, Element)
    }
    used = {element.array for element, _ in uses if not arrays[element.array].is_fixed}
    tables = {arrays[element.array].base for element, _ in uses if element.row is not None}

    def owner(name: str) -> str:
        base = arrays[name].base
        return sources[base] if sources.get(base) in tables else base

    # The rows of a triangle may be as short as the loops, but the guard takes the longest for all.
    is_ragged = any(
        each.row is not None and each.array in written and not polyhedra.is_rectangular(path)
        for each, path in uses
    )
    is_ragged |= any(isinstance(check, Uniform) for check in guard.checks)
    return is_ragged or any(owner(one) == owner(other) for one in written for other in used - {one})
