"""`explain`: run a function and its backward pass, and keep every step."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from minitf.core import boundary, trees
from minitf.core.errors import bad_argument, describe
from minitf.core.recorders import state
from minitf.support.files import write_atomically
from minitf.support.javascript import javascript_names
from minitf.visual import page, python_source
from minitf.visual.formulas import Formulas
from minitf.visual.narration import NarratedTape
from minitf.visual.picture import Picture, Unfold
from minitf.visual.steps import Node, Step
from minitf.visual.table import table
from minitf.visual.tracing import Trace, parameter_names

TABLE_OPS = 200


def explain(f: Callable[..., Any], *args: Any) -> Explanation:
    """Run `f(*args)`, then its backward pass to the arguments and the variables that it reads.

    >>> print(tf.explain(lambda x: x * tf.sin(x), 2.0))
    line  forward                                shape  value
    1     sin             t1 = sin(x)            []     0.9093
    1     mul             t2 = x * t1            []     1.819
    <BLANKLINE>
    line  backward                               shape  gradient
    1     start           d_t2 = scalar(1)       []     1
    1     mul             d_x = d_t2 * t1        []     0.9093
                          d_t1 = d_t2 * x        []     2
    1     sin             d_x_2 = d_t1 * cos(x)  []     -0.8323
    1     add at fan-out  d_x = d_x + d_x_2      []     0.077
    """
    boundary.require_function(f, "explain")
    # An explanation outlives any `tidy` around it, so what it makes belongs to none.
    scope, state.tidy_scope = state.tidy_scope, None
    try:
        return Explanation(f, boundary.fresh_arguments(args, "explain"))
    finally:
        state.tidy_scope = scope


@javascript_names
class Explanation:
    """What `explain` saw. It prints as a table, and in a notebook is a page to step through."""

    def __init__(self, f: Callable[..., Any], arguments: Sequence[Any]) -> None:
        self.name = str(getattr(f, "__name__", type(f).__name__))
        self.arguments = list(zip(parameter_names(f, len(arguments)), arguments))
        self.trace = Trace()
        with NarratedTape(trees.leaves(arguments), self.trace) as tape:
            self.value = self.trace.run(f, arguments, "explain")  #: What `f` returned.
        gradients = tape.narrate(trees.leaves(self.value))
        #: The gradient for each argument, as from `tf.grads`.
        self.grads = trees.map_leaves(lambda x: boundary.slope_of(x, gradients), list(arguments))
        #: Each forward step, and then each backward step.
        self.steps = Steps(self.trace.steps + tape.steps, self.trace)

    def to_python(self) -> str:
        """Source that defines `gradient(*args)`, with both passes written out and no autodiff."""
        return python_source.to_python(self)

    def to_svg(self, unfold: Unfold = None) -> str:
        """The graph in layers, with each tensor's name, op, shape, value and gradient.

        A composite op is folded into one box, and so are your own functions once the picture gets
        crowded. `unfold` opens the boxes with a name or a list of names. True opens them all, and
        False none.

        >>> explanation = tf.explain(lambda x: tf.moments(x)[1], [1.0, 3.0])
        >>> "sum(" in explanation.to_svg(), "sum(" in explanation.to_svg(unfold=True)
        (False, True)
        """
        return Picture(self, unfold).svg()

    def to_html(self) -> str:
        """One self-contained page that steps through the forward and the backward pass.

        >>> tf.explain(tf.sin, 2.0).to_html()[:15]
        '<!DOCTYPE html>'
        """
        return page.document(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, the picture or the source, as `path` ends in .html, .svg or .py.

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tf.explain(tf.sin, 2.0).save(f"{folder}/sin.html")
        """
        if not isinstance(path, str | os.PathLike):
            raise bad_argument("save", "path", "be a path", describe(path), TypeError)
        file = Path(path)
        writers: dict[str, Callable[[], str]]
        writers = {".html": self.to_html, ".svg": self.to_svg, ".py": self.to_python}
        if file.suffix.lower() not in writers:
            raise bad_argument("save", "path", "end in .html, .svg or .py", repr(str(path)))
        write_atomically(file, writers[file.suffix.lower()]())

    def _repr_html_(self) -> str:
        return page.fragment(self)

    def __repr__(self) -> str:
        return repr(self.steps)


class Steps(list[Step]):
    """A list of steps that prints as a table."""

    def __init__(self, steps: list[Step], trace: Trace) -> None:
        super().__init__(steps)
        self._trace = trace

    def excerpt(self, most_ops: int) -> tuple[list[Step], str]:
        """The last `most_ops` forward steps and their backward steps, and a notice of any cut."""
        total = len(self._trace.steps)
        if total <= most_ops:
            return list(self), ""
        kept = {step.output for step in self._trace.steps[-most_ops:]}
        earlier = (
            i
            for i in range(total, len(self))
            if self[i].kind == "rule" and self[i].output not in kept
        )
        notice = f"Summarised: only the last {most_ops:,} of {total:,} ops are shown."
        return self[total - most_ops : next(earlier, len(self))], notice

    def formulas(self, steps: Sequence[Step]) -> Formulas:
        """A writer of formulas for an excerpt, in which the user's names have first choice."""
        arguments = [node for node in self._trace.node_of.values() if node.kind == "argument"]
        nodes: list[Node] = [node for step in steps for node in (*step.inputs, step.output)]
        return Formulas(self._trace.node_of, dict.fromkeys(arguments + nodes))

    def __repr__(self) -> str:
        steps, notice = self.excerpt(TABLE_OPS)
        return "\n".join(filter(None, [notice, table(steps, self.formulas(steps))]))
