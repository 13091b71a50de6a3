"""Attention, written out: projections, heads, rotation, a cache, scores and weights."""

import math

from ..builder import Builder, Value
from ..dims import PAST, fixed, product, require
from ..operators import BOOL, F16, F32, FLOATS
from ..spellings import (
    concat,
    cut,
    expand,
    matmul,
    reduced,
    reshape,
    scaled,
    squeeze,
    swap_last,
    transpose,
    unsqueeze,
)
from .layers import linear
from .masks import masked
from .rotary import rotation, turned

SWAP_HEADS = [0, 2, 1, 3]


def to_heads(g: Builder, x: Value, heads: int) -> Value:
    batch, length, width = x.shape
    if g.near(False, True):
        return reshape(g, x, [batch, heads, length, fixed(width) // heads])
    return transpose(g, reshape(g, x, [batch, length, heads, fixed(width) // heads]), SWAP_HEADS)


def thirds(g: Builder, x: Value, axis: int) -> list[Value]:
    if g.chance():
        return [squeeze(g, part, [axis]) for part in cut(g, x, axis, [1, 1, 1])]
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    return [g.op("Gather", x, g.constant(g.axis(i, 3)), axis=axis, gives=shape) for i in range(3)]


def packed_heads(g: Builder, x: Value, heads: int, size: int) -> list[Value]:
    """Queries, keys and values from one product."""
    packed, front = linear(g, x, 3 * heads * size), x.shape[:2]
    form = g.pick("tokens", "outer", "inner", "split")
    if form == "tokens":
        return [to_heads(g, part, heads) for part in cut(g, packed, 2, [heads * size] * 3)]
    if form == "split":
        return cut(g, to_heads(g, packed, heads), 3, [size] * 3)
    if form == "outer":
        view = reshape(g, packed, [*front, 3, heads, size])
        return thirds(g, transpose(g, view, [2, 0, 3, 1, 4]), 0)
    view = reshape(g, packed, [*front, heads, 3, size])
    return [transpose(g, part, SWAP_HEADS) for part in thirds(g, view, 3)]


def sources(g: Builder) -> list[Value]:
    """Queries, keys and values as heads."""
    x = g.take(FLOATS, [3], sized=[-1])
    require(0 not in x.shape)
    heads, size = g.pick(1, 2, 2, 4), g.pick(2, 4, 8, 8, 16)
    if g.chance(0.25):
        return packed_heads(g, x, heads, size)
    shared = g.pick(heads, heads, 1, max(1, heads // 2))
    layouts = [(heads, size), (shared, size), (shared, g.pick(size, size, size, 3))]
    batch, _, width = x.shape
    other = x if g.chance(0.7) else g.tensor(x.dtype, [g.near(batch, 1), g.dim(1, 2, 5), width])
    pairs = zip([x, other, other], layouts, strict=True)
    if g.chance(0.3):
        return [g.input(x.dtype, [y.shape[0], h, y.shape[1], d]) for y, (h, d) in pairs]
    return [to_heads(g, linear(g, y, h * d), h) for y, (h, d) in pairs]


def repeated(g: Builder, x: Value, wanted: int) -> Value:
    batch, heads, length, size = x.shape
    if heads == wanted or (heads == 1 and g.chance(0.3)):
        return x
    group = wanted // fixed(heads)
    if g.near(False, True):
        copies = expand(g, unsqueeze(g, x, [1]), [batch, group, heads, length, size])
    else:
        copies = expand(g, unsqueeze(g, x, [2]), [batch, heads, group, length, size])
    return reshape(g, copies, [batch, wanted, length, size])


def with_past(g: Builder, k: Value, v: Value) -> list[Value]:
    past = PAST if g.chance() else g.dim(1, 3)
    whole = [concat(g, [g.input(x.dtype, [*x.shape[:2], past, x.shape[3]]), x], 2) for x in (k, v)]
    if g.chance(0.8):
        g.results += [g.op("Identity", x) for x in whole]
    return whole


def scores_of(g: Builder, q: Value, k: Value) -> Value:
    scale = g.near(1, -1) / math.sqrt(fixed(q.shape[-1]))
    place = g.pick("after", "after", "queries", "both", "keys")
    if place == "both":
        root = math.sqrt(abs(scale))
        return matmul(g, scaled(g, q, root), scaled(g, swap_last(g, k), root))
    q = scaled(g, q, scale) if place == "queries" else q
    scores = matmul(g, q, swap_last(g, scaled(g, k, scale) if place == "keys" else k))
    return scaled(g, scores, scale) if place == "after" else scores


def weights_of(g: Builder, scores: Value) -> Value:
    dtype = scores.dtype
    if g.chance(0.15):
        scores = g.op("Tanh", scores / 2) * g.near(2, 3)
    if g.chance(0.1):
        scores = scores + g.operand(scores)
    if g.chance(0.75):
        scores = masked(g, scores, g.pick("bias", "causal", "padding", "both"))
    if g.chance(0.05):
        scores = scores * 0.5
    scores = g.cast(scores, F32) if dtype == F16 and g.chance() else scores
    if g.chance(0.05):
        scores = scores - reduced(g, "ReduceMax", scores, [scores.rank - 1])
    weights = g.op("Softmax", scores, axis=g.axis(g.near(-1, -2), scores.rank))
    if g.chance(0.25):
        weights = g.where(g.op("IsNaN", weights, typed=BOOL), g.constant(0, weights.dtype), weights)
    return weights if weights.dtype == dtype else g.cast(weights, dtype)


def attention(g: Builder) -> Value:
    q, k, v = sources(g)
    batch, heads, length, _ = q.shape
    if g.chance(0.3) and k.shape[0::2] == q.shape[0::2] and q.dtype in (F16, F32):
        by = rotation(g, q)
        q, k = turned(g, q, by), turned(g, k, by)
    if g.chance(0.2):
        k, v = with_past(g, k, v)
    k, v = repeated(g, k, fixed(heads)), repeated(g, v, fixed(heads))
    if g.chance(0.1) and q.shape[:2] == k.shape[:2]:
        gives = [*q.shape[:3], k.shape[2]]
        weights = weights_of(g, g.op("Einsum", q, k, equation="bhid,bhjd->bhij", gives=gives))
        gives = [*weights.shape[:3], v.shape[3]]
        y = g.op("Einsum", weights, v, equation="bhij,bhjd->bhid", gives=gives)
    elif g.chance(0.8):
        y = matmul(g, weights_of(g, scores_of(g, q, k)), v)
    else:
        q, k, v = (reshape(g, x, [product([batch, heads]), *x.shape[2:]]) for x in (q, k, v))
        scores = scores_of(g, q, k)
        view = reshape(g, scores, [batch, heads, *scores.shape[1:]]) if g.chance() else scores
        y = matmul(g, reshape(g, weights_of(g, view), scores.shape), v)
        y = reshape(g, y, [batch, heads, *y.shape[1:]])
    if g.chance(0.3):
        return y
    return reshape(g, transpose(g, y, SWAP_HEADS), [batch, length, product(y.shape[1::2])])


def decoder_attention(g: Builder) -> Value:
    """Causal attention with shared heads, all from one input, as in most language models."""
    x = g.take(FLOATS[:2], [3], sized=[-1])
    require(0 not in x.shape)
    shared, size = g.pick(1, 2), g.pick(8, 16, 16)
    heads = shared * g.pick(1, 2, 2, 3)
    q, k, v = (to_heads(g, linear(g, x, h * size), h) for h in (heads, shared, shared))
    if g.chance(0.7):
        by = rotation(g, q)
        q, k = turned(g, q, by), turned(g, k, by)
    scores = masked(g, scores_of(g, q, repeated(g, k, heads)), g.pick("causal", "both"))
    y = matmul(g, g.op("Softmax", scores, axis=3), repeated(g, v, heads))
    return reshape(g, transpose(g, y, SWAP_HEADS), [*x.shape[:2], heads * size])


MOTIFS = [attention, attention, attention, decoder_attention]
