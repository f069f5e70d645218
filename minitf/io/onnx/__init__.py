"""ONNX files.

`protobuf` reads and writes the bytes, by the `schema`. `reading` makes a `Graph` of the messages,
binding each node to its row in the `table` of ops. The rows are in `ops/`.
"""
