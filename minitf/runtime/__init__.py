"""Watching and managing a running program: its memory and its time."""
