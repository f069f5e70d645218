"""The rows of the table of ONNX's ops, a family in each file. `op.py` says how to write one."""
