"""Operators that are already fused, for std.decompose and for the rules that extend them."""

from ..builder import Builder, Value
from ..dims import fixed, require
from ..operators import BOOL, F16, F32, FLOATS
from ..spellings import scaled
from .attention import sources, with_past
from .layers import linear
from .masks import with_first_key
from .norms import affine, epsilon, residual


def activation(g: Builder) -> Value:
    x = g.take(FLOATS)
    op = g.pick("Gelu", "HardSigmoid", "HardSwish", "Mish", "Swish", "Elu", "Selu", "Softsign")
    if op == "Gelu":
        return g.op(op, x, approximate=g.pick(None, "none", "tanh"))
    return g.op(op, x, alpha=g.pick(None, 0.5) if op in ("HardSigmoid", "Swish", "Elu") else None)


def runtime_activation(g: Builder) -> Value:
    x = g.take([F32], (1, 2, 3), sized=[-1])
    op = g.pick("Gelu", "BiasGelu", "FastGelu", "QuickGelu")
    has_bias = op == "BiasGelu" or (op == "FastGelu" and g.chance())
    return g.op(f"com.microsoft.{op}", x, g.weight(F32, x.shape[-1:]) if has_bias else None)


def norm(g: Builder) -> Value:
    count = g.pick(1, 1, 2)
    x = residual(g, g.take(FLOATS, (2, 3, 3, 4), sized=range(-count, 0)))
    op, shape = g.pick("LayerNormalization", "RMSNormalization"), x.shape[-count:]
    scale = g.weight(x.dtype, g.near(shape, shape[1:], [1, *shape][-x.rank :]))
    shift = g.weight(x.dtype, scale.shape) if op == "LayerNormalization" and g.chance() else None
    # Statistics are f32 by default, which an f64 result would show.
    require(x.dtype in FLOATS[:2])
    y = g.op(op, x, scale, shift, axis=g.axis(-count, x.rank), epsilon=epsilon(g, x))
    if op == "LayerNormalization" and F16 not in (x.dtype, g.usual_type):
        statistic = (F32, [*x.shape[:-count], *[1] * count])
        g.with_more(y, g.pick(statistic, None), statistic)
    return affine(g, y, shape)


def group_norm(g: Builder) -> Value:
    require(g.opset >= 21)
    x = g.take(FLOATS[:2], (3, 4), sized=[1])
    channels = fixed(x.shape[1])
    scale, shift = g.weight(x.dtype, [channels]), g.weight(x.dtype, [channels])
    groups = g.pick(1, channels, 2 - channels % 2)
    return g.op("GroupNormalization", x, scale, shift, num_groups=groups, epsilon=0.1)


def skip_norm(g: Builder) -> Value:
    x = residual(g, g.take([F32], [3], sized=[-1]))
    op = g.pick("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
    weights = [g.weight(F32, x.shape[-1:]) for _ in range(g.pick(1, 2, 2 + ("Simp" not in op)))]
    y = g.op(f"com.microsoft.{op}", x, g.pick(x, g.tensor(F32, x.shape)), *weights, epsilon=0.1)
    return affine(g, g.with_more(y, None, None, (F32, x.shape)), x.shape[-1:])


def rotary(g: Builder) -> Value:
    batch, length, heads, size = g.dim(1, 2), g.dim(1, 3), g.pick(1, 2), g.pick(4, 8)
    is_flat, width = g.chance(), g.pick(None, size // 2)
    x = g.tensor(F32, [batch, length, heads * size] if is_flat else [batch, heads, length, size])
    cos, sin = (g.tensor(F32, [batch, length, (width or size) // 2]) for _ in range(2))
    return g.op(
        "RotaryEmbedding",
        x,
        cos,
        sin,
        interleaved=g.pick(None, 1),
        num_heads=heads if is_flat else None,
        rotary_embedding_dim=width,
    )


def attention(g: Builder) -> Value:
    require(g.opset >= 23)
    q, k, v = sources(g)
    require(q.shape[0] == k.shape[0])
    if g.chance(0.3):
        k, v = with_past(g, k, v)
    scores = [g.pick(1, q.shape[0]), g.pick(1, q.shape[1]), q.shape[2], k.shape[2]]
    mask = g.input(g.pick(q.dtype, BOOL), scores[g.pick(0, 2) :]) if g.chance() else None
    if mask and mask.dtype == BOOL:
        # Releases of the runtime disagree about a query that sees no key.
        mask = with_first_key(g, mask, k.shape[2])
    # The runtime lets a single query see all keys, where the specification shows it the first.
    may_be_causal = q.shape[2] == k.shape[2] and (not mask or mask.dtype != BOOL)
    causal = g.pick(None, 1) if may_be_causal else None
    y = g.op(
        "Attention",
        scaled(g, q, 0.5) if g.chance(0.3) else q,
        k,
        v,
        mask,
        is_causal=causal,
        scale=g.pick(None, 0.25),
        softcap=None if mask or causal else g.pick(None, 2.0),
        gives=[*q.shape[:3], v.shape[3]],
    )
    if g.chance():
        return g.with_more(y, (k.dtype, k.shape), (v.dtype, v.shape))
    # The runtime and the specification hide a key from these scores by different numbers.
    shown = (q.dtype, [*q.shape[:3], k.shape[2]])
    return y if mask or causal else g.with_more(y, None, None, shown)


def runtime_attention(g: Builder) -> Value:
    x = g.take([F32], [3], sized=[-1])
    require(0 not in x.shape)
    batch, length, _ = x.shape
    heads, size = g.pick(1, 2), g.pick(2, 4)
    q, k, v = (linear(g, x, heads * size) for _ in range(3))
    q = scaled(g, q, 0.5) if g.chance(0.3) else q
    y = g.op("com.microsoft.MultiHeadAttention", q, k, v, num_heads=heads, scale=0.5)
    cache = (F32, [batch, heads, length, size])
    return g.with_more(y, cache, cache)


def runtime_product(g: Builder) -> Value:
    a = g.take([F32], (2, 3, 4), sized=[-1, -2])
    flips = [g.pick(0, 1), g.pick(0, 1)]
    rows, terms = a.shape[-2:][:: -1 if flips[0] else 1]
    width = g.dim()
    b = g.tensor(F32, [width, terms] if flips[1] else [terms, width])
    y = g.op(
        "com.microsoft.FusedMatMul",
        a,
        b,
        transA=flips[0],
        transB=flips[1],
        alpha=g.pick(None, 0.5),
        gives=[*a.shape[:-2], rows, width],
    )
    return scaled(g, y, 2) if g.chance(0.3) else y


MOTIFS = [
    activation,
    runtime_activation,
    norm,
    norm,
    group_norm,
    skip_norm,
    rotary,
    attention,
    runtime_attention,
    runtime_product,
]
