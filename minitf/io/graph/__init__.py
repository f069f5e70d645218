"""Graph models: frozen TensorFlow graphs, as the TensorFlow.js converter writes them."""
