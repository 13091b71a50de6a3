"""Long chains of a few kinds of step, in which what one rule leaves is another's match."""

from ..builder import Builder, Value
from . import elementwise, indexing, layers, layout

STEPS = [
    *(layout.reshapes, layout.transposes, layout.reduction),
    *(indexing.slices, indexing.parts, indexing.joins),
    *(elementwise.neutral, elementwise.arithmetic, elementwise.bounds),
    *(elementwise.repeats, elementwise.broadcast_operand),
    *(layers.pad, layers.convolution, layers.dense, layers.gemm, layers.normalized_channels),
]


def chain(g: Builder) -> Value:
    steps = g.random.sample(STEPS, 3)
    for _ in range(g.pick(2, 3, 4)):
        g.results.append(g.pick(*steps)(g))
    return g.results.pop()


MOTIFS = [chain]
