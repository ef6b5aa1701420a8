"""The sizes and memory layouts with which a nest is called, as driver.c reads them."""

import math
from dataclasses import dataclass, field
from enum import IntEnum
from random import Random

from benchmarks.nests.arrays import ANY_STRIDE, COPIED, Array, Form
from benchmarks.nests.counters import SIZE_NAMES, Sizes, size_of
from benchmarks.nests.statements import Nest

SIZE_ORDER = (*SIZE_NAMES, "shift", "limit", "wanted")
_REGION_BYTES, _MOST_ELEMENTS, _MARGIN, _MOST_SHIFT = 2**21, 40000, 16, 9
_SMALL_CALLS, _LARGE_CALLS, _MOST_ATTEMPTS = 8, 20, 1000
_AROUND_VECTORS = (15, 16, 17, 18, 19, 20, 23, 24, 25, 31, 32, 33, 34, 35, 40, 47, 48, 49, 63, 64, 65, 66, 70)
_LONG = (255, 256, 257, 258, 271, 272, 288, 319, 320, 321, 383, 512, 515, 700)


class Fill(IntEnum):
    ANY_SIGN, POSITIVE, FEW_NEGATIVE, FEW_HUGE, FEW_SPECIAL = range(5)


class Rows(IntEnum):
    NO_TABLE, IN_ORDER, SHUFFLED, REPEATED = range(4)


@dataclass(frozen=True)
class Call:
    nest: int
    line: str
    description: str
    has_nans: bool


@dataclass
class _Placed:
    array: Array
    lengths: list[int]
    low: int  # The elements from low up to end are touched,
    end: int
    offset: int = 0  # and element 0 lies here, in elements.
    rows: Rows = Rows.NO_TABLE
    guests: list["_Placed"] = field(default_factory=list)


def fixed_lengths(nest: Nest, array: Array) -> list[int]:
    """Enough for every call."""
    most = _largest_size(nest)
    sizes = dict.fromkeys(SIZE_ORDER, most) | {"shift": _MOST_SHIFT, "limit": most + 2}
    return [max(length, 1) for length in array.lengths(array.boxes(sizes))]


def calls_for(nest: Nest, index: int, random: Random, may_overlap: bool) -> list[Call]:
    """None at all if even small sizes need too much memory or time."""
    fixed = {x.name: fixed_lengths(nest, x) for x in nest.arrays if x.form in (Form.FIXED, Form.STATIC)}
    calls: list[Call] = []
    attempts = 0
    while len(calls) < _SMALL_CALLS + _LARGE_CALLS:
        if (attempts := attempts + 1) > _MOST_ATTEMPTS:
            return []
        sizes = _sizes(nest, random, is_small=len(calls) < _SMALL_CALLS or 2 * attempts > _MOST_ATTEMPTS)
        if math.prod(max(size_of(loop.size, sizes) + 1, 1) for loop in nest.loops) > nest.most_iterations:
            continue
        is_tangled = may_overlap and len(calls) % 5 >= 3
        placed = [_place(each, sizes, fixed.get(each.name), random, is_tangled) for each in nest.arrays]
        if all(each.end - each.low < _MOST_ELEMENTS for each in placed):
            calls.append(_call(nest, index, sizes, placed, random, is_tangled))
    return calls


def _largest_size(nest: Nest) -> int:
    return max(nest.large_sizes, default=(max(_LONG), 70, 40, 40)[len(nest.loops) - 1])


def _sizes(nest: Nest, random: Random, is_small: bool) -> Sizes:
    most = _largest_size(nest)
    large = nest.large_sizes or [size for size in (*_AROUND_VECTORS, *_LONG * 4) if size <= most]
    may_be_negative = all(x.type.is_signed and x.allows_negative and "!=" not in x.header for x in nest.loops)
    small = (-2 * may_be_negative, 0, 0, 1, 1, 2, 3, 4, 5) if is_small else (1, 2, 3, 4, 5, 6, 7, 8, 9, 12)
    share = 0.35 if is_small else 0.85
    sizes = {name: random.choice(large if random.random() < share else small) for name in SIZE_NAMES}
    some = max(size_of(random.choice(nest.loops).size, sizes), 0)
    limit = max(min(random.choice((0, some // 2, some - 3, some - 1, some + 2)), most + 2), 0)
    return sizes | {"shift": random.randint(0, _MOST_SHIFT), "limit": limit, "wanted": random.randrange(2)}


def _place(array: Array, sizes: Sizes, fixed: list[int] | None, random: Random, is_tangled: bool) -> _Placed:
    boxes = array.boxes(sizes)
    lengths = list(fixed or array.lengths(boxes))
    if array.form in COPIED:
        return _Placed(array, lengths, 0, math.prod(lengths))
    columns = lengths[-1] if lengths else 0
    if array.form is Form.SQUARE:
        lengths[1] = size_of(array.axes[1].size, sizes)
    elif len(lengths) > 1 and not fixed:
        if is_tangled and array.form in ANY_STRIDE and random.random() < 0.2:
            lengths[-1] = max(random.choice((0, 1, columns // 2, columns - 1, columns - 1)), 0)
        else:
            lengths[1:] = [max(length, 1) + random.choice((0, 0, 0, 1, 3)) for length in lengths[1:]]
    if array.form is Form.TABLE:
        orders = (Rows.IN_ORDER, Rows.SHUFFLED, Rows.REPEATED if is_tangled else Rows.IN_ORDER)
        end = (lengths[0] - 1) * lengths[1] + columns if lengths[0] else 0
        return _Placed(array, lengths, 0, end, rows=random.choice(orders))
    strides = [math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]
    ends = [
        [sum(span[side] * stride for span, stride in zip(box, strides, strict=True)) for side in (0, 1)]
        for box in boxes
        if all(low <= high for low, high in box)
    ]
    low, high = min((x for x, _ in ends), default=0), max((x for _, x in ends), default=-1)
    return _Placed(array, lengths, low, high + 1)


def _tangle(placed: list[_Placed], random: Random) -> tuple[list[_Placed], list[str]]:
    """Moves arrays onto one that is written. Gives those that keep a region of their own."""
    free = [each for each in placed if each.array.form not in COPIED and not each.array.is_alone]
    written = [each for each in free if each.array.is_written]
    if not written:
        return placed, []
    host = random.choice(written)
    alike = [each for each in free if each is not host and each.array.layout == host.array.layout]
    host.guests = random.sample(alike, min(len(alike), random.choice((1, 1, 1, 2))))
    for guest in host.guests:
        after, before = host.end - guest.low, host.low - guest.end
        near = random.choice((1, 2, 3, 4, 7, 8, 16, *host.lengths[-1:])) * random.choice((1, -1))
        anywhere = random.randint(before, after)
        guest.offset = random.choice((0, 0, near, near, anywhere, after, before, after - 1, before + 1))
    notes = [f"{guest.array.name} = {host.array.name} {guest.offset:+}" for guest in host.guests]
    return [each for each in placed if not any(each is guest for guest in host.guests)], notes


def _call(nest: Nest, index: int, sizes: Sizes, placed: list[_Placed], random: Random, tangled: bool) -> Call:
    fill = random.choices(list(Fill), (55, 20, 10, 7, 8))[0]
    hosts, notes = _tangle(placed, random) if tangled else (placed, [])
    words: list[object] = [index, random.getrandbits(60), *nest.bits.values(), random.randrange(1, 100)]
    words += [*(sizes[name] for name in SIZE_ORDER), len(hosts)]
    starts: dict[str, tuple[int, int]] = {}
    for region, host in enumerate(hosts):
        members, size = (host, *host.guests), host.array.element_bytes
        low = min(each.offset + each.low for each in members)
        count = max(each.offset + each.end for each in members) - low
        # Against the guard below, against the one above, or at any alignment with elements to spare.
        spare = random.randint(_MARGIN, 2 * _MARGIN)
        before, after = random.choice(((0, _MARGIN), (_MARGIN, 0), (_MARGIN, 0), (spare, _MARGIN)))
        count += before + after
        first = 0 if after else _REGION_BYTES - count * size
        words += [host.array.layout, size, first, count, int(Fill.ANY_SIGN if host.array.is_alone else fill)]
        starts |= {x.array.name: (region, first + (before + x.offset - low) * size) for x in members}
    words.append(len(placed))
    for each in placed:
        words += [*starts[each.array.name], *(*each.lengths, 0, 0, 0)[:3], int(each.rows)]
        notes.append(f"{each.array.name}{each.lengths}" + f" rows {each.rows.name.lower()}" * bool(each.rows))
    description = ", ".join(
        [*(f"{name} = {size}" for name, size in sizes.items()), fill.name.lower(), *notes]
    )
    return Call(index, " ".join(map(str, words)), description, fill is Fill.FEW_SPECIAL)
