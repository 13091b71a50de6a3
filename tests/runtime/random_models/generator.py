"""Chains motifs into a model, and draws inputs for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .builder import Builder, Value, random_data
from .dims import SYMBOLS, UnfitError
from .motifs import TOPICS, Motif
from .nesting import DOMAIN, nested
from .operators import F16, FLOATS

Feed = dict[str, np.ndarray]


@dataclass
class Case:
    model: onnx.ModelProto
    feeds: list[Feed]
    # For each symbolic size, a feed in which it is 0, and one in which each is.
    empty_feeds: list[Feed]


def add_motif(g: Builder, motif: Motif) -> bool:
    """Adds the motif, or leaves the graph as it was."""
    before = {name: list(part) for name, part in vars(g).items() if isinstance(part, list)}
    try:
        y = motif(g)
        y = nested(g, len(before["nodes"]), y) if g.chance(0.08) else y
    except UnfitError:
        vars(g).update(before)
        return False
    g.results.append(y)
    return True


def declared(x: Value, symbols: Sequence[str], has_sizes: bool = True) -> onnx.ValueInfoProto:
    dims = [d if has_sizes and (isinstance(d, int) or d in symbols) else None for d in x.shape]
    return helper.make_tensor_value_info(x.name, x.dtype, dims)


def outputs_of(g: Builder) -> list[Value]:
    """The results that nothing reads, and now and then a value from within a motif."""
    read = {name for node in g.nodes for name in node.input}
    ends = [x for x in g.results if x.name not in read or g.chance(0.1)]
    # What is widened from f16 would be judged more strictly than it was computed.
    fair = [x for x in g.computed if x.exact or x.dtype == F16 or g.usual_type != F16]
    inner = [g.pick(*fair)] if fair and g.chance(3 * g.oddness) else []
    return list(dict.fromkeys([*ends, g.results[-1], *inner]))


def model_of(g: Builder) -> onnx.ModelProto:
    named = SYMBOLS if g.chance(0.8) else SYMBOLS[: g.pick(0, 1)]
    has_sizes = g.chance(0.3)
    graph = helper.make_graph(
        g.nodes,
        "random",
        [declared(x, named) for x in g.inputs + g.overridable],
        [declared(x, (), has_sizes) for x in outputs_of(g)],
        g.initializers,
    )
    used = {node.domain for node in g.nodes} | ({"com.microsoft"} if g.functions else set())
    opsets = [helper.make_opsetid(d, 1) for d in ("com.microsoft", DOMAIN) if d in used]
    opsets.insert(0, helper.make_opsetid("", g.opset))
    return helper.make_model(graph, opset_imports=opsets, functions=g.functions, ir_version=10)


def feed_of(g: Builder, sizes: Sequence[int], overrides: bool) -> Feed:
    known = dict(zip(SYMBOLS, sizes, strict=True))
    feed = {}
    for x in g.inputs:
        shape = [known[d] if isinstance(d, str) else d for d in x.shape]
        feed[x.name] = random_data(g.numbers, x.dtype, shape)
    names = {x.name for x in g.overridable if overrides and x.dtype in FLOATS}
    for tensor in [t for t in g.initializers if t.name in names]:
        default = numpy_helper.to_array(tensor)
        feed[tensor.name] = np.asarray(default * 1.5, default.dtype)
    return feed


def generate(seed: int, attempt: int = 0, topics: Sequence[str] = tuple(TOPICS)) -> Case:
    g = Builder(seed, attempt)
    topic = g.pick(*topics)
    for _ in range(g.pick(1, 2, 2, 3, 3, 4)):
        while not add_motif(g, g.pick(*TOPICS[topic])):
            topic = topic if g.chance(0.8) else g.pick(*TOPICS)
        if g.is_finished:
            break
        topic = g.pick(topic, g.pick(*topics), g.pick("layout", "elementwise"))
    sizes = [[1, 1, 1, 1], g.random.sample([2, 3, 4, 5], 4), [g.pick(1, 2, 4) for _ in SYMBOLS]]
    used = [s for s in SYMBOLS if any(s in x.shape for x in g.inputs)]
    empty = [[0 if s == zero else g.pick(1, 2, 3) for s in SYMBOLS] for zero in used]
    if len(used) > 1:
        empty.append([0] * len(SYMBOLS))
    return Case(
        model_of(g),
        [feed_of(g, chosen, overrides=i == 1) for i, chosen in enumerate(sizes)],
        [feed_of(g, chosen, overrides=False) for chosen in empty],
    )
