"""Usage: python -m tests.peers.classifier_side FOLDER

Writes Keras 3 transformers that classify raw text to FOLDER/<case>. Their predictions, before and
after some training, go to FOLDER/results.json.
"""

import json
import sys
from pathlib import Path

import numpy as np

from tests.peers.keras_side import imported, save_with_random_weights

TEXTS = ["A fine film!", "dull, dull and too long", "I loved it", "never again", "Fine. Not dull"]
LABELS = [1, 0, 1, 0, 1]
LENGTH, WIDTH, STEPS = 6, 8, 5


def classifier(keras, has_masks):
    layers, ops = keras.layers, keras.ops
    adapted = layers.TextVectorization(max_tokens=12)
    adapted.adapt(TEXTS)
    text = keras.Input([1], dtype="string")
    ids = layers.TextVectorization(
        vocabulary=adapted.get_vocabulary(), output_sequence_length=LENGTH
    )(text)
    x = layers.Embedding(12, WIDTH, mask_zero=has_masks)(ids)
    if not has_masks:
        x = x * WIDTH**0.5 + np.sin(np.outer(range(LENGTH), 0.5 ** np.arange(WIDTH)), dtype="f")
    visible = None if has_masks else ops.expand_dims(ops.not_equal(ids, 0), 1)
    for _ in range(2):
        attended = layers.MultiHeadAttention(2, 4)(x, x, attention_mask=visible)
        x = layers.LayerNormalization()(layers.Add()([x, attended]) if has_masks else x + attended)
        hidden = layers.Dense(WIDTH)(layers.Dense(16, activation="gelu")(x))
        x = layers.LayerNormalization()(layers.Add()([x, hidden]) if has_masks else x + hidden)
    pooled = layers.GlobalAveragePooling1D()(x) if has_masks else x[:, 0]
    return keras.Model(text, layers.Dense(2, activation="softmax")(pooled))


def main(root):
    keras, results = imported("keras"), {}
    texts = sys.modules["tensorflow"].constant([[text] for text in TEXTS])
    for label, has_masks in json.loads((root / "cases.json").read_text()).items():
        model = classifier(keras, has_masks)
        save_with_random_weights(keras, model, root / label)
        before = model(texts).numpy().tolist()
        optimizer = keras.optimizers.SGD(0.01, momentum=0.5)
        model.compile(optimizer, "sparse_categorical_crossentropy", run_eagerly=True)
        for _ in range(STEPS):
            model.train_on_batch(texts, np.array(LABELS))
        results[label] = {"before": before, "after": model(texts).numpy().tolist()}
    (root / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
