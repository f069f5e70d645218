GUARDED = "tf.sqrt(tf.where(squares < 1, 1, squares))"

MISTAKES = [
    ("10.1", '"gentle"', '"costs"', "only sends back dy or 0"),
    ("10.1", '"gentle"', '"softened"', "slope is finite"),
    ("10.1", '"gentle"', "5", "in quotes"),
    ("10.2", GUARDED, "tf.where(squares < 1, 1, tf.sqrt(squares))", "still has a NaN"),
    ("10.2", GUARDED, "tf.sqrt(squares + 0.01)", "must not change"),
    ("10.2", GUARDED, "tf.sqrt(tf.stop_gradient(squares))", "route been cut"),
    ("10.3", "dy * (s + x * s * (1 - s))", "dy * s", "s as a constant"),
    ("10.3", "dy * (s", "(s", "multiply by dy"),
    ("10.3", "+ x * s", "+ s", "other factor"),
    ("10.4", "rearranged_softplus", "plain_softplus", "overflows in the value"),
    ("10.4", "tf.sigmoid(x)", "tf.exp(x) / (1 + tf.exp(x))", "overflows in the rule"),
    ("10.4", "* tf.sigmoid(x)", "/ (1 + tf.exp(-x))", "second derivative at -100"),
    ("10.4", "tf.sigmoid(x)", "tf.grad(rearranged_softplus)(x)", "corner at 0"),
    ("10.4", "tf.sigmoid(x)", "tf.sigmoid(-x)", "chain rule"),
    ("10.4", "dy * ", "", "multiply by dy"),
]
