"""The runner of graph models, which knows nothing of their formats.

A format's reader makes a `Graph`: nodes that read and write values by name. A `schedule` runs the
nodes that some outputs need. The body of a loop or a branch is a schedule too.
"""
