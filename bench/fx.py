#!/usr/bin/env python3
"""Time graft.fx against PyTorch's own pattern matchers, in processor seconds.

    PYTHONPATH=build/src/python scripts/python-env --torch python bench/fx.py

Each figure is the whole call on a new copy of the graph, with the rules compiled beforehand, and
the best of three.
"""

import copy
import gc
import itertools
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers as hf
from torch._inductor import pattern_matcher as inductor
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx import Graph, GraphModule, replace_pattern, symbolic_trace

import graft.fx

aten = torch.ops.aten
UNARY = ["silu", "rsqrt", "neg", "relu", "tanh", "exp", "sin", "cos", "sigmoid", "abs", "erf"]


def chain(nodes: int) -> GraphModule:
    """Gates, each followed by two other nodes."""
    graph, mode = Graph(), FakeTensorMode()
    x = graph.placeholder("x")
    for _ in range(nodes // 4):
        x = graph.call_function(
            aten.mul.Tensor, (x, graph.call_function(aten.sigmoid.default, (x,)))
        )
        x = graph.call_function(aten.add.Tensor, (graph.call_function(aten.relu.default, (x,)), 1))
    graph.output(x)
    with mode:
        for node in graph.nodes:
            node.meta["val"] = torch.empty(8, 8)
    return GraphModule({}, graph)


def llama() -> GraphModule:
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4, "vocab_size": 64}
    model = hf.LlamaModel(hf.LlamaConfig(num_hidden_layers=32, use_cache=False, **sizes))
    return torch.export.export(model.eval(), (torch.ones(2, 7, dtype=torch.int64),)).graph_module


def compare(
    title: str, module: GraphModule, rivals: dict[str, Callable[[GraphModule], int]]
) -> None:
    best = dict.fromkeys(rivals, float("inf"))
    counts = {}
    for _, (name, rewrite) in itertools.product(range(3), rivals.items()):
        own = GraphModule(module, copy.deepcopy(module.graph))
        gc.collect()
        start = time.process_time()
        counts[name] = rewrite(own)
        best[name] = min(best[name], time.process_time() - start)
    print(f"{title}, {len(module.graph.nodes)} nodes")
    for name, seconds in best.items():
        print(
            f"  {name:20} {seconds:.3f} s  {seconds / best['graft']:4.1f}x  {counts[name]} rewrites"
        )


def one_rule() -> None:
    pack = graft.fx.pack("rule silu { match x * aten.sigmoid(x) rewrite aten.silu(x) }")
    pattern = symbolic_trace(lambda x: aten.mul.Tensor(x, aten.sigmoid.default(x)))
    replacement = symbolic_trace(lambda x: aten.silu.default(x))
    rivals = {
        "graft": lambda module: graft.fx.run(module, pack).rewrites,
        "replace_pattern": lambda module: len(replace_pattern(module, pattern, replacement)),
    }
    compare("One rule", chain(10_000), rivals)


def hundred_rules() -> None:
    """One rule fuses each RMS norm's core. The others are products that the model lacks."""
    pairs = list(itertools.product(UNARY, UNARY[1:]))[:99]
    text = "".join(
        f"rule r_{a}_{b} {{ match aten.{a}(aten.{b}(x)) * y rewrite y }}\n" for a, b in pairs
    )
    pack = graft.fx.pack(text + "rule root { match x * aten.rsqrt(y) rewrite x / aten.sqrt(y) }")
    passes, call, name = inductor.PatternMatcherPass(), inductor.CallFunction, inductor.KeywordArg

    def divide(match: Any, x: Any, y: Any) -> None:
        match.replace_by_example(lambda x, y: x / y.sqrt(), [x, y], run_functional_passes=False)

    products = [
        (call(getattr(aten, a).default, call(getattr(aten, b).default, name("y"))), name("x"))
        for a, b in pairs
    ]
    for factors in [*products, (name("x"), call(aten.rsqrt.default, name("y")))]:
        inductor.register_graph_pattern(call(aten.mul.Tensor, *factors), pass_dict=passes)(divide)

    def in_inductor(module: GraphModule) -> int:
        mode = module.graph.find_nodes(op="placeholder")[-1].meta["val"].fake_mode
        with torch._inductor.virtualized.V.set_fake_mode(mode):
            return int(passes.apply(module.graph))

    rivals: dict[str, Callable[[GraphModule], int]] = {
        "graft": lambda module: graft.fx.run(module.graph, pack).rewrites,
        "PatternMatcherPass": in_inductor,
    }
    compare("100 rules on Llama", llama(), rivals)


if __name__ == "__main__":
    one_rule()
    hundred_rules()
