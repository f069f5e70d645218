"""A rule for each primitive: `rule(g, y, *inputs, **attrs)` adds the nodes that compute `y`.

`g` is the `Lowering`. A rule returns a wire, or a `Held` if the axes are in another order.
"""
