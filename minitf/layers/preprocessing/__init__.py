"""Layers that turn raw data into numbers, and are saved with the model that needs them."""
