"""Rotary position embeddings, written out."""

from dataclasses import dataclass

import numpy as np

from ..builder import Builder, Value
from ..dims import Dim, fixed
from ..operators import F32, FLOATS
from ..spellings import END, concat, count_to, cut, expand, reshape, sliced, transpose, unsqueeze


@dataclass
class Rotation:
    cos: Value
    sin: Value
    # How many features of a head turn.
    width: int
    interleaved: bool
    # The tables have an entry for each feature, and not for each pair.
    doubled: bool


def paired(g: Builder, a: Value, b: Value, interleaved: bool) -> Value:
    if not interleaved:
        return concat(g, [a, b], a.rank - 1)
    pairs = concat(g, [unsqueeze(g, a, [a.rank]), unsqueeze(g, b, [b.rank])], a.rank)
    return reshape(g, pairs, [*a.shape[:-1], 2 * fixed(a.shape[-1])])


def twice(g: Builder, table: Value, interleaved: bool) -> Value:
    pairs = fixed(table.shape[-1])
    shape = [*table.shape[:-1], 2 * pairs]
    if g.chance(0.2):
        order = np.repeat(range(pairs), 2) if interleaved else np.tile(range(pairs), 2)
        return g.op("Gather", table, g.constant(order), axis=table.rank - 1, gives=shape)
    if interleaved and g.chance(0.7):
        return reshape(g, expand(g, unsqueeze(g, table, [table.rank]), [*table.shape, 2]), shape)
    return paired(g, table, -table if g.near(False, True) else table, interleaved)


def rotation(g: Builder, x: Value, length_axis: int = 2) -> Rotation:
    """Tables for the heads x."""
    size, length = fixed(x.shape[3]), x.shape[length_axis]
    width = g.pick(size, size, size, max(2, size // 4 * 2))
    interleaved, doubled = g.chance(0.35), g.chance(0.7)
    front: list[Dim] = [g.pick(1, x.shape[0]), 1, 1]
    front[3 - length_axis] = g.near(1, x.shape[3 - length_axis])
    front[length_axis] = g.near(length, 1)
    if front[:2] == [1, 1] and g.chance():
        front = front[2:]
    if g.chance(0.3) and front == [length]:
        positions = unsqueeze(g, g.cast(count_to(g, length), F32), [1])
        angles = positions * g.weight(F32, [width // 2])
    else:
        angles = g.tensor(F32, [*front, width // 2])
    if doubled:
        angles = twice(g, angles, g.near(interleaved, not interleaved))
    cos, sin = (g.cast(g.op(op, angles), x.dtype) for op in ("Cos", "Sin"))
    return Rotation(cos, sin, width, interleaved, doubled)


def turned(g: Builder, whole: Value, by: Rotation) -> Value:
    size = fixed(whole.shape[3])
    x, *rest = cut(g, whole, 3, [by.width, size - by.width]) if by.width < size else [whole]
    if by.interleaved:
        a, b = (sliced(g, x, 3, start, END, 2) for start in range(2))
    else:
        a, b = cut(g, x, 3, [by.width // 2] * 2)
    a, b = g.near((a, b), (b, a))
    if by.doubled:
        y = x * by.cos + paired(g, -b, a, by.interleaved) * by.sin
    else:
        y = paired(g, a * by.cos - b * by.sin, b * by.cos + a * by.sin, by.interleaved)
    return concat(g, g.near([y, *rest], [*rest, y]), 3) if rest else y


def rotary(g: Builder) -> Value:
    # The angles are f32, so an f64 result would promise more digits than it has.
    dtype = g.usual_type if g.usual_type in FLOATS[:2] else F32
    batch, length, heads, size = g.dim(1, 2), g.dim(1, 2, 3), g.pick(1, 2, 3), g.pick(2, 4, 8)
    if g.chance():
        x = reshape(g, g.tensor(dtype, [batch, length, heads * size]), [batch, length, heads, size])
    else:
        x = g.tensor(dtype, [batch, length, g.near(heads, g.dim()), size])
    if g.chance(0.3):
        return turned(g, x, rotation(g, x, length_axis=1))
    x = transpose(g, x, [0, 2, 1, 3])
    return turned(g, x, rotation(g, x))


MOTIFS = [rotary]
