"""What layers and `compile` take by name: activations, initializers, losses and the like."""
