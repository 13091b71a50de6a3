"""Random graphs. `python -m random_models COUNT`, in this folder, runs more."""

import sys

import numpy as np

import judge
from random_models.campaign import Tally, outcomes, rules_of
from random_models.causes import ORIGINAL, ROUNDING, Original, is_refused
from random_models.check import Outcome, Setup
from random_models.generator import generate
from random_models.motifs import TOPICS
from test_fusion_forms import model


def test_a_seed_always_gives_the_same_model():
    assert generate(7).model == generate(7).model != generate(8).model


def test_every_pack_keeps_the_results(graft):
    tally, faults = Tally(), {}
    for outcome in outcomes(Setup(graft, tuple(TOPICS)), range(1500)):
        tally.add(outcome)
        if outcome.faults:
            faults[outcome.seed] = outcome.faults
    assert faults == {}
    assert tally.past_their_caps() == []
    for pack in ("std.cleanup", "std.fuse", "std.ort"):
        assert len(rules_of(pack) & set(tally.firings[pack])) > 0.6 * len(rules_of(pack))


def test_rare_forms_keep_their_results(graft):
    rare = {
        "an integer exponent with an axis": [105655],
        "a reciprocal whose 1 adds an axis": [107985],
        "the reciprocal of an integer": [119872],
        "a computed size beside a copied one": [100239, 110711, 111965, 114868, 115799],
        "an empty constant": [106597, 114797, 735460],
        "a Transpose before a product of f64": [108771, 111575, 118469, 121975, 123081],
        "an empty batch against a single matrix": [110506],
        "an epsilon that adds an axis": [118019, 118557, 119433],
        "an epsilon of f64": [120181, 120718, 121519],
        "a Pad as wide as its pool's window": [200657, 704668],
        "a Transpose before a Pad with axes": [202741],
        "an output whose transpose is quantized": [216200],
        "an operand that a function's caller gives as an attribute": [216672],
        "an uneven Pad before an average": [309668],
        "a zero that a divisor needs": [306271, 306905, 846454],
        "an exponent that adds an axis": [308375],
        "a gate of f64": [303757],
        "a Relu before a Clip to negative numbers": [308625],
        "a choice between a dequantized value and an input": [309007, 746724],
        "a product of two sizes in the other order": [418231],
        "a norm over two axes of a sum in f16": [406559],
        "a branch that is decomposed into a constant": [414296, 867770],
        "an optional whose content is decomposed into a constant": [877421],
        "an f16 input with a default": [117469, 117812, 207194, 309491, 401364, 407972, 416808],
        "the same, far from any rewrite": [621827, 646336, 726310, 761947],
        "an empty result": [208425, 305571, 313759, 407654, 415715, 502507, 602550],
        "an empty Reshape without allowzero": [202991, 304195],
        "a target with allowzero and -1": [603887],
        "a transposed operand that is empty": [211241, 732583],
        "a step of a GELU with a second reader": [408925, 647830],
        "a vector's norm with a scale that is no vector": [641720, 844805],
        "a late window, which ONNX's checker counts": [782688],
        "the norm of a vector that a Loop carries": [803625],
        "a Transpose before a linear Resize": [800344],
        "a GELU of a scalar, with a constant that adds an axis": [825274],
        "the statistics of a sum's norm": [820786],
        "a size that is unsqueezed at -1": [409081],
        "a default that is fed in the newest runtime": [605775],
        "a Transpose before a product with a vector": [628058, 631756, 632298, 745502],
        "a rounding before a Cast to bool, in a function": [634123],
        "a scatter that reduces f16": [622962, 627326],
        "an empty value in an optional or a norm": [622543, 624289, 632943, 710112],
        "a size that the runtime folds": [629191],
        "an original that only the newest runtime computes correctly": [640426, 651123],
        "an original that only the evaluator computes correctly": [663011],
        "a transposed empty batch in a fused product, or raised to opset 9": [741692, 845390],
        "an empty result that is decomposed": [213781, 657599, 785738, 820540],
        "an empty constant at opset 7": [806424],
        "an empty vector that is added before a GELU": [828022],
        "a computed view before a decomposed one": [757171, 841327, 858110, 872453],
        "an idle Cast before a product with a reciprocal": [849662, 852012],
        "an idle factor in the same place": [1001582],
        "attention to no keys": [886799],
        "a single head of no tokens before opset 14": [893452],
        "a transposed batch of matrices without columns": [892474],
        "a Pad whose type only an inlined call shows": [881176],
        "a quantized product with a scale for each row": [913706],
        "a group norm of no pixels": [971799, 979535, 985557],
        "no tokens in grouped heads before opset 14, or in attention before 9": [976395, 977084],
        "attention to keys whose number is a sum": [979538],
        "grouped attention in f16": [978790],
        "a function that is inlined under a target": [100280, 118148],
    }
    seeds = [seed for each in rare.values() for seed in each]
    found = outcomes(Setup(graft, tuple(TOPICS)), seeds)
    assert {outcome.seed: outcome.faults for outcome in found if outcome.faults} == {}


def test_a_wrong_rule_is_found(graft, tmp_path):
    (tmp_path / "wrong.rule").write_text("rule wrong { match Tanh(x) rewrite Sigmoid(x) }")
    command = tmp_path / "graft"
    extra = ["-r", str(tmp_path / "wrong.rule")]
    command.write_text(
        f"#!{sys.executable} -S\nimport os, sys\nos.execv({graft!r}, sys.argv + {extra!r})\n"
    )
    command.chmod(0o755)
    found = (
        outcome.faults for outcome in outcomes(Setup(str(command), ("activations",)), range(9))
    )
    assert any("values differ" in fault for faults in list(found) for fault in faults)


def test_only_a_runtime_that_is_wrong_about_the_original_is_excused():
    def casts(body):
        return model("(float[3] x) => (bool[3] y)", body)

    # The runtime skips a Cast whose only user is another.
    skipped = casts("whole = Cast<to = 7>(x)  y = Cast<to = 9>(whole)")
    right = casts("whole = Cast<to = 7>(x)  plain = Abs(whole)  y = Cast<to = 9>(plain)")
    wrong = casts("y = IsNaN(x)")
    feed = {"x": np.array([0, 0.5, 2], np.float32)}

    def verdict(before, after):
        original = Original(before, [(feed, judge.start(before).run(None, feed))])
        return (original.fault(after) or "").partition(",")[0], original.causes

    assert verdict(skipped, right) == ("", {ORIGINAL})
    assert verdict(right, skipped) == verdict(right, wrong) == ("in ort", set())
    assert verdict(skipped, wrong) == ("in ort-newest", {ORIGINAL})


def test_too_many_excused_differences_fail():
    tally = Tally()
    for seed in range(100):
        tally.add(Outcome(seed, causes={ROUNDING} if seed % 10 == 0 else set()))
    assert tally.past_their_caps() == [ROUNDING]


def test_only_an_invalid_empty_input_counts_as_refused():
    joined = model("(float[a, b] x, float[c, d] y) => (float[?, ?] z)", "z = Concat<axis=0>(x, y)")

    def trial(*shapes):
        return {n: np.zeros(shape, np.float32) for n, shape in zip("xy", shapes, strict=True)}

    usual = trial((1, 2), (3, 2))
    assert is_refused(joined, usual, trial((0, 1), (3, 0)))
    assert not is_refused(joined, usual, trial((0, 2), (3, 2)))
