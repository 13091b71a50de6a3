#!/usr/bin/env python3
"""Export well-known architectures, with random weights, through both PyTorch ONNX exporters.

    export_models.py FOLDER [NAME ...]

NAME.ts.onnx comes from the TorchScript exporter and NAME.dynamo.onnx from torch.export, both
unoptimized and with dynamic sizes. Without names it writes the narrow models.
bert-base and resnet50-full have their real width, for timing inference and large files.
The name `untuned` stands for ten further architectures, on which graft was not tuned.

It needs an environment of its own, since this PyTorch conflicts with the tests' onnx:

    micromamba create -n export -c conda-forge python=3.11 onnx onnxscript=0.5.6 \\
        pytorch-cpu=2.10 torchvision=0.25 transformers=5.17 onnxruntime=1.24
"""

import logging
import re
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import onnx
import torch
import torchvision
import transformers as hf
from transformers.models.whisper.modeling_whisper import WhisperEncoder

NARROW = {"hidden_size": 32, "num_attention_heads": 4, "intermediate_size": 64}
TEXT = dict(NARROW, vocab_size=128, max_position_embeddings=64)


class FirstOutput(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, keywords: list[str], **options: object) -> None:
        super().__init__()
        self.model, self.keywords, self.options = model, keywords, options

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        result = self.model(**dict(zip(self.keywords, inputs, strict=True)), **self.options)
        return result if isinstance(result, torch.Tensor) else result[0]


@dataclass
class Export:
    module: FirstOutput
    inputs: dict[str, torch.Tensor]
    dynamic: dict[int, str]
    script_opset: int


def text(
    kind: type, config: hf.PretrainedConfig, attention: str, opset: int, **options: object
) -> Export:
    config._attn_implementation = attention
    mask = torch.ones(2, 7, dtype=torch.int64)
    mask[0, -2:] = 0
    inputs = {"input_ids": torch.randint(0, 100, (2, 7)), "attention_mask": mask}
    return Export(
        FirstOutput(kind(config), list(inputs), **options), inputs, {0: "batch", 1: "seq"}, opset
    )


def signal(model: torch.nn.Module, keyword: str, shape: list[int], opset: int) -> Export:
    return Export(
        FirstOutput(model, [keyword]), {"input": torch.randn(2, *shape)}, {0: "batch"}, opset
    )


def image(
    kind: type, config: hf.PretrainedConfig, size: int, opset: int, attention: str = "eager"
) -> Export:
    config._attn_implementation = attention
    return signal(kind(config), "pixel_values", [3, size, size], opset)


def whisper() -> Export:
    config = hf.WhisperConfig(
        d_model=32,
        encoder_layers=4,
        encoder_attention_heads=4,
        encoder_ffn_dim=64,
        num_mel_bins=16,
        max_source_positions=20,
    )
    config._attn_implementation = "eager"
    return signal(WhisperEncoder(config), "input_features", [16, 40], 14)


MODELS: dict[str, Callable[[], Export]] = {
    "bert": lambda: text(hf.BertModel, hf.BertConfig(num_hidden_layers=12, **TEXT), "eager", 14),
    "gpt2": lambda: text(
        hf.GPT2Model,
        hf.GPT2Config(n_embd=32, n_head=4, n_layer=12, vocab_size=128, n_positions=64),
        "eager",
        14,
        use_cache=False,
    ),
    "llama": lambda: text(
        hf.LlamaModel,
        hf.LlamaConfig(num_hidden_layers=32, num_key_value_heads=2, **TEXT),
        "sdpa",
        17,
        use_cache=False,
    ),
    "t5enc": lambda: text(
        hf.T5EncoderModel,
        hf.T5Config(d_model=32, d_kv=8, d_ff=64, num_layers=6, num_heads=4, vocab_size=128),
        "eager",
        14,
    ),
    "vit": lambda: image(
        hf.ViTModel,
        hf.ViTConfig(num_hidden_layers=12, image_size=32, patch_size=8, **NARROW),
        32,
        17,
        "sdpa",
    ),
    "whisper": whisper,
    "resnet50": lambda: image(
        hf.ResNetModel, hf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32, 64, 128]), 64, 14
    ),
    "mobilenetv3": lambda: signal(
        torchvision.models.mobilenet_v3_small(width_mult=0.35, num_classes=10), "x", [3, 64, 64], 14
    ),
    "swin": lambda: signal(
        torchvision.models.SwinTransformer([4, 4], 8, [2, 2, 2], [1, 2, 4], [4, 4], num_classes=10),
        "x",
        [3, 64, 64],
        17,
    ),
}
FULL_WIDTH: dict[str, Callable[[], Export]] = {
    "bert-base": lambda: text(hf.BertModel, hf.BertConfig(), "eager", 14),
    "resnet50-full": lambda: signal(torchvision.models.resnet50(), "x", [3, 224, 224], 14),
}

LAYERS = dict(TEXT, num_hidden_layers=8, pad_token_id=0)
DECODER = dict(LAYERS, num_key_value_heads=2, bos_token_id=1, eos_token_id=2)
PICTURES = dict(NARROW, num_hidden_layers=8, image_size=32, patch_size=8)


def convolutional(name: str, **settings: object) -> Export:
    return signal(
        torchvision.models.get_model(name, num_classes=10, **settings), "x", [3, 64, 64], 14
    )


# No rule and no change for speed may be made with a look at these, so that they stay a fair test.
UNTUNED: dict[str, Callable[[], Export]] = {
    "albert": lambda: text(
        hf.AlbertModel, hf.AlbertConfig(embedding_size=16, **LAYERS), "eager", 14
    ),
    "electra": lambda: text(
        hf.ElectraModel, hf.ElectraConfig(embedding_size=16, **LAYERS), "sdpa", 17
    ),
    "olmo": lambda: text(hf.OlmoModel, hf.OlmoConfig(**DECODER), "eager", 17, use_cache=False),
    "starcoder2": lambda: text(
        hf.Starcoder2Model, hf.Starcoder2Config(**DECODER), "sdpa", 17, use_cache=False
    ),
    "deit": lambda: image(hf.DeiTModel, hf.DeiTConfig(**PICTURES), 32, 14),
    "dinov2": lambda: image(hf.Dinov2Model, hf.Dinov2Config(**PICTURES), 32, 17, "sdpa"),
    "efficientnet": lambda: convolutional("efficientnet_b0"),
    "mnasnet": lambda: convolutional("mnasnet0_5"),
    "regnet": lambda: convolutional("regnet_y_400mf"),
    "shufflenet": lambda: convolutional("shufflenet_v2_x0_5"),
}


@torch.no_grad()
def randomize(export: Export) -> None:
    """Give every weight a value that reaches the output, so that a wrong rewrite shows."""
    for weight in export.module.parameters():
        noise = torch.randn(weight.shape)
        weight.copy_(weight + 0.1 * noise if weight.ndim <= 1 else noise / weight[0].numel() ** 0.5)
    export.module.eval()
    norms = [m for m in export.module.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.weight.mul_(0.5)
        norm.train().momentum = 1.0
    if norms:
        export.module(*(torch.randn(32, *example.shape[1:]) for example in export.inputs.values()))
    export.module.eval()


def shorten_paths(graph: onnx.GraphProto) -> None:
    """Stack traces in the metadata name the exporting machine's folders."""
    for node in graph.node:
        for entry in node.metadata_props:
            entry.value = re.sub(r'File "[^"]*/(site-packages/|(?=[^/"]*"))', 'File "', entry.value)
        for attribute in node.attribute:
            shorten_paths(attribute.g)


def write(folder: str, name: str, make: Callable[[], Export]) -> None:
    torch.manual_seed(0)
    export = make()
    randomize(export)
    names, examples = list(export.inputs), tuple(export.inputs.values())
    common = {"input_names": names, "output_names": ["out"]}
    torch.onnx.export(
        export.module,
        examples,
        f"{folder}/{name}.ts.onnx",
        dynamo=False,
        opset_version=export.script_opset,
        do_constant_folding=False,
        dynamic_axes=dict.fromkeys(names, export.dynamic),
        **common,
    )
    program = torch.onnx.export(
        export.module,
        examples,
        dynamo=True,
        opset_version=18,
        optimize=False,
        dynamic_shapes=(tuple(export.dynamic for _ in names),),
        verbose=False,
        **common,
    )
    model = program.model_proto
    shorten_paths(model.graph)
    onnx.save(model, f"{folder}/{name}.dynamo.onnx")


def main(
    models: dict[str, Callable[[], Export]], on_request: dict[str, Callable[[], Export]]
) -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for name in list(UNTUNED) if sys.argv[2:] == ["untuned"] else sys.argv[2:] or list(models):
        write(sys.argv[1], name, (models | on_request)[name])
        print(name, flush=True)


if __name__ == "__main__":
    main(MODELS, FULL_WIDTH | UNTUNED)
