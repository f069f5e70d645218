"""The example beside `transformers`, on the real model, which both fetch by name."""

import sys

import numpy as np
import pytest
import torch
import transformers

import minitf as tf
from examples import distilgpt2

PROMPT = "The history of the bicycle begins in the nineteenth century, when"


@pytest.fixture(scope="module")
def ours():
    return distilgpt2.GPT2()


@pytest.fixture(scope="module")
def theirs():
    return transformers.AutoModelForCausalLM.from_pretrained(distilgpt2.NAME).requires_grad_(False)


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(distilgpt2.NAME)


def greedy(model, prompt, count):
    tokens = torch.tensor([prompt])
    mask = torch.ones_like(tokens)
    return model.generate(tokens, attention_mask=mask, max_new_tokens=count, do_sample=False)[0]


@pytest.mark.parametrize("first", [1, 5])
def test_logits_through_the_cache_are_those_of_the_whole_text(ours, theirs, tokenizer, first):
    tokens = tokenizer.encode(PROMPT * 2)
    wanted = theirs(torch.tensor([tokens])).logits[0].numpy()
    step, cache, start = tf.jit(ours), ours.empty_cache(len(tokens)), 0
    for end in range(first, len(tokens) + 1):
        logits, cache = step(np.int32(tokens[start:end]), np.int32(range(start, end)), cache)
        np.testing.assert_allclose(logits.numpy(), wanted[end - 1], rtol=0, atol=1e-3)
        start = end


def test_a_program_gives_the_same_greedy_tokens(ours, theirs, tokenizer, monkeypatch, capsys):
    call = distilgpt2.GPT2.__call__
    monkeypatch.setattr(distilgpt2.GPT2, "__call__", lambda *given: print("Python") or call(*given))
    prompt = tokenizer.encode(PROMPT)
    tokens = list(distilgpt2.generate(ours, prompt, 40))
    assert capsys.readouterr().out.count("Python") == 4  # the prompt, a plain call and two traces
    assert prompt + tokens == greedy(theirs, prompt, 40).tolist()


def run(monkeypatch, capsys, *arguments):
    monkeypatch.setattr(sys, "argv", ["distilgpt2.py", *arguments])
    distilgpt2.main()
    return capsys.readouterr()


def test_the_command(theirs, tokenizer, monkeypatch, capsys):
    text, progress = run(monkeypatch, capsys, PROMPT, "--tokens", "8", "--temperature", "0")
    assert text == tokenizer.decode(greedy(theirs, tokenizer.encode(PROMPT), 8)) + "\n"
    assert "8/8" in progress
    tf.set_seed(0)
    sampled = run(monkeypatch, capsys, PROMPT, "--tokens", "8").out
    assert sampled.startswith(PROMPT) and sampled != text


def test_a_text_that_is_too_long_for_the_model(monkeypatch, capsys):
    with pytest.raises(SystemExit):
        run(monkeypatch, capsys, "--tokens", "1024")
    assert "more than 1024" in capsys.readouterr().err
