"""Released programs keep working: a public name or parameter may be added, but never changed."""

import pytest

import minitf as tf
from minitf.layers.catalog.affine import Affine
from tests import public_api


def test_nothing_that_was_released_has_changed():
    assert sorted(public_api.broken()) == []


def test_everything_public_is_pinned():
    """If it is meant to be public for good, run `python -m tests.public_api`. If not, hide it."""
    assert sorted(public_api.unpinned()) == []


@pytest.mark.parametrize(
    ("replacement", "is_a_break"),
    [
        (lambda x, axis=None, keep_dims=False, more=1: x, False),
        (lambda x, axis=None, keepdims=False: x, True),
        (lambda x, keep_dims=False, axis=None: x, True),
        (lambda x, axis=0, keep_dims=False: x, True),
        (lambda x, axis=None, keep_dims=False, *, more: x, True),
    ],
)
def test_a_break_is_noticed(replacement, is_a_break, monkeypatch):
    monkeypatch.setattr(replacement, "__module__", "minitf")
    monkeypatch.setattr(tf, "sum", replacement)
    assert public_api.broken() == (
        {"tf.sum(x, axis=None, keep_dims=False)"} if is_a_break else set()
    )
    assert len(public_api.unpinned()) == 1


def test_a_changed_default_behind_a_layers_common_keywords_is_noticed(monkeypatch):
    monkeypatch.setitem(Affine.__init__.__kwdefaults__, "use_bias", False)
    assert "tf.layers.Dense takes use_bias=True" in public_api.broken()
