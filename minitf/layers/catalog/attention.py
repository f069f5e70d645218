"""Attention as a layer, and what it shares with its multi-head form: masks, softmax and dropout."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from minitf.backends.numpy_arrays import as_array
from minitf.core.arguments import as_choice, as_flag
from minitf.core.convert import as_alike, as_float, as_tensor, from_array
from minitf.core.dtypes import FLOATS
from minitf.core.errors import bad_argument, describe
from minitf.core.recorders import announce_check
from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer
from minitf.layers.base.shapes import checked_shape, each_shape, sizes_agree
from minitf.layers.base.symbolic import PartialShape, TensorType, as_list
from minitf.layers.catalog.noise import Dropout, as_rate
from minitf.ops.checks import stretches_to
from minitf.ops.linalg.products import matmul
from minitf.ops.math.comparison import where
from minitf.ops.nn.attention import bias_of, masked_softmax
from minitf.ops.nn.probabilities import softmax
from minitf.ops.random.sampling import Seed


class Attending(Layer):
    """Turns scores of shape (..., queries, keys) into weights."""

    def __init__(
        self, *, dropout: float = 0, seed: Seed = None, zero_masked_rows: bool = True, **common: Any
    ) -> None:
        super().__init__(**common)
        kind = type(self).__name__
        self._dropout = Dropout(as_rate(dropout, "dropout", kind), seed=seed, name="dropout")
        self.seed = seed
        self.zero_masked_rows = as_flag(zero_masked_rows, "zero_masked_rows", kind)

    @property
    def dropout(self) -> float:
        """The share of the weights that training drops."""
        return self._dropout.rate

    @dropout.setter
    def dropout(self, rate: float) -> None:
        self._dropout.rate = as_rate(rate, "dropout", self.name)

    def _softmax(self, scores: Tensor, masks: list[Tensor], causal: bool) -> Tensor:
        """A query sees the keys that all the `masks` allow."""
        if as_flag(causal, "use_causal_mask", self.name):
            is_past = from_array(np.tri(*scores.shape[-2:], dtype=bool))
            if not masks:  # so that every query sees the first key
                return softmax(scores + bias_of(is_past, scores.dtype))
            masks = [*masks, is_past]
        if not masks:
            return softmax(scores)
        allowed = functools.reduce(Tensor.logical_and, masks)
        if self.zero_masked_rows:
            return masked_softmax(scores, bias_of(allowed, scores.dtype))
        return softmax(where(allowed, scores, -1e9))

    def _as_mask(self, given: Any, name: str) -> Tensor:
        mask = as_tensor(given, name, self.name)
        if mask.dtype in FLOATS:  # one that was made to be added would mean just the opposite
            values = as_array(mask)  # only to check them, so this is no read
            if (others := values[(values != 0) & (values != 1)]).size:
                must = "be True or 1 where a query may look, and False or 0 elsewhere"
                raise bad_argument(self.name, name, must, others[0].item())
            announce_check(mask, range(2))
        return mask.cast("bool")

    def _mask_of_steps(self, given: Any, name: str, x: Tensor) -> Tensor:
        """A mask of x's first axes, in the shape of x with one feature."""
        mask = self._as_mask(given, name)
        shape = (*x.shape[:-1], 1)
        lined_up = mask.shape + (1,) * (x.rank - mask.rank)
        if not stretches_to(lined_up, shape):
            raise bad_argument(self.name, name, f"have shape {shape[:-1]}", f"shape {mask.shape}")
        return mask.reshape(lined_up).broadcast_to(shape)

    def _types(self, output: PartialShape, scores: PartialShape, keywords: dict[str, Any]) -> Any:
        """What a symbolic call returns. Finding it by trial would need masks that fit together."""
        types = [TensorType(shape, self._precision) for shape in (output, scores)]
        return types if keywords.get("return_attention_scores") else types[0]


class Attention(Attending):
    """For [query, value] or [query, value, key], the values averaged by softmax(query @ key.mT).

    The "concat" `score_mode` scores with a learned multiple of sum(tanh(query + key)) instead.
    `use_scale` learns a factor for the product, or for what the tanh is given.

    A padded value gets no weight, and a padded query gives zeros. `mask` is a list of the query's
    and the value's. The other settings and keywords are as in `MultiHeadAttention`.

    >>> query, value = tf.zeros([1, 1, 1]), tf.tensor([[[1.0], [3.0], [8.0]]])
    >>> tf.layers.attention()([query, value], mask=[None, [[True, True, False]]])
    Tensor([[[2.]]], dtype=float32)
    """

    def __init__(self, use_scale: bool = False, score_mode: str = "dot", **common: Any) -> None:
        super().__init__(**common)
        self.use_scale = as_flag(use_scale, "use_scale", "attention")
        self.score_mode = as_choice(score_mode, ("dot", "concat"), "score_mode", "attention")

    def build(self, input_shape: Any) -> None:
        self._shapes(input_shape)
        self.scale = self.add_weight("scale", [], None, "ones") if self.use_scale else None
        if self.score_mode == "concat":
            self.concat_score_weight = self.add_weight("concat_score_weight", [], None, "ones")

    def _shapes(self, input_shape: Any) -> tuple[PartialShape, PartialShape]:
        """Those of the output and of the scores."""
        shapes = [checked_shape(self, shape) for shape in each_shape(input_shape)]
        if len(shapes) not in (2, 3):
            must = "be a list: [query, value] or [query, value, key]"
            raise bad_argument(self.name, "x", must, f"shape {input_shape}")
        query, value, key = shapes[0], shapes[1], shapes[-1]
        if len(query) < 3 or len(key) != len(query) or not sizes_agree(key[-1:], query[-1:]):
            must = "have a query and a key of shape (batch, steps, features), with equal features"
            raise bad_argument(self.name, "x", must, f"shapes {shapes}")
        if not sizes_agree(key[1:-1], value[1:-1]):
            raise bad_argument(self.name, "x", "have a value for each key", f"shapes {shapes}")
        return (*query[:-1], value[-1]), (*query[:-1], key[-2])

    def compute_output_shape(self, input_shape: Any) -> PartialShape:
        return self._shapes(input_shape)[0]

    def _output_type(self, x: Any, keywords: dict[str, Any]) -> Any:
        return self._types(*self._shapes([each.shape for each in as_list(x)]), keywords)

    def compute_mask(self, x: Any, mask: Any) -> Tensor | None:
        return None if mask is None or mask[0] is None else self._as_mask(mask[0], "mask[0]")

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        if self.score_mode == "dot":
            scores = matmul(query, key, transpose_b=True)
            return scores if self.scale is None else scores * self.scale
        pairs = query.expand_dims(-2) + key.expand_dims(-3)
        pairs = pairs if self.scale is None else pairs * self.scale
        return pairs.tanh().sum(-1) * self.concat_score_weight

    def call(
        self,
        inputs: list[Tensor],
        mask: Any = None,
        return_attention_scores: bool = False,
        use_causal_mask: bool = False,
    ) -> Tensor | list[Tensor]:
        self._shapes([x.shape for x in as_list(inputs)])
        query, value, key = as_alike(
            self.name, as_float, query=inputs[0], value=inputs[1], key=inputs[-1]
        )
        if mask is not None and not (isinstance(mask, list | tuple) and len(mask) in (2, 3)):
            must = "be a list: [the query's mask, the value's mask]"
            raise bad_argument(self.name, "mask", must, describe(mask), TypeError)
        of_query, of_value = (
            None if given is None else self._mask_of_steps(given, f"mask[{i}]", inputs[i])
            for i, given in enumerate(mask[:2] if mask else (None, None))
        )
        masks = [] if of_value is None else [of_value.squeeze(-1).expand_dims(-2)]
        weights = self._dropout(self._softmax(self._scores(query, key), masks, use_causal_mask))
        y = weights @ value if of_query is None else where(of_query, weights @ value, 0)
        wants_scores = as_flag(return_attention_scores, "return_attention_scores", self.name)
        return [y, weights] if wants_scores else y
