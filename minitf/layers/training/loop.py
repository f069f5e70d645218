"""The loops over batches: to train, and to measure."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from minitf.layers.training.callbacks import Hooks
from minitf.layers.training.history import History, Logs
from minitf.layers.training.progress import Progress
from minitf.layers.training.scores import Scores, add_scores, results
from minitf.layers.training.sources import Source
from minitf.layers.training.spoilt import bad_cell


@dataclasses.dataclass
class Training:
    """One call of `fit`, with its arguments checked."""

    model: Any
    source: Source
    validation: Source | None

    def run(self, epochs: range, callbacks: Any, verbose: int) -> History:
        steps = self.source.steps or self.source.length
        params = Logs(
            epochs=epochs.stop,
            steps=steps,
            samples=self.source.samples,
            batch_size=self.source.batch_size,
            metrics=self.model.metrics_names,
        )
        hooks = Hooks(callbacks, self.model, params)
        progress = Progress(verbose, epochs.stop, steps)
        history = self.model.history = History()  # on the model, so that Ctrl-C does not lose it
        self.model.stop_training, logs = False, Logs()
        hooks("on_train_begin", logs)
        try:
            for epoch in epochs:
                if self.model.stop_training:
                    break
                hooks("on_epoch_begin", epoch, Logs())
                progress.start(epoch)
                logs = self._epoch(hooks, progress)
                progress.finish(logs)
                try:
                    hooks("on_epoch_end", epoch, logs)
                finally:
                    history._record(epoch, logs)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note("No step was left half done. model.history has the whole epochs.")
            progress.close()
            hooks("on_train_end", logs)
            raise
        finally:
            progress.close()
        hooks("on_train_end", logs)
        return history

    def _epoch(self, hooks: Hooks, progress: Progress) -> Logs:
        model = self.model
        totals: Scores = {}

        def so_far() -> Logs:
            return Logs(results(totals))

        is_heard = hooks.hears("on_batch_begin") or hooks.hears("on_batch_end")
        with self.source.epoch(carries_on=True) as batches:
            for index, batch in enumerate(batches):
                if is_heard:
                    logs = Logs(batch=index, size=batch.size)
                    hooks("on_batch_begin", index, logs)
                scores = model._train(batch, "fit")
                add_scores(totals, scores)
                if is_heard:
                    hooks("on_batch_end", index, Logs(results(scores) | logs))
                progress.update(index + 1, so_far)
                if model.stop_training:
                    break
        logs = so_far()
        if self.validation is not None:
            logs |= {f"val_{k}": v for k, v in measure(model, self.validation, "fit").items()}
        return logs


def measure(model: Any, source: Source, op: str) -> dict[str, float]:
    """The loss and the metrics over an epoch of `source`, from which nothing is learned."""
    totals: Scores = {}
    validates = op == "fit"
    with source.epoch(carries_on=validates and source.is_one_shot) as batches:
        for batch in batches:
            scores = model._test(batch, op)
            add_scores(totals, scores)
            is_nan = validates and "loss" in scores and math.isnan(sum(scores["loss"].sums))
            if is_nan and (cell := bad_cell(batch, model.metadata)):
                raise ValueError(f"fit: the validation loss is nan: {cell}")
    return results(totals)
