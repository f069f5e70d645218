LOOP = "for index, gradient in zip(indices, dy):\n        dx[index] += gradient"

MISTAKES = [
    ("6.1", "np.expand_dims(dy, axis)", "dy", "wrong axis"),
    ("6.1", "axis), shape)", "axis), shape) / shape[axis]", "not shared out"),
    ("6.1", "np.expand_dims(dy, axis)", "1.0", "multiplies it by dy"),
    ("6.1", "np.broadcast_to(np.expand_dims(dy, axis), shape)", "dy", "Every element"),
    ("6.2", "while dy.ndim", "if dy.ndim", "sum over a new axis missing"),
    ("6.2", "dy.sum(stretched, keepdims=True)", "dy", "needs a sum"),
    ("6.2", ", keepdims=True", "", "must stay"),
    ("6.2", "dy.sum(0)", "dy.mean(0)", "averages"),
    ("6.2", "dy.sum(0)", "dy[0]", "one copy"),
    ("6.3", "+= gradient", "= gradient", "index repeats"),
    ("6.3", LOOP, "dx[indices] += dy", "only once"),
    ("6.3", "+= gradient", "+= 1", "does not use dy"),
    ("6.3", "np.zeros(size)", "np.zeros(size, int)", "integers"),
    ("6.3", "np.zeros(size)", "np.zeros(max(indices) + 1)", "never picked"),
    ("6.4", "dy @ b.T", "dy @ b", "transpose is missing"),
    ("6.4", "a.T @ dy", "dy @ a.T", "wrong order"),
    ("6.4", "dy @ b.T, a.T @ dy", "a.T @ dy, dy @ b.T", "swapped"),
    ("6.4", "dy @ b.T", "dy * b.T", "matching elements"),
    ("6.4", "dy @ b.T", "dy @ a.T", "the other matrix"),
    ("6.4", ", a.T @ dy", "", "two gradients"),
]
