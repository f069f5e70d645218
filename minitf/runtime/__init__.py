"""Watching and managing a running program: its memory, its time and its NaNs."""
