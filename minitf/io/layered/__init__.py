"""Layers models: the Keras topology that TensorFlow.js writes, and the weights that go with it.

To load one, `assembling` has `remaking` make each layer and `matching` find its weights, and then
`joining` calls the layers as the `wiring` says. To save one, `describing` writes the topology.
"""
