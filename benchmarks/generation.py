"""Tokens a second from examples/distilgpt2.py, beside those from `transformers` on PyTorch.

    python -m benchmarks.generation [--threads 2] [--tokens 100] [--turns 5]

Both are greedy, keep a cache, and must agree. Each of our turns traces and compiles anew.
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable

import torch
import transformers

import minitf as tf
from benchmarks import markdown
from benchmarks.measuring import BLAS_SETTLE_SECONDS
from examples import distilgpt2

PROMPT = "The history of the bicycle begins in the nineteenth century, when"


def generators(count: int) -> dict[str, Callable[[], list[int]]]:
    prompt = transformers.AutoTokenizer.from_pretrained(distilgpt2.NAME).encode(PROMPT)
    theirs = transformers.AutoModelForCausalLM.from_pretrained(distilgpt2.NAME)
    ours = distilgpt2.GPT2()

    @torch.inference_mode()
    def with_torch() -> list[int]:
        tokens = torch.tensor([prompt])
        settings = {"max_new_tokens": count, "do_sample": False, "use_cache": True}
        tokens = theirs.generate(tokens, attention_mask=torch.ones_like(tokens), **settings)
        return [x for x in tokens[0, len(prompt) :].tolist() if x != theirs.config.eos_token_id]

    return {"minitf": lambda: list(distilgpt2.generate(ours, prompt, count)), "torch": with_torch}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time DistilGPT2 beside PyTorch.")
    parser.add_argument("--threads", type=int, default=tf.get_num_threads())
    parser.add_argument("--tokens", type=int, default=100)
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    tf.set_num_threads(options.threads)
    torch.set_num_threads(options.threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    libraries = generators(options.tokens)
    tokens = libraries["torch"]()
    rates: dict[str, list[float]] = {name: [] for name in libraries}
    for _ in range(options.turns):
        for name, generate in libraries.items():
            time.sleep(BLAS_SETTLE_SECONDS)
            start = clock()
            assert generate() == tokens, f"{name} gave other tokens"
            rates[name].append(len(tokens) / (clock() - start))
    ours, theirs = map(statistics.median, rates.values())
    markdown.heading(["tokens", "threads", "minitf, tokens/s", "PyTorch, tokens/s", "speed-up"])
    cells = len(tokens), options.threads, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"
    markdown.row([*map(str, cells)])


if __name__ == "__main__":
    main()
