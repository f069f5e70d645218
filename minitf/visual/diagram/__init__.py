"""The tape as a graph of boxes and wires.

`graph` chooses the boxes, `cards` fills them, `rows` orders them, `placement` gives them
coordinates, and `svg` draws them. `page` adds `captions`, and a script to step through those.
"""
