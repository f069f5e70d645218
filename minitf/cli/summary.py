"""Show a model's inputs, outputs, layers and labels."""

from __future__ import annotations

import argparse

import minitf as tf
from minitf.cli.models import add_model, load_model
from minitf.cli.signature import specs_of
from minitf.io.metadata import labels_of
from minitf.support.text import encodable, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)


def run(options: argparse.Namespace) -> None:
    model = load_model(options)
    model.summary()
    lines = []
    if not isinstance(model, tf.GraphModel):  # whose own summary lists these
        for kind, declared in (("Input", model.inputs), ("Output", model.outputs)):
            lines += [f"{kind} {x.name!r}: {x.dtype} {x.shape}" for x in specs_of(declared)]
    if labels := labels_of(model):
        lines.append("Labels: " + ", ".join(labels))
    for line in lines:
        print(encodable(printable(line)))
