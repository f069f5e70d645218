"""The saved settings of the preprocessing layers, as Keras spells them, made ours."""

from __future__ import annotations

from typing import Any

WITH_VOCABULARY = ("StringLookup", "IntegerLookup", "TextVectorization")
# Settings that our layers do not take, at the values that ours always have.
_AS_OURS = {"encoding": ("utf-8", "utf8"), "vocabulary_dtype": ("int64", "int32")}


def modernized_preprocessing(kind: str, config: dict[str, Any]) -> dict[str, Any]:
    """The config of any other kind of layer is left as it is."""
    if kind not in (*WITH_VOCABULARY, "Normalization"):
        return config
    config = {key: unwrapped(value) for key, value in config.items()}
    if config.get("axis", -1) is None:
        config["axis"] = []  # for other settings, null means the default
    return _of_lookup(kind, config) if kind in WITH_VOCABULARY else config


def _of_lookup(kind: str, config: dict[str, Any]) -> dict[str, Any]:
    """`config` without Keras's bookkeeping, once that shows that the vocabulary is all there."""
    config = {key: x for key, x in config.items() if x not in _AS_OURS.get(key, ())}
    size, vocabulary = config.pop("vocabulary_size", None), config.get("vocabulary")
    config.pop("has_input_vocabulary", None)
    if kind == "StringLookup":
        config.pop("oov_method", None)  # which it saves, and has no use for
    where = f"layer {config.get('name')!r} ({kind})"
    if isinstance(vocabulary, str):
        raise ValueError(f"{where} has the path {vocabulary[:80]!r} in place of its vocabulary")
    if vocabulary is None and isinstance(size, int) and size > _reserved(config, kind):
        raise ValueError(
            f"{where} was adapted, but the file lacks its vocabulary of {size} tokens. In Keras, "
            "make the layer with vocabulary=layer.get_vocabulary(), and save the model again"
        )
    weights, tokens = config.get("idf_weights"), config.get("vocabulary")
    if config.get("pad_to_max_tokens") and isinstance(weights, list) and isinstance(tokens, list):
        config["idf_weights"] = weights[: len(tokens)]  # Keras pads them with zeros
    return config


def _reserved(config: dict[str, Any], kind: str) -> int:
    """The size of the vocabulary of a layer that was never adapted."""
    has_mask = kind == "TextVectorization" or config.get("mask_token") is not None
    count = config.get("num_oov_indices", 1)
    is_int = config.get("output_mode", "int") == "int"
    return (has_mask and is_int) + (count if isinstance(count, int) else 0)


def unwrapped(value: Any) -> Any:
    """Keras wraps a tuple or an array in a record that says which it was."""
    match value:
        case {"class_name": "__tuple__" | "__numpy__" | "__tensor__", "config": {"value": items}}:
            return items
        case {"class_name": "__tuple__", "items": items}:
            return items
    return value
