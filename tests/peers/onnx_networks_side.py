"""Export small networks for sequences to ONNX, with PyTorch's results and gradients."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import nn

SMALL = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 1}
SMALL |= {"intermediate_size": 48, "vocab_size": 50, "initializer_range": 0.2}


class Network(nn.Module):
    """A module, how to call it for a tuple of tensors, and how to make inputs of a size."""

    def __init__(self, inner, call, inputs):
        super().__init__()
        self.inner, self.call, self.inputs = inner, call, inputs

    def forward(self, *inputs):
        return self.call(self.inner, *inputs)


class Counter(nn.Module):
    """A loop with a branch in it, which only a script can export."""

    def __init__(self):
        super().__init__()
        self.dense, self.inputs = nn.Linear(8, 8), series

    def forward(self, x):
        state, states = torch.zeros_like(x[:, 0]), []
        for time in range(x.size(1)):
            state = torch.tanh(self.dense(state) + x[:, time])
            if bool(state.sum() > 0):
                state = state / 2
            states.append(state)
        return (torch.stack(states, 1),)


def series(batch, steps):
    return (torch.randn(batch, steps, 8),)


def text(batch, steps, past=0):
    mask = torch.ones(batch, past + steps, dtype=torch.int64)
    mask[-1, -2:] = 0
    return torch.randint(1, 50, (batch, steps)), mask


def with_cache(model, shared_heads):
    def call(model, tokens, mask, keys, values):
        cache = transformers.DynamicCache()
        cache.update(keys, values, 0)
        logits = model(tokens, attention_mask=mask, past_key_values=cache).logits
        return logits, cache.layers[0].keys, cache.layers[0].values

    def inputs(batch, steps):
        return *text(batch, steps, steps + 1), *torch.randn(2, batch, shared_heads, steps + 1, 8)

    return Network(model, call, inputs)


def bert():
    model = transformers.BertModel(transformers.BertConfig(**SMALL), add_pooling_layer=False)
    return Network(model, lambda model, *inputs: model(*inputs)[:1], text)


def gpt2():
    return with_cache(transformers.GPT2LMHeadModel(transformers.GPT2Config(**SMALL)), 4)


def llama():
    config = transformers.LlamaConfig(num_key_value_heads=2, **SMALL)
    return with_cache(transformers.LlamaForCausalLM(config), 2)


def recurrent(kind):
    model = kind(8, 6, 2, batch_first=True, bidirectional=True)
    return Network(model, lambda model, x: model(x)[:1], series)


def cnn():
    layers = [nn.Conv1d(8, 6, 3), nn.LeakyReLU(), nn.Conv1d(6, 6, 3, groups=3), nn.SiLU()]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(6, 5))
    return Network(model, lambda model, x: (model(x.transpose(1, 2)).softmax(1),), series)


NETWORKS = {
    "bert": bert,
    "gpt2": gpt2,
    "llama": llama,
    "lstm": lambda: recurrent(nn.LSTM),
    "gru": lambda: recurrent(nn.GRU),
    "loop": Counter,
    "cnn": cnn,
}


def export(folder, network, dynamo, opset):
    torch.manual_seed(0)
    model = NETWORKS[network]().eval()
    with torch.no_grad():  # the exporter merges weights that are equal, as new ones often are
        for weight in model.parameters():
            weight += torch.randn_like(weight) * 0.05
    example = model.inputs(2, 5)
    axes = {f"x{i}": [0, 2 if x.ndim == 4 else 1] for i, x in enumerate(example)}
    if dynamo:
        shapes = tuple(dict.fromkeys(each, torch.export.Dim.AUTO) for each in axes.values())
        options = {"dynamic_shapes": [shapes]}
    else:  # without folding, the weights keep their names and values
        options = {"dynamic_axes": axes, "do_constant_folding": network in ("lstm", "cnn", "gpt2")}
    folder.mkdir()
    source = torch.jit.script(model) if network == "loop" else model
    torch.onnx.export(
        source, example, folder / "model.onnx", input_names=[*axes], dynamo=dynamo,
        opset_version=opset, **options,
    )  # fmt: skip
    for number, inputs in enumerate([example, model.inputs(3, 7)]):
        outputs = model(*inputs)
        np.savez(folder / f"inputs{number}.npz", **dict(zip(axes, inputs)))
        np.savez(folder / f"outputs{number}.npz", *(y.detach() for y in outputs))
    outputs[0].sin().mean().backward()
    np.savez(folder / "gradients.npz", **{key: w.grad for key, w in model.named_parameters()})


if __name__ == "__main__":
    root = Path(sys.argv[1])
    for label, case in json.loads((root / "cases.json").read_text()).items():
        export(root / label, *case)
    (root / "results.json").write_text("{}")
