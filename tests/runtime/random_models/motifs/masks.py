"""Attention masks, and the ways of applying them to scores."""

import math

import numpy as np
from onnx import helper

from ..builder import Builder, Value
from ..dims import Dim
from ..operators import BOOL, F16, I64
from ..spellings import count_to, expand, sizes, unsqueeze


def filled(g: Builder, number: float, dtype: int, shape: list[Dim]) -> Value:
    if g.chance():
        return expand(g, g.constant(number, dtype), shape)
    value = helper.make_tensor("fill", dtype, [1], [number])
    return g.op("ConstantOfShape", sizes(g, shape), value=value, gives=shape, typed=dtype)


def not_later(g: Builder, queries: Dim, keys: Dim) -> Value:
    """True where a key comes no later than the query, or nearly so."""
    offset = g.near(0, 1)
    if isinstance(queries, int) and isinstance(keys, int) and g.chance():
        return g.constant(np.tri(queries, keys, offset), BOOL)
    if g.opset >= 14 and g.chance():
        diagonal = g.constant(offset) if offset or g.chance() else None
        return g.cast(g.op("Trilu", filled(g, 1, I64, [queries, keys]), diagonal, upper=0), BOOL)
    rows, columns = unsqueeze(g, count_to(g, queries, offset), [1]), count_to(g, keys)
    if g.chance():
        return g.binary("LessOrEqual", columns, rows, BOOL)
    return g.binary("GreaterOrEqual", rows, unsqueeze(g, columns, [0]), BOOL)


def with_first_key(g: Builder, shown: Value, keys: Dim) -> Value:
    return g.binary("Or", shown, g.binary("Equal", count_to(g, keys), g.constant(0), BOOL))


def padding(g: Builder, scores: Value, shows_first: bool) -> Value:
    keys = scores.shape[-1]
    if scores.rank == 4 and g.chance(0.7):
        shown = unsqueeze(g, g.input(BOOL, [scores.shape[0], keys]), [1, 2])
    else:
        shown = g.input(BOOL, g.narrowed(scores.shape))
    return with_first_key(g, shown, keys) if shows_first else shown


def masked(g: Builder, scores: Value, kind: str) -> Value:
    dtype, (queries, keys) = scores.dtype, scores.shape[-2:]
    if kind == "bias":
        return scores + g.operand(scores)
    lowest = float(np.finfo(helper.tensor_dtype_to_np_dtype(dtype)).min)
    fill = g.near(g.pick(-math.inf, lowest, lowest, -1e4 if dtype == F16 else -1e9, -1e4), -2.0)
    adds = g.chance(0.6)
    if kind == "causal" and adds and g.opset >= 14 and g.chance(0.2):
        triangle = g.op("Trilu", filled(g, fill, dtype, [queries, keys]), g.constant(g.near(1, 2)))
        return scores + triangle
    # Adding a mild fill to every score of a row would leave only their rounding errors.
    shows_first = adds and fill > -1e30
    shown = padding(g, scores, shows_first) if kind == "padding" else not_later(g, queries, keys)
    if kind == "both":
        shown = g.commuted("And", shown, padding(g, scores, shows_first))
    g.is_finished |= fill == -math.inf and kind != "causal"
    hidden = g.constant(fill, dtype)
    if not adds:
        inverted = g.chance(0.3)
        return (
            g.where(g.op("Not", shown), hidden, scores)
            if inverted
            else g.where(shown, scores, hidden)
        )
    if fill > -math.inf and g.chance(0.25):
        mask = g.binary("Sub", g.constant(1, dtype), g.cast(shown, dtype)) * hidden
    else:
        mask = g.where(shown, g.constant(0, dtype), hidden)
    if g.chance(0.2):
        mask = expand(g, mask, [scores.shape[0], *[1] * (scores.rank - 3), queries, keys])
    return g.binary("Max", scores + mask, lowest) if g.chance(0.1) else scores + mask
