"""A table of a model's layers."""

from __future__ import annotations

from minitf.layers.base.symbolic import Connection, as_list
from minitf.layers.models.network import Network
from minitf.support.text import printable


def summary_lines(model: Network) -> list[str]:
    """Each layer's output shape and size, and what it reads if the model is no simple chain."""
    if not model.built:
        raise ValueError(
            f"summary: {model.name!r} has no weights yet. Give its first layer an input_shape, "
            "or call it on some data."
        )
    calls: dict[object, list[Connection]] = {}
    for connection in model._all_connections():
        calls.setdefault(connection.layer, []).append(connection)
    chain = [model.inputs, *(as_list(call.output) for call in model._calls)]
    is_chain = all(call.sources == before for before, call in zip(chain, model._calls))
    rows = [["Layer", "Type", "Output shape", "Params", "" if is_chain else "Reads"]]
    for layer in model.layers:
        own = calls.get(layer, [])
        shapes = dict.fromkeys(str(y.shape) for call in own for y in as_list(call.output))
        sources = "; ".join(", ".join(x.name for x in call.sources) for call in own)
        kind = type(layer).__name__ + ("" if layer.trainable else " (frozen)")
        row = [layer.name, kind, " ".join(shapes) or "?", f"{layer.count_params():,}"]
        rows.append([*map(printable, row), "" if is_chain else printable(sources)])
    heading, *body = _aligned(rows, sides="<<<><")
    rule = "-" * max(map(len, [heading, *body]))
    total, trainable = model.count_params(), sum(v.size for v in model.trainable_variables)
    return [
        f"Model: {printable(model.name)}",
        *[heading, rule, *body, rule],
        f"Total params: {total:,}",
        f"Trainable params: {trainable:,}",
        f"Non-trainable params: {total - trainable:,}",
    ]


def _aligned(rows: list[list[str]], sides: str) -> list[str]:
    """A line for each row. Each column keeps to the left, "<", or to the right, ">"."""
    formats = [f"{side}{max(map(len, column))}" for side, column in zip(sides, zip(*rows))]
    return ["  ".join(map(format, row, formats)).rstrip() for row in rows]
