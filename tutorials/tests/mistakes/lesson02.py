PRODUCT_RULE = "a.slope * b.value + a.value * b.slope"

MISTAKES = [
    ("2.1", PRODUCT_RULE, "a.slope * b.slope", "grey corner"),
    ("2.1", PRODUCT_RULE, "a.slope * b.value", "one strip"),
    ("2.1", PRODUCT_RULE, "a.slope * a.value + b.value * b.slope", "*other*"),
    ("2.1", "return Dual(", "return (", "should be a Dual"),
    ("2.2", " * a.slope", "", "only the local slope"),
    ("2.2", "math.cos", "-math.cos", "sign"),
    ("2.2", "math.cos(a.value)", "math.cos(a.slope)", "not on its slope"),
    ("2.3", "1.0", "0.0", "constant"),
    ("2.3", ".slope", ".value", "value of f"),
    ("2.3", ".slope", "", "still a Dual"),
    ("2.3", "Dual(x, 1.0)", "x", "plain number"),
    ("2.4", "1.0 if i == moving else 0.0", "1.0", "at once"),
    ("2.4", "i == moving", "i <= moving", "stand still again"),
    ("2.4", "f(inputs).slope", "f(inputs).slope + 0 * f(inputs).value", "Fewer will do"),
    ("2.4", "i == moving", "xs[i] == xs[moving]", "by its position"),
]
