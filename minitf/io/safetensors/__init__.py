"""The safetensors format: a length of 8 bytes, a JSON header that long, and the tensors' bytes.

`header` checks what a file says of itself, `reading` makes tensors of it, and `writing` makes one.
"""
