"""Where batches come from. The loops see only a `Source`, over arrays or over a user's stream."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from minitf.backends.interface import Array
from minitf.core.errors import bad_argument
from minitf.core.recorders import state
from minitf.core.tensor import Tensor
from minitf.layers.training.batches import Examples
from minitf.layers.training.stored import Part, Rows, reader
from minitf.ops.random.sampling import draw

_AGAIN = "Give what starts afresh at each pass: a list, or an object with __iter__"


class Source:
    """Batches, an epoch at a time. An epoch is one pass over the data, or else `steps` batches."""

    length: int | None = None  # the batches in one pass, where these are known
    samples: int | None = None
    batch_size: int | None = None
    is_one_shot = False  # whether it is known that a second pass would be empty

    def __init__(self, op: str, name: str, steps: int | None) -> None:
        self.op, self.name, self.steps = op, name, steps  # `name` is the argument that it was
        self._rest: Iterator[Examples] = iter(())  # of the pass that an epoch of `steps` ended in
        self._given = 0
        self._place = ""  # for an error: where the batch in hand stands

    def one_pass(self) -> Iterator[Examples]:
        raise NotImplementedError

    @contextlib.contextmanager
    def epoch(self, carries_on: bool = False) -> Iterator[Iterator[Examples]]:
        """The batches of the next epoch. An error that arises meanwhile is told its place.

        If it `carries_on`, an epoch of `steps` starts where the last one ended, and not afresh.
        """
        try:
            if self.steps and carries_on:
                yield itertools.islice(self._pass_after_pass(), self.steps)
            else:
                yield itertools.islice(self._new_pass(), self.steps)
        except Exception as error:
            if self._place:
                error.add_note(self._place)
            raise

    def _pass_after_pass(self) -> Iterator[Examples]:
        while True:
            # Not `yield from`, which would close the pass along with this epoch.
            for batch in self._rest:  # noqa: UP028
                yield batch
            self._rest = self._new_pass()

    def _new_pass(self) -> Iterator[Examples]:
        before = self._given
        for batch in self.one_pass():
            self._given += 1
            yield batch
        if not self._given:
            raise ValueError(f"{self.op}: {self.name} gave no batches. Was it used up already?")
        if self._given == before:
            raise ValueError(
                f"{self.op}: {self.name} ran dry after {self._given} batches, and gave none when "
                f"it was started again. {_AGAIN}. The model keeps what it has learned, and "
                "model.history has the whole epochs"
            )

    def require_enough(self, epochs: int, steps_name: str) -> None:
        """Refuse now what would run dry later."""
        if self.is_one_shot and epochs > 1 and not self.steps:
            raise ValueError(
                f"{self.op}: {self.name} can be read only once, so it would run dry after the "
                f"first of {epochs} epochs. {_AGAIN}; or give {steps_name}, to share its batches "
                "among the epochs"
            )


class Arrays(Source):
    """Batches that are cut from the `rows` of a whole data set. The last can be short."""

    batch_size: int

    def __init__(
        self,
        op: str,
        name: str,
        steps: int | None,
        examples: Examples,
        batch_size: int,
        rows: range,
        shuffle: bool = False,
    ) -> None:
        super().__init__(op, name, steps)
        self._place = "" if name == "x" else f"in {name}"
        self._examples, self._rows, self._shuffle = examples, rows, shuffle
        self.samples, self.batch_size = len(rows), batch_size
        self.length = math.ceil(len(rows) / batch_size)

    def one_pass(self) -> Iterator[Examples]:
        inputs, labels, weights = ([*map(self._reader, parts)] for parts in self._examples[:3])
        order = shuffled(len(self._rows)) if self._shuffle else None
        for start in range(0, max(len(self._rows), 1), self.batch_size):
            numbers: Any
            if order is None:
                numbers = self._rows[start : start + self.batch_size]
                rows: Rows = slice(numbers.start, numbers.stop)
            else:  # only the rows to train on are shuffled, and they start at 0
                numbers = rows = order[start : start + self.batch_size]
            yield Examples(
                [read(rows) for read in inputs],
                [read and read(rows) for read in labels],
                [read and read(rows) for read in weights],
                numbers,
            )

    def _reader(self, part: Part | None) -> Any:
        if isinstance(part, Tensor) and not self._shuffle:
            if len(self._rows) == part.shape[0] <= self.batch_size:
                return lambda rows: part
            if state.recorders:  # such as a tape, for a gradient through `predict`
                return part.__getitem__
        return None if part is None else reader(part)


class Stream(Source):
    """The user's own batches, each of which goes through `convert`."""

    def __init__(
        self,
        op: str,
        name: str,
        steps: int | None,
        batches: Iterable[Any],
        convert: Callable[[Any], Examples],
    ) -> None:
        super().__init__(op, name, steps)
        self._batches, self._convert = batches, convert
        self.length, self.is_one_shot = length_of(batches), _is_one_shot(batches)

    def one_pass(self) -> Iterator[Examples]:
        place = f"in batch {{}} of {self.name} (counting from 0)".format
        self._place = place(0)
        for number, batch in enumerate(self._batches):
            yield self._convert(batch)
            self._place = place(number + 1)  # now, since fetching that batch may fail
        self._place = ""


@dataclasses.dataclass
class Numbered:
    """Batches that are asked for by number, like those of Keras's `PyDataset`."""

    batches: Any
    shuffle: bool

    def __len__(self) -> int:
        return length_of(self.batches) or 0

    def __iter__(self) -> Iterator[Any]:
        getattr(self.batches, "on_epoch_begin", tuple)()
        for number in shuffled(len(self)).tolist() if self.shuffle else range(len(self)):
            yield self.batches[number]
        getattr(self.batches, "on_epoch_end", tuple)()


def length_of(batches: Any) -> int | None:
    if hasattr(batches, "num_batches") and not hasattr(batches, "__len__"):
        return batches.num_batches  # type: ignore[no-any-return]
    try:
        return len(batches)
    except (TypeError, NotImplementedError):  # a class can have a `__len__` that does not know
        return None


def _is_one_shot(batches: Any) -> bool:
    """An iterator is, unless it has an `__iter__` of its own, which might rewind it."""
    start = getattr(type(batches), "__iter__", None)
    is_built_in = not hasattr(start, "__code__") or start is Iterator.__iter__
    return isinstance(batches, Iterator) and is_built_in


def shuffled(count: int) -> Array:
    """The numbers below `count`, in an order that follows `tf.set_seed`."""
    return draw("fit", lambda rng, n: rng.permutation(n[0]), [count], "int32", None).numpy()


def split(count: int, share: float) -> tuple[range, range]:
    """The rows without their last `share`, and that share."""
    kept = math.floor(round(count * (1 - share), 6)) if 0 < share < 1 else 0
    if not 0 < kept < count:
        must = f"be between 0 and 1, and leave some of {count} examples on each side"
        raise bad_argument("fit", "validation_split", must, share)
    return range(kept), range(kept, count)
