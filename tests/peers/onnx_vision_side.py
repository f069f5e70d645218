"""Export small vision networks from PyTorch to ONNX, with inputs, and with PyTorch's gradients."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F


def unit(inputs, outputs, size=3, stride=1, groups=1, activation=nn.ReLU):
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation())


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Gate(nn.Sequential):
    def forward(self, x):
        return x * super().forward(x)


class PerPixel(nn.Sequential):
    def forward(self, x):
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def classifier(*layers):
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5))


def resnet():
    block = Residual(unit(8, 8, groups=2), unit(8, 8, activation=nn.Identity))
    shrink = nn.AvgPool2d(3, 2, 1, ceil_mode=True)
    return classifier(unit(3, 8, 7, 2), nn.MaxPool2d(3, 2, 1), block, nn.ReLU(), shrink)


def mobilenet():
    """With EfficientNet's squeeze and excitation."""
    excite = Gate(nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 16, 1), nn.Hardsigmoid())
    expand, each = unit(8, 16, 1, activation=nn.ReLU6), unit(16, 16, 5, 1, 16, nn.SiLU)
    block = Residual(expand, each, excite, unit(16, 8, 1, activation=nn.Identity))
    return classifier(unit(3, 8, 3, 2, activation=nn.Hardswish), block)


def convnext():
    mix = PerPixel(nn.LayerNorm(8), nn.Linear(8, 32), nn.GELU(), nn.Linear(32, 8))
    return classifier(nn.Conv2d(3, 8, 4, 4), Residual(nn.Conv2d(8, 8, 7, padding=3, groups=8), mix))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.top, self.middle, self.bottom = unit(3, 4), unit(4, 8), unit(8, 8, stride=2)
        self.up, self.head = nn.ConvTranspose2d(16, 4, 3, 2, 1, 1), nn.Conv2d(8, 2, 1)

    def forward(self, x):
        top = self.top(x)
        middle = self.middle(F.max_pool2d(top, 2))
        bottom = F.interpolate(self.bottom(middle), middle.shape[2:], mode="nearest")
        up = self.up(torch.cat([middle, bottom], 1))
        up = F.interpolate(up, x.shape[2:], mode="bilinear", align_corners=True)
        return F.interpolate(self.head(torch.cat([top, up], 1)), scale_factor=2, mode="bicubic")


def audio():
    dilated = nn.Conv1d(4, 4, 3, padding=2, dilation=2)
    return nn.Sequential(
        nn.Conv1d(3, 4, 5, 2), nn.BatchNorm1d(4), nn.PReLU(4), Residual(dilated), nn.MaxPool1d(2),
        nn.Upsample(scale_factor=2, mode="linear"), nn.ConvTranspose1d(4, 2, 4, 2, 1),
    )  # fmt: skip


def volume():
    return nn.Sequential(
        nn.Conv3d(3, 4, 3, padding=1), nn.InstanceNorm3d(4, affine=True), nn.LeakyReLU(),
        nn.MaxPool3d((1, 2, 2)), nn.ConvTranspose3d(4, 2, 2, 2), nn.AvgPool3d(2),
        nn.Upsample(scale_factor=2, mode="trilinear"),
    )  # fmt: skip


class Suppress(torch.autograd.Function):
    """PyTorch has no suppression of its own, so detectors write the node like this."""

    @staticmethod
    def forward(context, *inputs):
        return torch.zeros(3, 3, dtype=torch.int64)

    @staticmethod
    def symbolic(graph, *inputs):
        return graph.op("NonMaxSuppression", *inputs, center_point_box_i=1)


class Detector(nn.Module):
    """As in YOLO, each cell of a grid proposes a box, and a score for each class."""

    def __init__(self):
        super().__init__()
        self.fine, self.coarse = unit(3, 8, 3, 4, activation=nn.SiLU), unit(8, 8, 1)
        self.head = nn.Conv2d(16, 4 + 3, 1)

    def forward(self, x):
        fine = self.fine(x)
        coarse = F.interpolate(self.coarse(F.max_pool2d(fine, 5, 2, 2)), fine.shape[2:])
        cells = self.head(torch.cat([fine, coarse], 1)).sigmoid().permute(0, 2, 3, 1)
        rows, columns = torch.meshgrid(*map(torch.arange, fine.shape[2:]), indexing="ij")
        centres = (cells[..., :2] + torch.stack([columns, rows], -1)) * 4
        boxes = torch.cat([centres, cells[..., 2:4] ** 2 * 64], -1).flatten(1, 2)
        scores = cells[..., 4:].flatten(1, 2).transpose(1, 2)
        settings = torch.tensor([10]), torch.tensor([0.4]), torch.tensor([0.5])
        image, label, box = Suppress.apply(boxes, scores, *settings).unbind(1)
        return boxes[image, box], scores[image, label, box], label


NETWORKS = {
    "resnet": resnet, "mobilenet": mobilenet, "convnext": convnext, "unet": UNet, "audio": audio,
    "volume": volume, "detector": Detector,
}  # fmt: skip
SHAPES = {"audio": [(2, 3, 40), (1, 3, 57)], "volume": [(2, 3, 4, 6, 8), (1, 3, 3, 9, 6)]}


def export(folder, network, dynamo, opset):
    torch.manual_seed(0)
    model = NETWORKS[network]()
    inputs = [torch.randn(x) for x in SHAPES.get(network, [(2, 3, 32, 40), (1, 3, 45, 29)])]
    with torch.no_grad():  # the exporter merges weights that are equal, as new ones often are
        for weight in model.parameters():
            weight += torch.randn_like(weight) * 0.05
    model(inputs[0] * 2 + 1)  # so that batch norm has statistics
    model.eval()
    axes = [0, *range(2, inputs[0].ndim)]
    if dynamo:
        options = {"dynamic_shapes": [dict.fromkeys(axes, torch.export.Dim.DYNAMIC)]}
    else:  # without folding, the weights keep their names and values
        options = {"dynamic_axes": {"x": {i: f"n{i}" for i in axes}}, "do_constant_folding": False}
    folder.mkdir(exist_ok=True)
    torch.onnx.export(
        model, (inputs[0],), folder / "model.onnx", input_names=["x"], dynamo=dynamo,
        opset_version=opset, **options,
    )  # fmt: skip
    np.savez(folder / "inputs.npz", *inputs)
    if not dynamo and network != "detector":
        model(inputs[1]).square().mean().backward()
        np.savez(folder / "gradients.npz", **{key: w.grad for key, w in model.named_parameters()})


if __name__ == "__main__":
    root = Path(sys.argv[1])
    for label, case in json.loads((root / "cases.json").read_text()).items():
        export(root / label, *case)
    (root / "results.json").write_text("{}")
