"""The ONNX files that `inference.py` times, and inputs for them."""

from __future__ import annotations

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from huggingface_hub import hf_hub_download
from torch import nn

Feeds = dict[str, np.ndarray]


def minilm(tokens: int) -> tuple[Path, Feeds]:
    ids = np.random.default_rng(0).integers(1000, 30000, (1, tokens), np.int64)
    feeds = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")), feeds


def _normalized_convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    norm = nn.BatchNorm2d(outputs)
    nn.init.kaiming_normal_(convolution.weight)
    nn.init.normal_(norm.bias, std=0.1)  # an exporter leaves out a bias of zeros
    return nn.Sequential(convolution, norm)


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = _normalized_convolution(inputs, outputs, 3, stride)
        self.second = _normalized_convolution(outputs, outputs, 3, 1)
        self.skip = _normalized_convolution(inputs, outputs, 1, 2) if stride > 1 else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.second(self.first(x).relu()) + self.skip(x)).relu()


def resnet18(folder: Path) -> tuple[Path, Feeds]:
    """With random weights, which take as long as trained ones."""
    torch.manual_seed(0)
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = [_normalized_convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)]
    model = nn.Sequential(*stem, *map(_Residual, widths, widths[1:]), *head)
    return _exported(model, {"image": torch.randn(1, 3, 224, 224)}, folder / "resnet18.onnx")


class _Listener(nn.Module):
    """One sample rate of a voice detector with silero_vad's layers and sizes."""

    def __init__(self, frame: int) -> None:
        super().__init__()
        self.frame, self.bins = frame, frame // 2 + 1
        self.spectrum = nn.Conv1d(1, 2 * self.bins, frame, frame // 2, bias=False)
        sizes = [(self.bins, 128, 1), (128, 64, 2), (64, 64, 2), (64, 128, 1)]
        layers = [(nn.Conv1d(a, b, 3, stride, 1), nn.ReLU()) for a, b, stride in sizes]
        self.encoder = nn.Sequential(*[layer for pair in layers for layer in pair])
        self.memory, self.decoder = nn.LSTM(128, 128), nn.Conv1d(128, 1, 1)

    def forward(self, sound: torch.Tensor, state: torch.Tensor) -> tuple[torch.Tensor, ...]:
        waves = self.spectrum(nn.functional.pad(sound[:, None], (0, self.frame // 4), "reflect"))
        sizes = (waves[:, : self.bins] ** 2 + waves[:, self.bins :] ** 2).sqrt()
        _, (h, c) = self.memory(self.encoder(sizes).permute(2, 0, 1), (state[:1], state[1:]))
        return self.decoder(h.permute(1, 2, 0).relu()).sigmoid().mean(2), torch.cat([h, c])


def voice_detector(folder: Path) -> tuple[Path, Feeds]:
    """A step takes 36 ms of sound and a state. As in silero_vad, an `If` chooses by sample rate."""
    torch.manual_seed(0)
    make, branches = onnx.helper, {}
    for branch, frame in (("else_branch", 128), ("then_branch", 256)):
        example = {"input": torch.randn(1, frame * 9 // 4), "state": torch.randn(2, 1, 128)}
        path, feeds = _exported(_Listener(frame), example, folder / "voice_detector.onnx")
        model = onnx.load(path)
        branches[branch] = onnx.compose.add_prefix_graph(model.graph, branch, rename_inputs=False)
        del branches[branch].input[:]
    nodes = [
        make.make_node("Constant", [], ["high_rate"], value_int=16000),
        make.make_node("Equal", ["sr", "high_rate"], ["is_high"]),
        make.make_node("If", ["is_high"], ["speech", "next_state"], **branches),
    ]
    real, whole, info = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, make.make_tensor_value_info
    inputs = [info("input", real, [1, None]), info("state", real, [2, 1, 128])]
    outputs = [info("speech", real, [1, 1]), info("next_state", real, [2, 1, 128])]
    model.graph.CopyFrom(make.make_graph(nodes, "step", [*inputs, info("sr", whole, [])], outputs))
    onnx.save(model, path)
    return path, feeds | {"sr": np.array(16000, np.int64)}


def _exported(model: nn.Module, example: dict[str, torch.Tensor], path: Path) -> tuple[Path, Feeds]:
    with warnings.catch_warnings(action="ignore"):  # most files in use come from this exporter
        inputs, names = tuple(example.values()), list(example)
        torch.onnx.export(model.eval(), inputs, path, input_names=names, dynamo=False)
    return path, {name: x.numpy() for name, x in example.items()}
