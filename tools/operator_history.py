"""What operator schemas say only in prose: properties, computed defaults and changes of meaning.

Operators outside the default domain have their full name, as rules write it.
"""

from __future__ import annotations


def names(text: str, domain: str = "") -> frozenset[str]:
    return frozenset(domain + name for name in text.split())


MICROSOFT = "com.microsoft."
REDUCTIONS = names(
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
    "ReduceSum ReduceSumSquare"
)
SOFTMAXES = names("Softmax LogSoftmax Hardmax")
VARIADIC_ELEMENTWISE = names("Max Mean Min Sum")
# Before opset 7 these broadcast only on request, and by other rules.
EXPLICITLY_BROADCASTING = names("Add And Div Equal Greater Less Mul Or Pow Sub Xor")

COMMUTATIVE = VARIADIC_ELEMENTWISE | names(
    "Add And BitwiseAnd BitwiseOr BitwiseXor Equal Mul Or Xor"
)
RANDOM = names(
    "Bernoulli Dropout Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike"
) | names("BiasDropout BitmaskBiasDropout BitmaskDropout Sampling", MICROSOFT)
EXPANDING = names("ConcatFromSequence OneHot Unsqueeze") | names(
    "ExpandDims QLinearConcat", MICROSOFT
)

# The opset from which all inputs broadcast against each other.
BROADCASTING_SINCE = {
    **dict.fromkeys(EXPLICITLY_BROADCASTING, 7),
    **dict.fromkeys(VARIADIC_ELEMENTWISE, 8),
    **dict.fromkeys(
        names(
            "BitShift BitwiseAnd BitwiseOr BitwiseXor GreaterOrEqual LessOrEqual Mod StringConcat "
            "Where"
        ),
        1,
    ),
}

# The opset from which an axis may be negative.
NEGATIVE_AXES_SINCE = {
    **dict.fromkeys(
        REDUCTIONS
        | SOFTMAXES
        | names("ArgMax ArgMin Compress Concat Flatten Slice Split Squeeze Unsqueeze"),
        11,
    ),
    "MeanVarianceNormalization": 13,
}

# Earlier versions cannot be put in terms of the newest form's parameters.
OLDEST_DECLARED = {
    "Cast": 6,
    "GRU": 3,
    "GlobalLpPool": 2,
    "LpPool": 2,
    "Pad": 2,
    "Scan": 9,
    "Split": 2,
    "Tile": 6,
    "Upsample": 7,
}

# Older names of parameters and results, with their newest.
RENAMED = {
    ("BatchNormalization", "mean"): "input_mean",
    ("BatchNormalization", "var"): "input_var",
    ("Pad", "value"): "constant_value",
    ("TopK", "k"): "K",
}
RENAMED_RESULTS = {
    ("BatchNormalization", "mean"): "running_mean",
    ("BatchNormalization", "var"): "running_var",
}

# Integer attributes that hold an element type.
DTYPE_ATTRIBUTES = names(
    "dtype output_datatype output_dtype precision softmax_precision stash_type to"
)

# The values that a string attribute can take. `16:add` is one from version 16 on, and `:13:old` one
# before version 13.
CHOICES = {
    ("BitShift", "direction"): "LEFT RIGHT",
    ("CausalConvWithState", "activation"): "none silu swish",
    ("DepthToSpace", "mode"): "DCR CRD",
    ("Gelu", "approximate"): "none tanh",
    ("GridSample", "mode"): "20:linear nearest 20:cubic :20:bilinear :20:bicubic",
    ("GridSample", "padding_mode"): "zeros border reflection",
    ("ImageDecoder", "pixel_format"): "RGB BGR Grayscale",
    ("LinearAttention", "update_rule"): "linear gated delta gated_delta",
    ("Pad", "mode"): "constant reflect edge 19:wrap",
    ("Resize", "coordinate_transformation_mode"): (
        "half_pixel 19:half_pixel_symmetric pytorch_half_pixel align_corners asymmetric "
        "tf_crop_and_resize :13:tf_half_pixel_for_nn"
    ),
    ("Resize", "keep_aspect_ratio_policy"): "stretch not_larger not_smaller",
    ("Resize", "mode"): "nearest linear 11:cubic",
    ("Resize", "nearest_mode"): "round_prefer_floor round_prefer_ceil floor ceil",
    ("RoiAlign", "coordinate_transformation_mode"): "half_pixel output_half_pixel",
    ("RoiAlign", "mode"): "avg max",
    ("StringNormalizer", "case_change_action"): "LOWER UPPER NONE",
    ("TensorScatter", "mode"): "linear circular",
    ("TfIdfVectorizer", "mode"): "TF IDF TFIDF",
    ("Upsample", "mode"): "nearest linear",
    ("ai.onnx.ml.CastMap", "cast_to"): "TO_FLOAT TO_STRING TO_INT64",
    ("ai.onnx.ml.CastMap", "map_form"): "DENSE SPARSE",
    ("ai.onnx.ml.Normalizer", "norm"): "MAX L1 L2",
    ("ai.onnx.ml.TreeEnsembleRegressor", "aggregate_function"): "AVERAGE SUM MIN MAX",
    **{(name, "direction"): "forward reverse bidirectional" for name in names("GRU LSTM RNN")},
    **{
        (name, "reduction"): "none add mul 18:max 18:min"
        for name in names("ScatterElements ScatterND")
    },
    **{
        (name, "reduction"): "none sum mean"
        for name in names("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
    },
}
# Those of attributes that mean the same in every operator.
COMMON_CHOICES = {
    "auto_pad": "NOTSET SAME_UPPER SAME_LOWER VALID",
    "kernel_type": "LINEAR POLY RBF SIGMOID",
    "post_transform": "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT",
    "round_mode": "up down nearest",
}


def choices(operator: str, version: int, attribute: str) -> list[str]:
    found = []
    for word in CHOICES.get((operator, attribute), COMMON_CHOICES.get(attribute, "")).split():
        *bounds, value = word.split(":")
        since, until = [*bounds, "", ""][:2]
        if int(since or 0) <= version and not (until and version >= int(until)):
            found.append(value)
    return found


# Older attributes that a node must leave at this value to mean what the newest form does.
LEGACY_ATTRIBUTES = {
    "broadcast": "broadcast == 0",
    "consumed_inputs": "consumed_inputs == none",
    "is_test": "is_test != 0",
    "output_sequence": "output_sequence == 0",
    "spatial": "spatial == 1",
}


def window_defaults(count: str, explicit_pads: str | None) -> dict[str, str]:
    """Those of an operator with `count` spatial axes. Absent pads are zeros only if explicit."""
    zeros = f"[0, 0] * {count}"
    return {
        "dilations": f"[1] * {count}",
        "output_padding": f"[0] * {count}",
        "pads": f"if {explicit_pads} {{ {zeros} }} else {{ none }}" if explicit_pads else zeros,
        "strides": f"[1] * {count}",
    }


NO_AUTO_PAD = 'auto_pad in [none, "NOTSET"]'


def convolution_defaults(weight: str, explicit_pads: str | None = NO_AUTO_PAD) -> dict[str, str]:
    kernel = {"kernel_shape": f"shape({weight})[2:]"}
    return kernel | window_defaults(f"(rank({weight}) - 2)", explicit_pads)


# Defaults for optional parameters that have none in their schema.
DEFAULTS: dict[str, dict[str, str]] = {
    **{
        name: {"axes": "if noop_with_empty_axes == 1 { [] } else { range(rank(data)) }"}
        for name in REDUCTIONS
    },
    **{
        name: window_defaults("len(kernel_shape)", NO_AUTO_PAD)
        for name in names("AveragePool LpPool MaxPool")
    },
    "CenterCropPad": {"axes": "range(rank(input_data))"},
    "Col2Im": window_defaults("len(block_shape)", None),
    "Concat": {"axis": "1"},
    "ConstantOfShape": {"value": "tensor([0.0], f32)"},
    "Conv": convolution_defaults("W"),
    "ConvInteger": convolution_defaults("w"),
    "ConvTranspose": convolution_defaults("W", f"{NO_AUTO_PAD} and output_shape == none"),
    "DFT": {"axis": "-2"},
    "DeformConv": convolution_defaults("W", None),
    "Dropout": {"ratio": "0.5", "training_mode": "false"},
    "MaxUnpool": window_defaults("len(kernel_shape)", None),
    "Pad": {"constant_value": "0", "axes": "range(rank(data))"},
    "QLinearConv": convolution_defaults("w"),
    "Resize": {"axes": "range(rank(X))"},
    "SequenceEmpty": {"dtype": "f32"},
    "SequenceErase": {"position": "-1"},
    "Shape": {"end": "rank(data)"},
    "Slice": {"axes": "range(len(starts))", "steps": "[1] * len(starts)"},
    "Split": {"num_outputs": "if split == none { outputs } else { none }"},
    "Squeeze": {"axes": "[i for i in range(rank(data)) if shape(data)[i] == 1]"},
    "Transpose": {"perm": "range(rank(data) - 1, -1, -1)"},
    "Trilu": {"k": "0"},
    MICROSOFT + "FusedConv": convolution_defaults("W"),
}
# Defaults that a runtime, or ONNX's checker, does not supply.
WRITTEN = frozenset({("MeanVarianceNormalization", "axes"), ("Split", "num_outputs")})
# Schema defaults that only stand for absence.
ABSENT_BY_DEFAULT = frozenset(
    {
        ("Clip", "max"),
        ("Clip", "min"),
        ("DequantizeLinear", "output_dtype"),
        ("QuantizeLinear", "output_dtype"),
        ("QuantizeLinear", "precision"),
    }
)

# Versions before the given opset mean what the newest does only under the given condition.
AGREES_BEFORE: dict[str, list[tuple[int, str]]] = {
    **{name: [(7, "shape(A) == shape(B)")] for name in EXPLICITLY_BROADCASTING - {"Pow"}},
    **{
        name: [(8, "all(shape(x) == shape(data_0[0]) for x in data_0)")]
        for name in VARIADIC_ELEMENTWISE
    },
    # They flattened all the axes from `axis` on.
    **{
        name: [(13, "(axis == -1 or all(d == 1 for d in shape(input)[axis:][1:]))")]
        for name in SOFTMAXES
    },
    **{
        name: [(18, 'reduction not in ["max", "min"]')]
        for name in names("ScatterElements ScatterND")
    },
    # More outputs meant training.
    "BatchNormalization": [(14, "outputs == 1")],
    # The bounds were f32, and so were their defaults.
    "Clip": [(11, "dtype(input) != f64")],
    # Odd padding that it worked out itself went to the other side.
    "ConvTranspose": [(11, 'auto_pad in ["NOTSET", "VALID"] and output_shape == none')],
    "DequantizeLinear": [(13, "size(x_scale) == 1")],
    # The mask had the type of the data.
    "Dropout": [(10, "outputs == 1")],
    "Gemm": [(7, "shape(C) == [shape(A)[transA], shape(B)[1 - transB]]")],
    # The other modes had other names.
    "GridSample": [(20, 'mode == "nearest" and rank(X) == 4')],
    # Scale and bias went by group, and ONNX's checker refuses this version.
    "GroupNormalization": [(21, "false")],
    # A negative index selected nothing.
    "OneHot": [(11, "false")],
    "PRelu": [(7, "size(slope) == 1")],
    "Pad": [(19, 'mode != "wrap"')],
    "Pow": [(7, "shape(X) == shape(Y)")],
    "QuantizeLinear": [(13, "size(y_scale) == 1")],
    # Version 10 had asymmetric coordinates, and no attribute to say so.
    "Resize": [
        (11, "false"),
        (13, 'coordinate_transformation_mode != "tf_half_pixel_for_nn"'),
        (19, 'coordinate_transformation_mode != "half_pixel_symmetric"'),
    ],
    # Likewise for output_half_pixel.
    "RoiAlign": [(16, "false")],
    # The last part could not be smaller.
    "Split": [(18, "(split != none or shape(input)[axis] % outputs == 0)")],
    "ai.onnx.ml.LabelEncoder": [(2, "false")],
}
# The version that brought the attribute which a condition above is about.
CONDITION_SINCE = {"ScatterElements": 16, "ScatterND": 16}

# The type of the first result, for operators that graft's shape inference does not know.
FIRST_RESULT = {
    "SimplifiedLayerNormalization": "if dtype(X) == dtype(scale) { X } else { none }",
    **dict.fromkeys(names("BiasAdd FastGelu Gelu GroupNorm QuickGelu", MICROSOFT), "X"),
    **dict.fromkeys(
        names("RotaryEmbedding SkipLayerNormalization SkipSimplifiedLayerNormalization", MICROSOFT),
        "input",
    ),
    MICROSOFT + "BiasGelu": "A",
    MICROSOFT + "BiasSoftmax": "data",
}
