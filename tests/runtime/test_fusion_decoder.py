"""A decoder with grouped heads and a key/value cache, through each kind of step and padding."""

import runpy
from collections import Counter

import pytest

import judge
import runtimes
from conftest import ROOT
from test_fusion_forms import allow_zeros

DECODER = runpy.run_path(str(ROOT / "bench/decoder.py"))
SIZES = DECODER["Sizes"](layers=2, heads=6, kv_heads=2, head=8, inner=16, vocabulary=20)
FOR_CPU = ("-r", "std.ort", "--target", "ort-cpu")


def feeds(batches, lengths):
    """A prompt, a later prompt and one token. Padding on the left hides every key from a query."""
    for batch in batches:
        for past, length in [(past, length) for past in (0, 3) for length in lengths]:
            for padding in (slice(0), slice(1), slice(4), slice(-1, None)):
                feed = DECODER["feed"](SIZES, batch, past, length)
                feed["attention_mask"][:1, padding] = 0
                yield feed


@pytest.mark.parametrize("runtime", ["ort", "ort-optimized", "ort-newest"])
@pytest.mark.parametrize(
    ("options", "batches", "lengths", "operator"),
    [
        (("-r", "std.fuse", "--opset", "23"), [1, 2], [1, 3], "Attention"),
        (("-r", "std.ort"), [1, 2], [1, 3], "MultiHeadAttention"),
        (FOR_CPU, [1, 2], [1, 3], "MultiHeadAttention"),
        ((*FOR_CPU, "--dim", "batch=1"), [1], [1, 3], "GroupQueryAttention"),
        ((*FOR_CPU, "--dim", "batch=2", "--dim", "length=1"), [2], [1], "GroupQueryAttention"),
    ],
)
@pytest.mark.parametrize("takes_empty", [False, True])
def test_the_cache_is_not_copied_for_each_head(
    rewrite, runtime, options, batches, lengths, operator, takes_empty
):
    before = DECODER["Decoder"](SIZES).model()
    if takes_empty:
        allow_zeros(before)
        batches, lengths = (
            [0, *sizes] if len(sizes) > 1 else sizes for sizes in (batches, lengths)
        )
    after = rewrite(before, *options)
    assert Counter(node.op_type for node in judge.all_nodes(after.graph))[operator] == SIZES.layers
    caches = {output.name for output in after.graph.output}
    readers = {
        node.op_type for node in judge.all_nodes(after.graph) if caches.intersection(node.input)
    }
    assert readers <= {operator, "ReduceMean", "Shape"}

    trials = list(feeds(batches, lengths))
    results = (runtimes.run(model, trials, runtime) for model in (before, after))
    for wanted, got in zip(*results, strict=True):
        for expected, actual in zip(wanted, got, strict=True):
            assert judge.difference(expected, actual) is None
