"""Train a small GPT to predict the next character of a text, and then let it write.

    pip install tqdm
    python examples/char_gpt.py [book.txt]

The default text is Python's own help. Stop the run at any moment: the same command carries on from
the last checkpoint, and ends with the very weights of a run that was never stopped.
"""

import argparse
import hashlib
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from tqdm import tqdm

import minitf as tf

CONTEXT, BATCH_SIZE, BLOCKS, HEADS = 64, 32, 3, 4


def gpt(alphabet_size: int, width: int) -> tf.Model:
    """For each character, the logits of the next one."""
    characters = tf.input([CONTEXT], dtype="int32")
    places = tf.cumsum(tf.ones_like(characters), axis=1, exclusive=True)  # 0, 1, 2...
    x = tf.layers.embedding(alphabet_size, width)(characters)
    x = x + tf.layers.embedding(CONTEXT, width)(places)
    for _ in range(BLOCKS):
        h = tf.layers.layer_normalization()(x)
        x = x + tf.layers.multi_head_attention(HEADS, width // HEADS)(h, h, use_causal_mask=True)
        h = tf.layers.layer_normalization()(x)
        x = x + tf.layers.dense(width)(tf.gelu(tf.layers.dense(4 * width)(h)))
    return tf.model(characters, tf.layers.dense(alphabet_size)(tf.layers.layer_normalization()(x)))


def adamw(steps: int) -> tf.Optimizer:
    warmup = steps / 20
    rate = tf.train.cosine_decay(0, steps - warmup, 0.1, warmup_target=3e-3, warmup_steps=warmup)
    spared = ["bias", "gamma", "beta"]
    return tf.train.adamw(
        rate, beta2=0.99, weight_decay=0.1, exclude_from_weight_decay=spared, global_clip_norm=1
    )


def batches(codes: np.ndarray, first_step: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Random passages. The step is the seed, so a resumed run meets the same ones."""
    for step in itertools.count(first_step):
        starts = np.random.default_rng(step).integers(len(codes) - CONTEXT, size=(BATCH_SIZE, 1))
        passages = codes[starts + np.arange(CONTEXT + 1)]
        yield passages[:, :-1], passages[:, 1:]


def train(model: tf.Model, codes: np.ndarray, epochs: int, steps: int, folder: Path) -> None:
    done, cut = model.optimizer.iterations, len(codes) * 9 // 10
    held_out = next(batches(codes[cut:], 0))
    with tqdm(initial=done, total=epochs * steps, unit="step") as bar:
        progress = {
            "on_batch_end": lambda: bar.update(),
            "on_epoch_end": lambda epoch, logs: bar.set_postfix(logs),
        }
        model.fit(
            batches(codes[:cut], done),
            steps_per_epoch=steps,
            epochs=epochs,
            initial_epoch=done // steps,
            validation_data=held_out,
            callbacks=[progress, tf.callbacks.model_checkpoint(folder)],
            verbose=0,
        )


def sample(model: tf.Model, prompt: list[int], temperature: float = 0.8) -> Iterator[int]:
    recent = prompt[-CONTEXT:]
    while True:
        padded = recent + [0] * (CONTEXT - len(recent))  # no character sees what comes after it
        logits = model.predict(np.array([padded], np.int32))[0, len(recent) - 1]
        recent = [*recent, int(tf.multinomial(logits / temperature, 1).item())][-CONTEXT:]
        yield recent[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a character GPT, and sample from it.")
    parser.add_argument("text", nargs="?", type=Path, help="a UTF-8 file")
    parser.add_argument("--folder", type=Path, default="char_gpt_run", help="for the checkpoint")
    parser.add_argument("--epochs", type=int, default=20, help="each ends with a checkpoint")
    parser.add_argument("--steps", type=int, default=50, help="in an epoch")
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--prompt", help="by default, the start of the text")
    parser.add_argument("--length", type=int, default=600, help="of the sample")
    options = parser.parse_args()
    if min(options.epochs, options.steps, options.width // HEADS, options.length) < 1:
        parser.error(f"the numbers must be above 0, and the width at least {HEADS}")
    try:
        text = options.text.read_text("utf-8-sig") if options.text else "".join(topics.values())
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {options.text} as UTF-8 text: {error}")
    if len(text) < 20 * CONTEXT:
        parser.error(f"the text needs {20 * CONTEXT} characters or more, and has {len(text)}")
    alphabet, prompt = sorted(set(text)), options.prompt or text[:20]
    code_of = {character: code for code, character in enumerate(alphabet)}
    if unknown := set(prompt) - set(alphabet):
        parser.error(f"the prompt has characters that the text lacks: {sorted(unknown)}")

    run = [hashlib.sha256(text.encode()).hexdigest(), options.epochs, options.steps, options.width]
    if (options.folder / "model.json").exists():
        model = tf.load_model(options.folder)
        if model.metadata.get("run") != run:
            parser.error(f"{options.folder} has another text or settings: name a new --folder")
    else:
        tf.set_seed(0)
        model = gpt(len(alphabet), options.width)
        loss = tf.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile(adamw(options.epochs * options.steps), loss)
        model.metadata.update(run=run, alphabet=alphabet)
    codes = np.array([code_of[character] for character in text], np.int32)
    train(model, codes, options.epochs, options.steps, options.folder)

    tf.set_seed(None)  # a new sample each time
    print(prompt, end="")
    for code in itertools.islice(sample(model, [code_of[c] for c in prompt]), options.length):
        print(alphabet[code], end="", flush=True)
    print()


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command carries on from the last checkpoint.")
