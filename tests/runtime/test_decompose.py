"""std.decompose, and the definitions that it shares with the evaluator, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import judge
import published


def is_fused(node):
    """Whether it is one of ONNX Runtime's operators, or one that ONNX defines as a function."""
    if not onnx.defs.has(node.op_type, node.domain):
        return True
    schema = onnx.defs.get_schema(node.op_type, domain=node.domain)
    return schema.has_function or schema.has_context_dependent_function


def fused_nodes(model, kept=("Clip", "Range", "Relu", "Softmax")):
    return [
        node.op_type for node in model.graph.node if is_fused(node) and node.op_type not in kept
    ]


def assert_close(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        assert judge.difference(wanted, got) is None


NODE_CASES = [case for case in published.CASES if fused_nodes(onnx.load(case / "model.onnx"), ())]


@pytest.mark.parametrize("case", NODE_CASES, ids=lambda case: case.name)
def test_onnx_cases_give_the_published_outputs(rewrite, case):
    after = rewrite(published.load(case)[0], "-r", "std.decompose", "-D", "keep=[]")
    assert fused_nodes(after, ()) == []
    assert published.fault(case, after) is None


def test_every_function_operator_has_such_a_case():
    functions = {
        s.name
        for s in onnx.defs.get_all_schemas()
        if s.has_function or s.has_context_dependent_function
    }
    tested = {node.op_type for case in NODE_CASES for node in published.load(case)[0].graph.node}
    assert functions - tested == {"Bernoulli"}


def test_bernoulli_draws_ones_with_the_given_probability(rewrite):
    header = '<ir_version: 10, opset_import: ["": 21]>'
    before = onnx.parser.parse_model(
        f"{header} g (float[n] p) => (float[n] y) {{ y = Bernoulli<seed = 1.0>(p) }}"
    )
    (drawn,) = judge.start(rewrite(before, "-r", "std.decompose")).run(
        None, {"p": np.full(10_000, 0.2, np.float32)}
    )
    assert abs(drawn.mean() - 0.2) < 0.02


@pytest.mark.parametrize("opset", [9, 12])
def test_log_softmax_of_an_old_opset(rewrite, opset):
    header = f'<ir_version: 7, opset_import: ["": {opset}]>'
    before = onnx.parser.parse_model(
        f"{header} g (float[n,3,4] x) => (float[n,3,4] y) {{ y = LogSoftmax(x) }}"
    )
    after = rewrite(before, "-r", "std.decompose")
    assert (fused_nodes(after), judge.fault(before, after)) == ([], None)


RANDOM = np.random.default_rng(0)


def x(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def i32(numbers):
    return np.array(numbers, np.int32)


def call(op, *inputs, outputs="y", **attributes):
    return pytest.param(op, inputs, outputs, attributes, id=op)


def mha(*inputs, **rest):
    return call("MultiHeadAttention", *inputs, num_heads=2, **rest)


def gqa(length, past, totals, *inputs, packed=False, **rest):
    qkv = [x(2, length, 64), x(2, length, 32), x(2, length, 32)]
    qkv = [np.concatenate(qkv, axis=2), None, None] if packed else qkv
    pasts = [x(2, 2, past, 16), x(2, 2, past, 16)] if past else [None, None]
    lengths = [i32(totals) - 1, i32(max(totals))]
    heads = {"num_heads": 4, "kv_num_heads": 2}
    return call(
        "GroupQueryAttention", *qkv, *pasts, *lengths, *inputs, outputs="ykv", **heads, **rest
    )


PADDED = i32([[0, 1, 1], [1, 1, 0]])
POSITIONS = np.array([[0, 1, 2], [5, 3, 3]])
CALLS = [
    call("Gelu", x(2, 8)),
    call("BiasGelu", x(2, 8), x(8)),
    call("FastGelu", x(2, 8), x(8)),
    call("QuickGelu", x(2, 8), alpha=1.5),
    call("SimplifiedLayerNormalization", x(2, 3, 8), x(8), outputs="yi"),
    call("SkipLayerNormalization", x(2, 3, 8), x(3, 8), x(8), x(8), x(8), outputs="y__s"),
    call("SkipSimplifiedLayerNormalization", x(2, 3, 8), x(2, 3, 8), x(8), x(8), outputs="y__s"),
    call("FusedMatMul", x(2, 4, 3), x(5, 4), alpha=0.5, transA=1, transB=1),
    call("FusedMatMul", x(3, 2, 4), x(5, 2, 4), transBatchA=1, transBatchB=1, transB=1),
    call("FusedGemm", x(2, 3), x(3, 4), x(4), activation="LeakyRelu", activation_alpha=0.5),
    call("FusedConv", x(2, 2, 4, 4), x(3, 2, 3, 3), x(3), x(2, 3, 2, 2), activation="Relu"),
    call(
        "FusedConv", x(2, 2, 5), x(3, 2, 3), activation="HardSigmoid", activation_params=[0.1, 0.4]
    ),
    call("RotaryEmbedding", x(2, 3, 16), POSITIONS, x(8, 4), x(8, 4)),
    call("RotaryEmbedding", x(2, 2, 3, 8), np.array([2]), x(8, 4), x(8, 4), interleaved=1),
    call(
        "RotaryEmbedding",
        x(2, 3, 16),
        POSITIONS,
        x(8, 2),
        x(8, 2),
        num_heads=2,
        rotary_embedding_dim=4,
    ),
    mha(x(2, 3, 8), x(2, 5, 8), x(2, 5, 12), x(28), None, x(1, 2, 3, 5), scale=0.3),
    mha(x(2, 3, 8), x(2, 2, 5, 4), x(2, 2, 5, 4), x(24)),
    mha(x(2, 3, 8), x(2, 3, 8), x(2, 3, 8), None, PADDED, unidirectional=1),
    mha(x(2, 3, 8), x(2, 3, 8), x(2, 3, 8), None, i32([2, 3]), mask_filter_value=-2.0),
    mha(x(2, 3, 8), x(2, 3, 8), x(2, 3, 8), None, i32(x(2, 3, 3) > -0.5)),
    mha(x(2, 1, 8), x(2, 3, 8), x(2, 3, 8), unidirectional=1),
    mha(
        x(2, 2, 8),
        x(2, 2, 8),
        x(2, 2, 8),
        None,
        None,
        None,
        x(2, 2, 3, 4),
        x(2, 2, 3, 4),
        outputs="ykv",
        unidirectional=1,
    ),
    call(
        "Attention", x(2, 3, 8), x(8, 28), x(28), PADDED, num_heads=2, qkv_hidden_sizes=[8, 8, 12]
    ),
    call(
        "Attention",
        x(2, 3, 8),
        x(8, 24),
        x(24),
        None,
        x(2, 2, 2, 4, 4),
        outputs="yp",
        num_heads=2,
        unidirectional=1,
    ),
    gqa(3, 0, [3, 3]),
    gqa(3, 0, [3, 3], packed=True, softcap=2.0),
    gqa(5, 0, [5, 5], local_window_size=2),
    gqa(3, 0, [3, 3], None, None, None, x(2, 1, 3, 3), scale=0.1),
    gqa(3, 0, [3, 3], None, None, None, np.full((2, 1, 3, 3), np.finfo(np.float32).min)),
    gqa(1, 4, [5, 3], x(8, 8), x(8, 8), do_rotary=1),
    gqa(1, 6, [4, 2], x(8, 8), x(8, 8), do_rotary=1, rotary_interleaved=1),
]


def declared(name, array, sizes):
    """With `sizes`, those of the batch and the length are named in place of being fixed."""
    shape = [sizes.get(size, size) if axis < 2 else size for axis, size in enumerate(array.shape)]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


def model_of(op, inputs, outputs, attributes, sizes):
    names = ["" if array is None else f"in{i}" for i, array in enumerate(inputs)]
    feed = {name: array for name, array in zip(names, inputs, strict=True) if name}
    results = [name.strip("_") for name in outputs]
    domain = "" if op == "SimplifiedLayerNormalization" else "com.microsoft"
    graph = helper.make_graph(
        [helper.make_node(op, names, results, domain=domain, **attributes)],
        op,
        [declared(name, array, sizes) for name, array in feed.items()],
        [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            for name in results
            if name
        ],
    )
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8), feed


@pytest.mark.parametrize("sizes", [{}, {2: "two", 3: "three"}], ids=["fixed", "named"])
@pytest.mark.parametrize(("op", "inputs", "outputs", "attributes"), CALLS)
def test_runtime_operators_are_decomposed(rewrite, op, inputs, outputs, attributes, sizes):
    before, feed = model_of(op, inputs, outputs, attributes, sizes)
    after = rewrite(before, "-r", "std.decompose")
    assert fused_nodes(after) == []
    assert_close(judge.start(after).run(None, feed), judge.start(before).run(None, feed))


@pytest.mark.parametrize(("op", "inputs", "outputs", "attributes"), CALLS)
def test_runtime_operators_are_computed(rewrite, op, inputs, outputs, attributes):
    model, feed = model_of(op, inputs, outputs, attributes, {})
    expected = judge.start(model).run(None, feed)
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in feed.items())
    del model.graph.input[:]
    after = rewrite(model)
    assert fused_nodes(after) == []
    assert_close(judge.start(after).run(None, {}), expected)


def test_real_models_keep_their_results(rewrite, model_path):
    after = rewrite(model_path, "-r", "std.decompose")
    assert fused_nodes(after) == []
    assert judge.fault(onnx.load(model_path), after) is None


def test_an_operator_in_a_local_function_is_decomposed(rewrite):
    before = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 18, "local": 1]>
    g (float[b, 4] x, float[4] scale) => (float[b, 4] y) { y = local.norm(x, scale) }
    <domain: "local", opset_import: ["": 18]> norm (x, scale) => (y) {
      y = LayerNormalization(x, scale)
    }""")
    after = rewrite(before, "-r", "std.decompose")
    assert judge.fault(before, after) is None
    assert not after.functions
    assert fused_nodes(after) == []
