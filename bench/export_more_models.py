#!/usr/bin/env python3
"""Export further narrow architectures, to see whether the fusions reach beyond the usual ones.

    export_more_models.py FOLDER [NAME ...]

They include decoders with a key/value cache, cross attention, f16 and quantized (QDQ) models.
Needs what export_models.py needs.
"""

import logging
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import onnx
import torch
import transformers as hf
from onnxruntime import quantization

from export_models import NARROW, TEXT, shorten_paths

SMALL = dict(TEXT, num_hidden_layers=2, pad_token_id=0, bos_token_id=1, eos_token_id=2)
GROUPED = dict(SMALL, hidden_size=64, num_key_value_heads=2, head_dim=16)
TOKENS = {0: "batch", 1: "seq"}


@dataclass
class Export:
    model: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    dynamic: dict[str, dict[int, str]]
    call: Callable[..., Any]
    outputs: list[str] = field(default_factory=lambda: ["out"])
    opset: int = 17
    half: bool = False
    quantized: bool = False


class Wrapper(torch.nn.Module):
    def __init__(self, export: Export) -> None:
        super().__init__()
        self.model, self.call = export.model, export.call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.model, *inputs)


def build(name: str, attention: str, **settings: Any) -> torch.nn.Module:
    config = hf.AutoConfig.for_model(name, **settings)
    model: torch.nn.Module = hf.AutoModel.from_config(config, attn_implementation=attention)
    return model


def tokens() -> dict[str, torch.Tensor]:
    mask = torch.ones(2, 7, dtype=torch.int64)
    mask[0, -2:] = 0
    return {"input_ids": torch.randint(3, 100, (2, 7)), "attention_mask": mask}


def text(model: torch.nn.Module, **options: Any) -> Export:
    model.config.use_cache = False
    inputs = tokens()

    def call(model: torch.nn.Module, ids: torch.Tensor, mask: torch.Tensor) -> Any:
        return model(input_ids=ids, attention_mask=mask)[0]

    return Export(model, inputs, dict.fromkeys(inputs, TOKENS), call, **options)


def translator(model: torch.nn.Module, **options: Any) -> Export:
    inputs = tokens() | {"decoder_input_ids": torch.randint(3, 100, (2, 5))}
    dynamic = dict.fromkeys(inputs, TOKENS) | {"decoder_input_ids": {0: "batch", 1: "target"}}

    def call(model: torch.nn.Module, *given: torch.Tensor) -> Any:
        return model(**dict(zip(inputs, given, strict=True)), use_cache=False)[0]

    return Export(model, inputs, dynamic, call, **options)


def cached(model: torch.nn.Module, heads: int, width: int, **options: Any) -> Export:
    """A decoder step. The mask comes in two parts, so that any sizes make a valid input."""
    names = [f"{part}_{layer}" for layer in range(2) for part in ("key", "value")]
    inputs = tokens() | {"past_mask": torch.ones(2, 3, dtype=torch.int64)}
    dynamic = dict.fromkeys(inputs, TOKENS) | {"past_mask": {0: "batch", 1: "past"}}
    for name in names:
        inputs[f"past_{name}"] = torch.randn(2, heads, 3, width)
        dynamic[f"past_{name}"] = {0: "batch", 2: "past"}

    def call(model: torch.nn.Module, *given: torch.Tensor) -> Any:
        ids, mask, past_mask, *past = given
        cache = hf.DynamicCache()
        for layer in range(2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        whole_mask = torch.cat([past_mask, mask], 1)
        result = model(ids, attention_mask=whole_mask, past_key_values=cache, use_cache=True)
        return result[0], *(part for layer in cache.layers for part in (layer.keys, layer.values))

    outputs = ["out", *(f"present_{name}" for name in names)]
    return Export(model, inputs, dynamic, call, outputs, **options)


def signal(model: torch.nn.Module, *shape: int, **options: Any) -> Export:
    def call(model: torch.nn.Module, x: torch.Tensor) -> Any:
        result = model(x)
        return result if isinstance(result, torch.Tensor) else result[0]

    inputs = {"input": torch.randn(2, *shape)}
    return Export(model, inputs, {"input": {0: "batch"}}, call, **options)


class UNetBlock(torch.nn.Module):
    """Group norms, SiLU, and PyTorch's own attention layer over the pixels."""

    def __init__(self) -> None:
        super().__init__()
        nn = torch.nn
        self.convolve = nn.Sequential(
            *(nn.GroupNorm(4, 16), nn.SiLU(), nn.Conv2d(16, 16, 3, padding=1)),
            *(nn.GroupNorm(4, 16), nn.Mish(), nn.Conv2d(16, 16, 3, padding=1)),
        )
        self.norm = nn.GroupNorm(2, 16)
        self.attend = nn.MultiheadAttention(16, 2, batch_first=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + self.convolve(x)
        pixels = self.norm(x).flatten(2).transpose(1, 2)
        return x + self.attend(pixels, pixels, pixels)[0].transpose(1, 2).reshape(x.shape)


def torch_encoder() -> torch.nn.Module:
    layer = torch.nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", batch_first=True)
    return torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)


class HandWritten(torch.nn.Module):
    """Attention as people write it themselves, in four ways."""

    def __init__(self) -> None:
        super().__init__()
        self.norms = torch.nn.ModuleList(torch.nn.LayerNorm(32, bias=False) for _ in range(4))
        self.packs = torch.nn.ModuleList(torch.nn.Linear(32, 96) for _ in range(4))
        self.register_buffer("seen", torch.ones(64, 64).tril().view(1, 1, 64, 64))

    def attend(self, way: int, packed: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        batch, length, _ = packed.shape
        q, k, v = packed.view(batch, length, 3, 4, 8).permute(2, 0, 3, 1, 4).unbind(0)
        if way == 0:
            return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        if way == 1:
            scores = torch.einsum("bhid,bhjd->bhij", q, k) * 0.25
            scores = scores - scores.amax(-1, keepdim=True)
            return torch.einsum("bhij,bhjd->bhid", scores.softmax(-1), v)
        scores = q @ k.transpose(-2, -1) / 8**0.5
        if way == 2:
            seen = self.get_buffer("seen")[:, :, :length, :length]
            return scores.masked_fill(seen == 0, -torch.inf).softmax(-1) @ v
        return scores.masked_fill(mask[:, None, None] == 0, -1e9).softmax(-1) @ v

    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        for way, (norm, pack) in enumerate(zip(self.norms, self.packs, strict=True)):
            x = x + self.attend(way, pack(norm(x)), mask).transpose(1, 2).flatten(2)
        return x


def hand_written() -> Export:
    inputs = {"x": torch.randn(2, 7, 32), "attention_mask": tokens()["attention_mask"]}
    return Export(HandWritten(), inputs, dict.fromkeys(inputs, TOKENS), HandWritten.__call__)


def with_fixed_sizes(export: Export) -> Export:
    export.dynamic = {name: {} for name in export.inputs}
    return export


def bart() -> torch.nn.Module:
    sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 64}
    both = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()}
    return build("bart", "eager", d_model=32, vocab_size=128, max_position_embeddings=64, **both)


def t5() -> torch.nn.Module:
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
    return build("t5", "eager", vocab_size=128, feed_forward_proj="gated-gelu", **sizes)


def vision(name: str, attention: str, **options: Any) -> Export:
    model = build(name, attention, num_hidden_layers=2, image_size=32, patch_size=8, **NARROW)
    return signal(model, 3, 32, 32, **options)


MODELS: dict[str, Callable[[], Export]] = {
    "distilbert": lambda: text(build("distilbert", "sdpa", hidden_dim=64, **SMALL), opset=14),
    "phi": lambda: text(build("phi", "eager", partial_rotary_factor=0.5, **SMALL), opset=14),
    "gemma2": lambda: text(build("gemma2", "eager", attn_logit_softcapping=2.0, **GROUPED)),
    "bart": lambda: translator(bart()),
    "llama-cache": lambda: cached(build("llama", "sdpa", **GROUPED), 2, 16),
    "convnext": lambda: signal(
        build("convnext", "eager", num_stages=2, hidden_sizes=[8, 16], depths=[1, 1]),
        *(3, 32, 32),
        opset=14,
    ),
    "unet": lambda: signal(UNetBlock(), 16, 4, 4),
    "llama-f16": lambda: text(build("llama", "eager", **GROUPED), half=True),
    "bert-qdq": lambda: text(build("bert", "eager", **SMALL), quantized=True),
    "neox": lambda: text(build("gpt_neox", "sdpa", **dict(SMALL, hidden_size=64))),
    "gptj": lambda: text(build("gptj", "eager", rotary_dim=4, **SMALL), opset=14),
    "t5": lambda: translator(t5(), opset=14),
    "qwen3-cache": lambda: cached(build("qwen3", "eager", **GROUPED), 2, 16),
    "gpt2-cache": lambda: cached(build("gpt2", "sdpa", **SMALL), 4, 8),
    "clip": lambda: vision("clip_vision_model", "eager", opset=14),
    "bloom": lambda: text(build("bloom", "eager", **SMALL)),
    "falcon": lambda: text(build("falcon", "eager", **SMALL)),
    "torch-encoder": lambda: signal(torch_encoder(), 3, 32),
    "roberta-f16": lambda: text(build("roberta", "sdpa", **SMALL), half=True, opset=14),
    "vit-qdq": lambda: vision("vit", "eager", quantized=True),
    "hand-written": hand_written,
    "hand-written-fixed": lambda: with_fixed_sizes(hand_written()),
    "mistral-fixed": lambda: with_fixed_sizes(text(build("mistral", "sdpa", **GROUPED))),
    "opt": lambda: text(build("opt", "eager", ffn_dim=64, word_embed_proj_dim=32, **SMALL)),
    "mpt": lambda: text(build("mpt", "eager", **SMALL), opset=14),
    "phi3": lambda: text(build("phi3", "sdpa", **GROUPED)),
    "gpt-neo-f16": lambda: text(
        build("gpt_neo", "eager", attention_types=[[["global", "local"], 1]], **SMALL), half=True
    ),
}


class Examples(quantization.CalibrationDataReader):
    def __init__(self, inputs: dict[str, torch.Tensor]) -> None:
        self.feeds = iter([{name: tensor.numpy() for name, tensor in inputs.items()}])

    def get_next(self) -> Any:
        return next(self.feeds, None)


def export_by_script(export: Export, path: str) -> None:
    torch.onnx.export(
        Wrapper(export).eval(),
        tuple(export.inputs.values()),
        path,
        dynamo=False,
        opset_version=export.opset,
        do_constant_folding=export.quantized,  # the quantizer needs weights as initializers
        dynamic_axes=export.dynamic,
        input_names=list(export.inputs),
        output_names=export.outputs,
    )


def export_by_dynamo(export: Export, path: str) -> None:
    model = torch.onnx.export(
        Wrapper(export).eval(),
        tuple(export.inputs.values()),
        dynamo=True,
        opset_version=18,
        optimize=export.quantized,
        dynamic_shapes=(tuple(export.dynamic.values()),),
        verbose=False,
        input_names=list(export.inputs),
        output_names=export.outputs,
    ).model_proto
    shorten_paths(model.graph)
    onnx.save(model, path)


def write(folder: str, name: str) -> None:
    torch.manual_seed(0)
    export = MODELS[name]()
    for weight in export.model.parameters():
        noise = torch.randn(weight.shape)
        weight.data = weight + 0.1 * noise if weight.ndim <= 1 else noise / weight[0].numel() ** 0.5
    if export.half:
        export.model.half()
    for exporter, run in (("ts", export_by_script), ("dynamo", export_by_dynamo)):
        path = f"{folder}/{name}.{exporter}.onnx"
        run(export, path)
        if export.quantized:
            examples = Examples(export.inputs)
            quantization.quantize_static(path, path, examples, op_types_to_quantize=["MatMul"])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for model_name in sys.argv[2:] or MODELS:
        write(sys.argv[1], model_name)
        print(model_name, flush=True)
