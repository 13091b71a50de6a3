"""Well-known architectures, narrow and with random weights, through the standard pack."""

import pytest
import torch
import transformers as hf
from transformers.models.whisper.modeling_whisper import WhisperEncoder

import graft.fx
from fx_support import assert_same, calls, export, observe, reloaded

NARROW = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 32}
NARROW |= {"num_hidden_layers": 1, "attn_implementation": "eager"}
TEXT = NARROW | {"vocab_size": 64, "use_cache": False}
ATTENTION = "scaled_dot_product_attention"
T5 = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2, "vocab_size": 64}
WHISPER = {"d_model": 16, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32}
WHISPER |= {"num_mel_bins": 8, "max_source_positions": 10, "attn_implementation": "eager"}
SWIN = {"embed_dim": 8, "depths": [2], "num_heads": [2], "window_size": 4, "image_size": 32}
RESNET = {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1]}
IMAGE = (3, 32, 32)

# The model, the shape of one sample unless it is text, and the operators that the pack must build.
MODELS = {
    "bert": (
        lambda: hf.BertModel(hf.BertConfig(hidden_act="gelu_python", **TEXT)),
        None,
        {ATTENTION, "gelu"},
    ),
    "gpt2": (lambda: hf.GPT2Model(hf.GPT2Config(**TEXT)), None, {ATTENTION, "gelu"}),
    "llama": (
        lambda: hf.LlamaModel(hf.LlamaConfig(num_key_value_heads=1, **TEXT)),
        None,
        {ATTENTION, "rms_norm"},
    ),
    "t5": (
        lambda: hf.T5EncoderModel(hf.T5Config(attn_implementation="eager", **T5)),
        None,
        {ATTENTION, "rms_norm"},
    ),
    "vit": (
        lambda: hf.ViTModel(hf.ViTConfig(image_size=32, patch_size=8, **NARROW)),
        IMAGE,
        {ATTENTION},
    ),
    "whisper": (lambda: WhisperEncoder(hf.WhisperConfig(**WHISPER)), (8, 20), {ATTENTION}),
    "swin": (
        lambda: hf.SwinModel(hf.SwinConfig(attn_implementation="eager", **SWIN)),
        IMAGE,
        {ATTENTION},
    ),
    "resnet": (lambda: hf.ResNetModel(hf.ResNetConfig(**RESNET)), IMAGE, set()),
    "mobilenet": (
        lambda: hf.MobileNetV2Model(
            hf.MobileNetV2Config(depth_multiplier=0.1, finegrained_output=False)
        ),
        IMAGE,
        set(),
    ),
}


class FirstOutput(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x, mask=None):
        return (self.model(x) if mask is None else self.model(x, attention_mask=mask))[0]


def sample(shape, batch, length):
    if shape:
        return (torch.randn(batch, *shape),)
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, -2:] = 0
    return torch.randint(64, (batch, length)), mask


@torch.no_grad()
def randomize(model, shape):
    """Gives every weight a value that reaches the output, so that a wrong rewrite shows."""
    for weight in model.parameters():
        noise = torch.randn(weight.shape)
        weight.copy_(weight + 0.1 * noise if weight.ndim <= 1 else noise / weight[0].numel() ** 0.5)
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0
    model.train()(*sample(shape, 32, 7))
    return model.eval()


@pytest.mark.parametrize("name", MODELS)
def test_the_outputs_stay(name):
    make, shape, built = MODELS[name]
    model = randomize(FirstOutput(make()), shape)
    inputs, other = sample(shape, 2, 7), sample(shape, 3, 5)
    sizes = dict.fromkeys([0] if shape else [0, 1], torch.export.Dim.DYNAMIC)
    program = export(model, *inputs, dynamic=[sizes] * len(inputs))
    assert not built & set(calls(program))

    assert not graft.fx.run(program, frozen=True).warnings
    program.graph.lint()
    assert built <= set(calls(program)) and "batch_norm" not in calls(program)
    for module in (program.module(), reloaded(program).module()):
        for feed in (inputs, other):
            assert_same(observe(model, feed), module, feed, rtol=1e-3, atol=1e-3)
    assert graft.fx.run(program, frozen=True).rewrites == 0
