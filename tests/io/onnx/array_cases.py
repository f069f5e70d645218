"""One-node models for the ops in `io/onnx/ops/arrays`. A list of integers is an int64 input."""

import numpy as np
from onnx import TensorProto as Type
from onnx import numpy_helper

from tests.io.onnx.building import one_node

NEWEST = 29
LOW, HIGH = -(2**63), 2**63 - 1
_generator = np.random.default_rng(0)


class Case:
    """It gives what onnxruntime does, unless something else is `wanted`."""

    def __init__(self, op, *inputs, wanted=None, **options):
        self.op, self.options = op, options
        self.inputs = [x if x is None else np.asarray(x) for x in inputs]
        self.wanted = None if wanted is None else [np.asarray(wanted)]

    def built(self):
        return one_node(self.op, self.inputs, **self.options)

    def __str__(self):
        return self.op


def floats(*shape, low=-2, high=2):
    return _generator.uniform(low, high, shape).astype(np.float32)


f32, i8, u8, i32, u32 = np.float32, np.int8, np.uint8, np.int32, np.uint32
X, ROW, CUBE, NOTHING = floats(2, 3), floats(3), floats(2, 3, 2), floats(2, 0)
POSITIVE = floats(2, 3, low=0.1, high=0.9)
ODD = f32([-np.inf, -2.5, -0.0, 0.5, 1.5, np.inf, np.nan])
TIES = i32([[3, 1, 3, 1], [-(2**31), 2, 2, 0]])
FLAGS, OTHER_FLAGS = np.array([True, False, True]), np.array([[True], [False]])
TEXT = np.array(["b", "é", "b"], object)
DIVIDENDS, DIVISORS = [[7], [-7], [0], [-6], [-1], [2**53 + 1]], [2, -2, 3, -8]
ELEMENTARY = [
    "Abs", "Acos", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Erf", "Exp", "Identity", "Log",
    "Neg", "Reciprocal", "Sin", "Sinh", "Sqrt", "Tan", "Tanh",
]  # fmt: skip
REDUCTIONS = [
    "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
    "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare",
]  # fmt: skip
COMPARISONS = ["Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"]

ELEMENTWISE = [
    *(Case(op, POSITIVE) for op in ELEMENTARY),
    Case("Acosh", POSITIVE + 1),
    Case("Expm1", X, opset=NEWEST, wanted=np.expm1(X)),
    Case("Log1p", POSITIVE, opset=NEWEST, wanted=np.log1p(POSITIVE)),
    *(Case(op, ODD) for op in ["Ceil", "Floor", "Round", "Sign", "IsNaN", "IsInf"]),
    Case("IsInf", ODD, detect_negative=0),
    Case("IsInf", ODD, detect_positive=0),
    *(Case(op, X, ROW, opset=7) for op in ["Add", "Sub", "Mul", "Div"]),
    *(Case(op, u8([200, 3]), u8([100, 7])) for op in ["Add", "Sub", "Mul", "Div"]),
    *(Case(op, i8([-128, 5])) for op in ["Abs", "Neg"]),
    *(Case(op, X, ROW, floats()) for op in ["Max", "Min", "Sum"]),
    Case("Mean", X, POSITIVE),
    Case("Div", DIVIDENDS, DIVISORS),
    Case("Mod", DIVIDENDS, DIVISORS),
    Case("Mod", DIVIDENDS, DIVISORS, fmod=1, wanted=np.fmod(DIVIDENDS, DIVISORS)),
    Case("Mod", X * 4, ROW, fmod=1),
    Case("Pow", POSITIVE, ROW),
    Case("Pow", X, [1, 2, 3]),
    Case("Pow", [2, 10, 2**24 + 1], [3, 0.5, 1]),
    Case("Pow", i32([2, -3]), [10, 3]),
    Case("Clip", X, opset=7, min=-0.5),
    Case("Clip", X, None, f32(0.5)),
    Case("Clip", X, f32(1), f32(-1)),
    Case("Clip", [HIGH, LOW, 4], LOW + 1, HIGH - 1),
    *(Case(op, [[HIGH], [HIGH - 1]], [HIGH - 1, 0]) for op in COMPARISONS),
    Case("Equal", TEXT, TEXT[:1]),
    *(Case(op, FLAGS, OTHER_FLAGS) for op in ["And", "Or", "Xor"]),
    Case("Not", FLAGS),
    Case("Where", OTHER_FLAGS, X, ROW),
    *(Case(f"Bitwise{op}", [[LOW], [HIGH], [12]], [-1, HIGH, 10]) for op in ["And", "Or", "Xor"]),
    Case("BitwiseNot", u8([0, 200])),
    Case("BitShift", u32([2**31 + 3]), u32([0, 1, 31]), direction="LEFT"),
    Case("BitShift", [LOW], [1, 63, 64, -1], direction="RIGHT", wanted=[LOW // 2, -1, -1, -1]),
    Case("BitShift", [1], [63, 64, -1], direction="LEFT", wanted=[LOW, 0, 0]),
]

CASTS = [
    *(Case("Cast", X * 50, to=to) for to in [Type.INT8, Type.INT64, Type.DOUBLE]),
    *(Case("Cast", [-1, 300, 2**32 + 5], to=to) for to in [Type.UINT8, Type.INT32, Type.UINT32]),
    Case("Cast", ODD, to=Type.BOOL),
    Case("Cast", FLAGS, to=Type.FLOAT16),
    Case("Cast", f32([2049, 2051, 65519, 65520, np.nan]), to=Type.FLOAT16),
    Case("Cast", [257, 259], to=Type.BFLOAT16, wanted=f32([256, 260])),
    Case("CastLike", [-1, 300], u8([])),
    Case("BitCast", ODD, to=Type.UINT32, wanted=ODD.view(u32)),
    Case("BitCast", np.int16(0x3FC0), to=Type.BFLOAT16, wanted=f32(1.5)),
]

FOLDS = [
    *(Case(op, POSITIVE, opset=11, axes=[-1], keepdims=0) for op in REDUCTIONS),
    *(Case(op, POSITIVE) for op in REDUCTIONS),
    *(Case(op, NOTHING, [1]) for op in REDUCTIONS if op != "ReduceMean"),
    *(Case(op, i32([[-7, 2], [3, 4]]), [1]) for op in ["ReduceL2", "ReduceMean", "ReduceProd"]),
    Case("ReduceL2", f32([[0, 0], [3, 4]]), [1]),
    Case("ReduceSumSquare", X, noop_with_empty_axes=1, wanted=X * X),
    Case("ReduceMax", i8([]), wanted=i8([-128])),
    Case("ReduceMin", FLAGS),
    *(Case(op, TIES, axis=-1, select_last_index=1) for op in ["ArgMax", "ArgMin"]),
    *(Case(op, TIES, keepdims=0) for op in ["ArgMax", "ArgMin"]),
    Case("CumSum", X, -1, exclusive=1, reverse=1),
    Case("CumProd", X, 1, wanted=X.cumprod(1)),
    Case("LogCumSumExp", X, axis=-1, wanted=np.logaddexp.accumulate(X, -1)),
    Case("LogCumSumExp", f32([-np.inf, -900, 900, np.inf]), wanted=[-np.inf, -900, 900, np.inf]),
    Case("TopK", CUBE, outputs=2, opset=9, k=2, axis=1),
    Case("TopK", X, [2], outputs=2, largest=0),
    *(Case("TopK", TIES, [3], outputs=2, largest=largest) for largest in [0, 1]),
]

ARRANGEMENTS = [
    Case("Shape", CUBE, start=-2, end=9),
    Case("Shape", floats()),
    Case("Size", CUBE),
    Case("Reshape", CUBE, [0, -1]),
    Case("Reshape", NOTHING, [0, 5], allowzero=1),
    *(Case("Flatten", CUBE, axis=axis) for axis in [0, -1, 3]),
    Case("Squeeze", floats(1, 2, 1)),
    Case("Squeeze", floats(1, 2, 1), [-1]),
    Case("Squeeze", floats(1, 2, 1), opset=11, axes=[0]),
    Case("Unsqueeze", X, [-1, 0]),
    Case("Unsqueeze", X, opset=11, axes=[3, 1]),
    Case("Transpose", CUBE),
    Case("Transpose", CUBE, perm=[1, 2, 0]),
    Case("Expand", floats(3, 1), [2, 1, 2]),
    Case("Tile", X, [2, 1]),
    *(Case("DepthToSpace", floats(1, 8, 1, 2), blocksize=2, mode=m) for m in ["DCR", "CRD"]),
    Case("SpaceToDepth", floats(1, 2, 2, 4), blocksize=2),
    Case("Concat", X, NOTHING, POSITIVE, axis=-1),
    Case("StringConcat", TEXT, TEXT[:1]),
    Case("Split", X, outputs=2, opset=13),
    Case("Split", X, outputs=2, opset=11, axis=1, split=[1, 2]),
    Case("Split", X, [2, 0, 1], outputs=3, axis=-1),
    Case("Split", floats(7), outputs=3, num_outputs=3),
    Case("Slice", X, opset=9, starts=[1], ends=[1000], axes=[1]),
    Case("Slice", CUBE, [0, -2], [HIGH, HIGH]),
    Case("Slice", X, [-1, -9], [LOW, LOW], [-1, 0], [-2, -1]),
    Case("Slice", X, [1], [HIGH], [1], [HIGH], wanted=X[:, 1:2]),
    Case("Slice", X, [2], [1], [1]),
    Case("Pad", X, opset=10, pads=[1, 0, 0, 2], value=1.5),
    Case("Pad", X, [-1, 2], f32(3), [-1]),
    Case("Pad", [1, 2, 3], [-4, 2], 9, wanted=[9]),
    Case("Pad", FLAGS, [1, 1]),
    *(Case("Pad", X, [1, 2, 0, 1], mode=mode) for mode in ["reflect", "edge", "wrap"]),
    Case("Pad", floats(5), [-1, 2], mode="reflect"),
    Case("CenterCropPad", floats(5, 2), [5, 2], axes=[-1, 0]),
    Case("Trilu", X),
    Case("Trilu", CUBE, -1, upper=0),
]

_REPEATS = [[1], [-1], [0], [1], [1]]
INDEXING = [
    Case("Gather", X, [[-1, 0], [2, 2]], axis=-1),
    Case("Gather", [5, HIGH], -1),
    Case("Gather", NOTHING, i32([]), axis=1),
    Case("GatherElements", X, [[-1, 0, 0, 1]], axis=1),
    Case("GatherND", CUBE, [[1, -1], [0, 0]]),
    Case("GatherND", CUBE, [[[2], [0]], [[-1], [1]]], batch_dims=1),
    Case("ReverseSequence", floats(3, 2), [2, 3]),
    Case("ReverseSequence", CUBE, [3, 1], batch_axis=0, time_axis=1),
    Case("Compress", X, FLAGS),
    Case("Compress", X, [False, True], axis=-1),
    Case("NonZero", TIES - 3),
    Case("Unique", TIES.astype(np.int64), outputs=4),
    Case("Unique", i8([[2, 1, 2], [0, 5, 0]]), outputs=4, axis=-1, sorted=0),
    Case("Unique", TEXT, outputs=2),
    Case("Scatter", X, [[1, 0]], floats(1, 2), opset=9),
    *(
        Case("ScatterElements", X, [[2, -1, 2], [0, 1, 0]], floats(2, 3), axis=1, reduction=how)
        for how in ["add", "mul", "max", "min"]
    ),
    Case("ScatterND", X, [[1, -1], [0, 0]], floats(2)),
    *(Case("ScatterND", X, _REPEATS, floats(5, 3), reduction=how) for how in ["add", "mul", "min"]),
    Case("ScatterND", i8([100, -4]), [[0], [1]], i8([120, 1]), reduction="mean", wanted=[110, -2]),
    Case("TensorScatter", CUBE, floats(2, 2, 2), opset=24),
    Case("TensorScatter", CUBE, floats(2, 2, 2), [2, 1], opset=24, mode="circular"),
]

CREATION = [
    Case("ConstantOfShape", [2, 0]),
    Case("ConstantOfShape", [2, 3], value=numpy_helper.from_array(np.array([HIGH]))),
    Case("Range", 10, 3, -3),
    Case("Range", i32(5), i32(1), i32(1)),
    Case("Range", f32(0.5), f32(2), f32(0.4)),
    Case("EyeLike", X, k=1),
    Case("EyeLike", X, k=-1, dtype=Type.INT64),
    Case("OneHot", [[0, -1], [3, -4]], 3, f32([2, 5]), axis=1),
    Case("OneHot", [1, -1], f32(2.5), [0, 1], opset=9, wanted=[[0, 1], [0, 0]]),
]

CASES = ELEMENTWISE + CASTS + FOLDS + ARRANGEMENTS + INDEXING + CREATION

# Each with words from its error.
FAULTS = [
    (Case("Div", [1], [0]), "divisor of 0"),
    (Case("Cast", X, to=Type.STRING), "between text and numbers"),
    (Case("Cast", X, to=Type.FLOAT8E5M2), "float8 is not supported"),
    (Case("Cast", [-1], to=Type.UINT64), "uint64"),
    (Case("Cast", 1e19, to=Type.UINT64), "uint64"),
    (Case("ReduceMin", np.uint64([])), "uint64"),
    (Case("BitCast", X, to=Type.INT8), "float32 as int8"),
    (Case("Reshape", X, [1, 6, 0]), "copies a size"),
    (Case("Reshape", X, f32([6])), "a few integers"),
    (Case("Flatten", X, axis=3), "axis 3"),
    (Case("Unsqueeze", X, [0, -4]), "each axis once"),
    (Case("DepthToSpace", floats(1, 3, 1, 1), blocksize=2), "3 channels"),
    (Case("SpaceToDepth", floats(1, 1, 3, 2), blocksize=2), "3 by 2 pixels"),
    (Case("Split", X, outputs=2, num_outputs=2**40), "2 outputs"),
    (Case("Split", X, [1, 1], outputs=3), "2 sizes for 3"),
    (Case("Slice", X, [0, 0], [1]), "differ in length"),
    (Case("Slice", X, [0, 0], [1, 1], [1, -1]), "one axis twice"),
    (Case("Slice", X, [0], [1], [0], [0]), "step"),
    (Case("Pad", X, [1, 1]), "two for each"),
    (Case("Pad", ROW, [-2, -2]), "take off more"),
    (Case("Gather", X, [-3]), "at least -2 and below 2"),
    (Case("Gather", X, [0.5]), "int32 or int64"),
    (Case("GatherElements", X, [[0], [0], [0]], axis=1), "below 2"),
    (Case("GatherND", X, [[0, 0, 0]]), "name no slices"),
    (Case("ReverseSequence", X, [1, 1, 3]), "sequence_lens"),
    (Case("ScatterND", X, [[0]], floats(1, 2)), "updates"),
    (Case("TensorScatter", CUBE, floats(2, 2, 2), [2, 0]), "write_indices"),
    (Case("Range", 0, 1, 0), "steps of 0"),
    (Case("SequenceAt", X, 0), "must be a sequence"),
    (Case("SplitToSequence", NOTHING.reshape(0, 10**9), axis=1), "over the limit"),
    (Case("Range", 0, HIGH, 1), "too large"),
    (Case("ConstantOfShape", [2**31, 2**31]), "too large"),
    (Case("Expand", X, [2**50, 1, 1]), "too large"),
    (Case("Tile", X, [2**50, 1]), "too large"),
    (Case("OneHot", [0], 2**50, [0, 1]), "too large"),
    (Case("Pad", ROW, [2**50, 0], mode="edge"), "too large"),
    (Case("RandomNormal", shape=[2**50]), "too large"),
]
