"""What cannot be exported: noticing it during the trace, and saying where it is."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from minitf.core import boundary, trees
from minitf.core.journal import Topic
from minitf.core.primitive import Primitive
from minitf.core.recorders import Call, state
from minitf.core.rule_only import RuleOnly
from minitf.core.tensor import Tensor
from minitf.core.variable import DEFAULT_NAME, Variable, read
from minitf.program.guards import guard_range
from minitf.program.program import Instruction, Value
from minitf.program.tracer import Tracer
from minitf.support.origin import Origin, origin, shown_file
from minitf.support.text import clipped
from minitf.visual.stack import NAMED_STEPS, Stack, is_building
from minitf.visual.steps import Source

# The passes drop a `guard_range` before a gather, which checks for itself. A file's does not.
check_index = Primitive("check_index", guard_range.forward)


class LayerOrigin(Origin):
    """Also names the innermost layer. The file's name is "" if no line of the user's ran."""

    layer = ""


class ExportTracer(Tracer):
    """Stops at once if the run depends on more than its inputs' shapes, or leaves state behind.

    A file holds its weights, so a variable is a constant here. So is all that is computed from
    constants alone: this run has its value already, whatever ops it took.
    """

    wants_every_step = True

    def __init__(self, input_names: Sequence[str]) -> None:
        super().__init__()
        self._input_names = input_names
        self.names: dict[Value, str] = {}  # the user's, for constants
        self._refusal: ValueError | None = None
        self._wanted_seed = False

    def trace(self, f: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """`f(*arguments)`, as a tensor or a tree of them."""
        self._stack = Stack(sys._getframe(), self.name_constant)
        call = functools.partial(boundary.run, f, arguments, "export")
        try:
            result = boundary.as_outputs(self.run(call, trees.leaves(arguments)), "export")
            self.program.results = [self.value_of(y) for y in trees.leaves(result)]
            self._stack.read_names()
        except Exception as error:
            if not self._refusal or str(self._refusal) in str(error):  # or an op misreported it
                raise
        finally:
            del self._stack  # it holds frames, and they hold us
        if self._refusal:  # `f` may have caught it and carried on
            raise self._refusal
        return result

    def name_constant(self, tensor: Tensor, name: str) -> None:
        if (value := self.values.get(tensor)) in self.program.constants:
            self.names.setdefault(value, name)

    def value_of(self, x: Tensor) -> Value:
        return self.values.get(x) or self.capture(x)

    def record(self, call: Call) -> None:
        if call.primitive is read:
            self.capture(call.output)
            (variable,) = call.inputs
            if isinstance(variable, Variable) and not DEFAULT_NAME.fullmatch(variable.name):
                self.name_constant(call.output, variable.name)
        elif isinstance(call.primitive, RuleOnly):
            super().record(call)
        # A random draw is no constant. Folding it would freeze one draw into the file.
        elif call.primitive.name == "random" or any(map(self.varies, call.inputs)):
            super().record(call)
            self._inspect(self._last_instruction(), call)

    def _inspect(self, instruction: Instruction, call: Call) -> None:
        if instruction.op == "random" and self._wanted_seed:
            self._refuse(no_export(instruction))
        # Our other ops whose shapes depend on values read those in Python, and are refused for it.
        may_size_by_values = instruction.op in ("", "non_max_suppression")
        if may_size_by_values and self._depends_on_input(call.output):
            # Even if the result is empty or unused, the code that follows may have seen its shape.
            self._refuse(no_export(instruction))
        if not call.output.size:
            self.program.instructions.pop()
            self.capture(call.output)

    def record_check(self, tensor: Tensor, allowed: range) -> None:
        if self.varies(tensor):
            self.emit(check_index, [tensor], {"allowed": allowed})
            self._last_instruction()

    def record_read(self, tensor: Tensor) -> None:
        if self._depends_on_input(tensor):
            where, _ = self._stack.look(read_names=False)
            if not where:
                self._refuse(self._decided_by_input(tensor))
            who, line = _line_of(*where), f"\n    {where.text}" if where.text else ""
            self._refuse(
                f"{who} takes values that depend on the input out into Python, as `if`, .item() "
                "and ops like boolean_mask do, so the file would be right for the example alone. "
                f"Use tf.where to choose between tensors.{line}"
            )

    def _decided_by_input(self, tensor: Tensor) -> str:
        """For a model from a file, whose code the user cannot change."""
        program, value = self.program, self.value_of(tensor)
        inputs = zip(self._input_names, program.arguments)
        names = " and ".join(repr(name) for name, x in inputs if value in program.depending_on([x]))
        return (
            f"the model chooses a branch, a loop's length or a shape by the values of the input "
            f"{names}, so the file would be right for the example alone. If an input is a setting, "
            "export a function that calls the model with a constant for it."
        )

    def give_up(self, reason: str) -> None:
        """This may be in another thread, so it only takes note."""
        _, filename, line = origin()
        message = f"export: {_line_of(filename, line)} {reason}, where it cannot be traced"
        self._refusal = self._refusal or ValueError(message)

    def remember(self, topic: Topic, own_action: Callable[[], Any]) -> Any:
        kind, subject = topic
        if kind in ("read", "error") or is_building():
            return own_action()
        if kind == "seed" and self in state.recorders:
            self._wanted_seed = True  # the draw itself is refused, since that can name the op
            return 0
        name = getattr(subject, "name", subject) or "the random stream"
        _, filename, line = origin()
        self._refuse(
            f"{_line_of(filename, line)} changes {name!r}, but an exported function keeps nothing "
            "from one call to the next"
        )

    def _refuse(self, reason: str) -> NoReturn:
        self._refusal = self._refusal or ValueError(f"export: {reason}")
        raise self._refusal

    def _depends_on_input(self, x: Tensor) -> bool:
        program = self.program
        return self.varies(x) and self.value_of(x) in program.depending_on(program.arguments)

    def _last_instruction(self) -> Instruction:
        """The one that has just been traced, with its origin filled in from the stack."""
        instruction = self.program.instructions[-1]
        source, groups = self._stack.look(len(self.program.instructions) < NAMED_STEPS)
        innermost = {group.kind: group.label for group in groups}
        instruction.origin = LayerOrigin(innermost.get("op", ""), *source or Source("", 0))
        instruction.origin.layer = innermost.get("layer", "")
        return instruction


def _line_of(filename: str, line: int) -> str:
    return f"line {line} of {shown_file(filename)}"


def label_of(instruction: Instruction) -> str:
    """The layer or the line that it came from."""
    where = instruction.origin
    assert isinstance(where, LayerOrigin)
    if where.layer or not where.filename:
        return where.layer
    return f"{os.path.basename(shown_file(where.filename))}:{where.line}"


def no_export(instruction: Instruction, what: str = "") -> str:
    """Why `what`, or else the instruction's op, is refused."""
    where, name = instruction.origin, instruction.primitive.name
    assert isinstance(where, LayerOrigin)
    # Neither a lambda nor the wrapper that `tf.primitive` makes has a name that would help.
    is_named = where.op.isidentifier() and where.op not in ("op", "__call__", name)
    within = f", which {where.op} uses," if is_named else ""
    line = where.filename and _line_of(where.filename, where.line)
    place = line or (where.layer and f"layer {where.layer!r}") or "the model"
    return f"there is no export for {what or f'the op {clipped(name)!r}'}{within} in {place}"
