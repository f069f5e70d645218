"""Tools built on the two modes in `core`: other ways to ask for, state and check a derivative."""
