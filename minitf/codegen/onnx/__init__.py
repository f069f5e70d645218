"""A program as an ONNX file.

1. `open_batch` compares traces at several batch sizes, to find the sizes that follow the batch.
2. `lowering` goes through the instructions, and `rules/` has the ONNX nodes for each primitive.
3. `file` names the nodes that the outputs need, and writes them out with the weights.
"""
