MISTAKES = [
    ("1.1", "/ (2 * h)", "/ h", "2h apart"),
    ("1.1", "/ (2 * h)", "/ 2 * h", "parentheses"),
    ("1.1", "f(x + h) - f(x - h)", "f(x - h) - f(x + h)", "sign"),
    ("1.1", "return (", "(", "`return` missing"),
    ("1.1", "(f(x + h) - f(x - h)) / (2 * h)", "(f(x + h / 2) - f(x - h / 2)) / h", "whole step"),
    ("1.1", "(f(x + h) - f(x - h))", "f(x + h) - f(x - h)", "whole rise"),
    ("1.2", "abs(method(f, x, h) - truth)", "method(f, x, h) - truth", "negative error"),
    ("1.2", "min(steps, key=lambda h: abs(method(f, x, h) - truth))", "min(steps)", "rounding"),
    ("1.3", "(1 / 3)", "(1 / 2)", "too small"),
    ("1.3", "1.2e-7 ** (1 / 3)", "0.1", "too large"),
]
