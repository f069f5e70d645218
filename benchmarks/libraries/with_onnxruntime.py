import functools
import os

import onnxruntime


def onnx_model(workload):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    options.log_severity_level = 3  # errors
    session = onnxruntime.InferenceSession(workload.path, options)
    return functools.partial(session.run, None, workload.feeds)
