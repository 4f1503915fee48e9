"""Vietoris–Rips persistence in degrees 0 and 1, for many small subsets of one set of points.

A subset has at most 32 points, so a neighbourhood is one word and an edge's triangles are one AND. Each live
class of degree 1 is a cocycle modulo 2, held as an adjacency matrix of such words.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from theramark.arrays import Array, Floats, Ints

MAX_POINTS = 32
# Classes are updated this many at a time, in one vector register.
_LANES = 8
# A graph on 32 points has fewer independent cycles than this.
_MAX_CLASSES = 472
_ONE = np.uint64(1)


class Bars(NamedTuple):
    """`merges`, shape (subsets, points − 1), holds the lengths of the reduced degree-0 bars, zeros included.

    `loops[starts[s]:starts[s + 1]]` holds the birth and death of each degree-1 bar of subset `s`.
    """

    merges: Floats
    loops: Floats
    starts: Ints


def rips_bars(distances: Floats, subsets: Ints) -> Bars:
    """The bars of each row of `subsets`, which holds distinct positions in the symmetric matrix `distances`."""
    if not 2 <= subsets.shape[1] <= MAX_POINTS:
        raise ValueError(f"A subset needs 2 to {MAX_POINTS} points.")
    lengths, ends = _edges(np.ascontiguousarray(distances, dtype=np.float32))
    # Bars do not depend on the order of tied edges, so any sort will do.
    order = np.argsort(lengths)
    return Bars(*_bars(lengths[order], ends[order], len(distances), np.ascontiguousarray(subsets, dtype=np.int32)))


@njit(cache=True)
def _edges(distances: Floats) -> tuple[Floats, Ints]:
    count = len(distances) * (len(distances) - 1) // 2
    lengths, ends = np.empty(count, np.float32), np.empty(count, np.uint32)
    edge = 0
    for first in range(len(distances)):
        for second in range(first):
            lengths[edge], ends[edge] = distances[first, second], first << 16 | second
            edge += 1
    return lengths, ends


@intrinsic
def _extend_lanes(context: Any, cocycles: Any, u: Any, v: Any, first: Any, common: Any) -> Any:
    """Extend `_LANES` cocycles from `first` over the new edge (u, v), whose triangles have the apexes `common`.

    The edge takes the value that the lowest apex asks for. Returns a bit for each cocycle on which another apex
    disagrees. Written as vector instructions, since Numba leaves so short a loop scalar.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, u, v, first, common = arguments
        word, index = ir.IntType(32), ir.IntType(64)
        vector = ir.VectorType(word, _LANES)
        data = context.make_array(signature.args[0])(context, builder, array).data
        zero = ir.Constant(vector, None)

        def spread(value: Any) -> Any:
            return builder.shuffle_vector(builder.insert_element(zero, builder.trunc(value, word), word(0)), zero, zero)

        offsets = [builder.add(builder.mul(point, index(_MAX_CLASSES)), first) for point in (u, v)]
        places = [builder.bitcast(builder.gep(data, [offset]), vector.as_pointer()) for offset in offsets]
        rows = [builder.load(place, align=4) for place in places]
        asked = builder.and_(builder.xor(*rows), spread(common))
        lowest = spread(builder.and_(common, builder.neg(common)))
        value = builder.sext(builder.icmp_unsigned("!=", builder.and_(asked, lowest), zero), vector)
        for place, row, other in zip(places, rows, (v, u), strict=True):
            builder.store(builder.or_(row, builder.and_(value, spread(builder.shl(index(1), other)))), place, align=4)
        broken = builder.icmp_unsigned("!=", asked, builder.and_(value, spread(common)))
        return builder.zext(builder.bitcast(broken, ir.IntType(_LANES)), index)

    return types.uint64(cocycles, types.uint64, types.uint64, types.uint64, types.uint64), generate


@njit(cache=True, inline="always")
def _disagreement(cocycles: Array, u: Any, v: Any, common: Any, cocycle: Any) -> Any:
    """The apexes of the triangles on (u, v) around which the cocycle does not sum to zero."""
    value = np.uint64(cocycles[u, cocycle]) >> v & _ONE
    return (np.uint64(cocycles[u, cocycle] ^ cocycles[v, cocycle]) ^ (np.uint64(0) - value)) & common


@njit(cache=True)
def _bars(lengths: Floats, ends: Ints, points: int, subsets: Ints) -> tuple[Floats, Floats, Ints]:
    draws, size = subsets.shape
    words = (len(lengths) + 63) // 64
    # A bit for each edge, in order of length: a subset's edges then come sorted from a few ANDs.
    touching = np.zeros((points, words), np.uint64)
    for position in range(len(lengths)):
        for end in (np.uint64(ends[position] >> 16), np.uint64(ends[position] & 0xFFFF)):
            touching[end, position >> 6] |= _ONE << np.uint64(position & 63)
    once, twice = np.empty(words, np.uint64), np.empty(words, np.uint64)
    local = np.zeros(points, np.uint8)
    neighbours, component = np.empty(MAX_POINTS, np.uint64), np.empty(MAX_POINTS, np.uint8)
    cocycles = np.zeros((MAX_POINTS, _MAX_CLASSES), np.uint32)
    born, broken = np.empty(_MAX_CLASSES, np.uint64), np.empty(_MAX_CLASSES, np.uint64)
    merges, starts = np.empty((draws, size - 1), np.float32), np.zeros(draws + 1, np.int64)
    loops = np.empty((draws * (size - 1) * (size - 2) // 2, 2), np.float32)
    everyone = (_ONE << np.uint64(size)) - _ONE
    found = 0

    for draw in range(draws):
        once[:] = 0
        twice[:] = 0
        for slot in range(size):
            point = np.uint64(subsets[draw, slot])
            local[point], neighbours[slot], component[slot] = slot, 0, slot
            for word in range(words):
                twice[word] |= once[word] & touching[point, word]
                once[word] |= touching[point, word]
        live = merged = 0
        word, waiting = 0, twice[0]
        while True:
            while not waiting:
                word += 1
                waiting = twice[word]
            edge = np.uint64(word * 64) + np.uint64(trailing_zeros(waiting))
            waiting &= waiting - _ONE
            u, v = np.uint64(local[np.uint64(ends[edge] >> 16)]), np.uint64(local[np.uint64(ends[edge] & 0xFFFF)])
            near_u, near_v = neighbours[u] | _ONE << v, neighbours[v] | _ONE << u
            neighbours[u], neighbours[v] = near_u, near_v
            common = near_u & near_v
            if common:
                suspects = 0
                for first in range(0, live, _LANES):
                    lanes = _extend_lanes(cocycles, u, v, np.uint64(first), common)
                    while lanes:
                        broken[suspects] = np.uint64(first) + np.uint64(trailing_zeros(lanes))
                        suspects += 1
                        lanes &= lanes - _ONE
                while suspects:
                    # The elder rule: the youngest broken class dies, and mends the older ones that it can.
                    dying = broken[0]
                    for suspect in range(1, suspects):
                        dying = broken[suspect] if born[broken[suspect]] > born[dying] else dying
                    if lengths[edge] > lengths[born[dying]]:
                        loops[found, 0], loops[found, 1] = lengths[born[dying]], lengths[edge]
                        found += 1
                    apexes = _disagreement(cocycles, u, v, common, dying)
                    apex = apexes & (np.uint64(0) - apexes)
                    live -= 1
                    last, remaining = np.uint64(live), 0
                    for suspect in range(suspects):
                        older = broken[suspect]
                        if older == dying:
                            continue
                        if _disagreement(cocycles, u, v, common, older) & apex:
                            for row in range(MAX_POINTS):
                                cocycles[row, older] ^= cocycles[row, dying]
                        if _disagreement(cocycles, u, v, common, older):
                            broken[remaining] = dying if older == last else older
                            remaining += 1
                    suspects = remaining
                    born[dying] = born[last]
                    for row in range(MAX_POINTS):
                        cocycles[row, dying] = cocycles[row, last]
                        cocycles[row, last] = 0
            elif component[u] != component[v]:
                merges[draw, merged] = lengths[edge]
                merged += 1
                kept, lost = component[u], component[v]
                for row in range(MAX_POINTS):
                    component[row] = kept if component[row] == lost else component[row]
            else:
                cocycles[u, live], cocycles[v, live], born[live] = _ONE << v, _ONE << u, edge
                live += 1
            # Once a point neighbours all the others the complex is a cone: no class lives on, and none is born.
            if (near_u | _ONE << u) == everyone or (near_v | _ONE << v) == everyone:
                break
        starts[draw + 1] = found
    return merges, loops[:found], starts
