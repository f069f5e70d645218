"""The workloads as each library's users would write them.

Each module has `native(array)`, and `KERNELS`: by name, a function of native arrays. Its
`network(workload, images, labels, *kernels)` returns a function that takes a step and returns the
loss, or predicts. Other workloads name another such function as their `builder`. What a library
cannot do is missing, or None. onnxruntime has only `onnx_model`.
"""
