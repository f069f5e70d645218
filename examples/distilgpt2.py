"""Continue a text with DistilGPT2, Hugging Face's small GPT-2, which is a 353 MB download.

pip install huggingface_hub tokenizers tqdm
python examples/distilgpt2.py "Once upon a time" --tokens 100
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from tqdm import tqdm

import minitf as tf

NAME = "distilbert/distilgpt2"

# The keys and the values of each block, of shape (heads, slots, size). New steps come in at the
# end and push empty slots out at the start, so the shape stays the same, and one program serves.
Cache = list[tuple[tf.Tensor, tf.Tensor]]


class GPT2:
    def __init__(self) -> None:
        self.config = json.loads(Path(hf_hub_download(NAME, "config.json")).read_bytes())
        weights = tf.io.load_weights(hf_hub_download(NAME, "model.safetensors"))
        self.weights = {name.removeprefix("transformer."): w for name, w in weights.items()}

    def empty_cache(self, slots: int) -> Cache:
        heads = self.config["n_head"]
        empty = tf.zeros([heads, slots, self.config["n_embd"] // heads])
        return [(empty, empty)] * self.config["n_layer"]

    def linear(self, name: str, x: tf.Tensor) -> tf.Tensor:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def normalize(self, name: str, x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.moments(x, -1, keep_dims=True)
        x = (x - mean) * tf.rsqrt(variance + self.config["layer_norm_epsilon"])
        return x * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def __call__(
        self, tokens: tf.Tensor, positions: tf.Tensor, cache: Cache
    ) -> tuple[tf.Tensor, Cache]:
        """The logits of the token that follows `tokens`, and the cache with them in it."""
        steps, (heads, slots, size) = len(tokens), cache[0][0].shape
        is_filled = tf.range(0, slots, dtype="int32") >= slots - 1 - positions[-1]
        embeddings = self.weights["wte.weight"]
        x = tf.gather(embeddings, tokens) + tf.gather(self.weights["wpe.weight"], positions)
        new_cache = []
        for i, (keys, values) in enumerate(cache):
            qkv = self.linear(f"h.{i}.attn.c_attn", self.normalize(f"h.{i}.ln_1", x))
            query, key, value = qkv.reshape([steps, 3, heads, size]).transpose([1, 2, 0, 3])
            keys = tf.concat([keys[:, steps:], key], axis=1)
            values = tf.concat([values[:, steps:], value], axis=1)
            new_cache.append((keys, values))
            seen = tf.scaled_dot_product_attention(query, keys, values, is_filled, causal=True)
            x += self.linear(f"h.{i}.attn.c_proj", seen.transpose([1, 0, 2]).reshape(x.shape))

            hidden = self.linear(f"h.{i}.mlp.c_fc", self.normalize(f"h.{i}.ln_2", x))
            x += self.linear(f"h.{i}.mlp.c_proj", tf.gelu(hidden, approximate=True))
        return embeddings @ self.normalize("ln_f", x[-1]), new_cache


def generate(model: GPT2, prompt: list[int], count: int, temperature: float = 0) -> Iterator[int]:
    """Up to `count` more tokens. At a temperature of 0, each is the likeliest."""

    @tf.jit
    def step(tokens: tf.Tensor, positions: tf.Tensor, cache: Cache):
        logits, cache = model(tokens, positions, cache)
        token = tf.multinomial(logits / temperature, 1) if temperature else logits.argmax()
        return token.reshape([1]), positions[-1:] + 1, cache

    tokens, positions = tf.tensor(prompt, dtype="int32"), tf.range(0, len(prompt), dtype="int32")
    cache = model.empty_cache(len(prompt) + count)
    for _ in range(count):
        tokens, positions, cache = step(tokens, positions, cache)
        if tokens.item() == model.config["eos_token_id"]:
            return
        yield tokens.item()


def main() -> None:
    parser = argparse.ArgumentParser(description="Continue a text with DistilGPT2.")
    parser.add_argument("prompt", nargs="?", default="Once upon a time")
    parser.add_argument("--tokens", type=int, default=100, help="the most to add")
    parser.add_argument("--temperature", type=float, default=0.8, help="0 takes the likeliest")
    options = parser.parse_args()
    if not (options.tokens > 0 and options.temperature >= 0):
        parser.error("--tokens must be at least 1, and --temperature at least 0")

    model, tokenizer = GPT2(), Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
    prompt = tokenizer.encode(options.prompt).ids or [model.config["bos_token_id"]]
    if len(prompt) + options.tokens > (most := model.config["n_positions"]):
        parser.error(f"the prompt's {len(prompt)} tokens and --tokens come to more than {most}")
    tokens = generate(model, prompt, options.tokens, options.temperature)
    print(tokenizer.decode([*prompt, *tqdm(tokens, total=options.tokens, unit="token")]))


if __name__ == "__main__":
    main()
