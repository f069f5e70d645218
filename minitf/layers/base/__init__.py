"""What every layer is made of: its weights, its call, and the stand-ins that draw a graph."""
