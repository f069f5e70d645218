"""Sphinx settings."""

import inspect

import minitf

project = "minitf"
release = minitf.__version__
copyright = "the minitf authors"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.viewcode"]
exclude_patterns = ["_build"]
default_role = "code"
myst_heading_anchors = 2

html_theme = "furo"
html_title = "minitf"

add_module_names = False
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
toc_object_entries_show_parents = "hide"


def _as_written(app, kind, name, thing, options, signature, returns):
    """Show `TensorLike` and the other aliases by name, not as the long unions behind them."""
    if kind not in ("function", "method"):
        return None
    written = inspect.signature(thing)
    parameters = [p for p in written.parameters.values() if p.name not in ("self", "cls")]
    shown = [
        p.replace(annotation=_Text(p.annotation)) if p.annotation is not p.empty else p
        for p in parameters
    ]
    result = None if written.return_annotation is written.empty else str(written.return_annotation)
    return str(inspect.Signature(shown)), result


class _Text(str):
    __repr__ = str.__str__


def _skip_aliases(app, kind, name, thing, skip, options):
    """`dense` is `Dense` again."""
    return True if inspect.isclass(thing) and name != thing.__name__ else None


def setup(app):
    app.connect("autodoc-skip-member", _skip_aliases)
    app.connect("autodoc-process-signature", _as_written)
