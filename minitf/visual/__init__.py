"""Seeing the autodiff: the tape as data, as a picture, as a page and as code."""
