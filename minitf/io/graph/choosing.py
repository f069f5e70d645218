"""Which of a graph's weights the user means."""

from __future__ import annotations

import fnmatch
from typing import Any

from minitf.core.dtypes import FLOATS
from minitf.core.errors import bad_argument, describe
from minitf.io.files.documents import listed
from minitf.io.graph.graph import Graph


def chosen_weights(graph: Graph, names: Any, op: str) -> list[str]:
    """A name stands for its weight. A pattern or a function picks among those that can learn."""
    learnable = [
        name
        for name, weight in graph.weights.items()
        if weight.dtype in FLOATS and weight.size > 1 and name not in graph.not_learned
    ]
    chosen: list[str] = []
    for wanted in names if isinstance(names, list | tuple | set) else [names]:
        if callable(wanted):
            found = [name for name in learnable if wanted(name)]
        elif not isinstance(wanted, str):
            must = "be names, patterns or a function of a name"
            raise bad_argument(op, "names", must, describe(wanted), TypeError)
        elif wanted not in graph.weights:
            found = [name for name in learnable if fnmatch.fnmatchcase(name, wanted)]
        elif graph.weights[wanted].dtype in FLOATS:
            found = [wanted]
        else:
            raise bad_argument(op, "names", "name weights that hold floats", repr(wanted))
        if not found:
            must = f"match some of the weights {listed(learnable)}"
            raise bad_argument(op, "names", must, repr(wanted))
        chosen += found
    return list(dict.fromkeys(chosen))
