"""Motifs: each takes an earlier result where it can, adds a few nodes, and returns its result.

A motif keeps the graph well conditioned. Its result is of moderate size, it divides only by what
is far from 0, and it rounds, compares or widens only what is `exact`.
"""

from collections.abc import Callable

from ..builder import Builder, Value
from . import (
    activations,
    attention,
    chains,
    elementwise,
    exports,
    fused,
    indexing,
    layers,
    layout,
    norms,
    regions,
    rotary,
    sizes,
)

Motif = Callable[[Builder], Value]

TOPICS: dict[str, list[Motif]] = {
    "activations": [*activations.MOTIFS],
    "attention": [*attention.MOTIFS],
    "chains": [*chains.MOTIFS],
    "elementwise": [*elementwise.MOTIFS],
    "exports": [*exports.MOTIFS],
    "fused": [*fused.MOTIFS],
    "indexing": [*indexing.MOTIFS],
    "layers": [*layers.MOTIFS],
    "layout": [*layout.MOTIFS],
    "norms": [*norms.MOTIFS],
    "regions": [*regions.MOTIFS],
    "rotary": [*rotary.MOTIFS],
    "sizes": [*sizes.MOTIFS],
}
