"""The layers of `tf.layers`, a family to a file."""
