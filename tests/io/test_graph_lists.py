"""Tensor lists, tensor arrays and hash tables in TensorFlow's graphs."""

import itertools
import pickle
import random
import tracemalloc

import numpy as np
import pytest

import minitf as tf
from minitf.core.recorders import Recorder
from minitf.io.graph.tensor_list import TensorList
from minitf.io.tensorflow import list_ops, lookup_ops
from tests.io.graph_building import graph, node, shape, signature

ROWS = [[1.0, 2], [3, 4], [5, 6]]
FLOAT = {"element_dtype": "DT_FLOAT"}


class Call:
    """A node, whose inputs are constants and other calls. `call[1]` is its second output."""

    def __init__(self, op, *inputs, **attributes):
        self.op, self.inputs, self.attributes = op, inputs, attributes

    def __getitem__(self, number):
        return Call("Identity", (self, number))

    def walk(self):
        yield self
        for x in self.inputs:
            if isinstance(x := x[0] if isinstance(x, tuple) else x, Call):
                yield from x.walk()


def model_of(call):
    names, weights, numbers = {each: f"n{id(each)}" for each in call.walk()}, {}, itertools.count()

    def source(x):
        if isinstance(x, tuple | Call):
            return f"{names[x[0]]}:{x[1]}" if isinstance(x, tuple) else names[x]
        weights[name := f"c{next(numbers)}"] = x
        return name

    nodes = [node(names[c], c.op, *map(source, c.inputs), **c.attributes) for c in names]
    nodes += [node(name, "Const") for name in weights]
    return graph(nodes, weights, signature=signature(y=names[call]))


def stack(xs, element_shape=-1, **attributes):
    return Call("TensorListStack", xs, element_shape, **attributes)


def reserve(length, element_shape=-1):
    return Call("TensorListReserve", element_shape, length, **FLOAT)


def array(length, **attributes):
    return Call("TensorArrayV3", length, dtype="DT_FLOAT", **attributes)


LIST, EMPTY = Call("TensorListFromTensor", ROWS, [-1]), Call("EmptyTensorList", [2], -1, **FLOAT)
PIECES = Call("TensorListSplit", ROWS, [-1, 2], [1, 0, 2])
CHANGED = Call("TensorListSetItem", LIST, 1, [0.0, 9])
THREE, GROWING = array(3, element_shape=shape(2)), array(0, dynamic_size=True)
WRITTEN = Call("TensorArrayWriteV3", THREE, 1, [7.0, 8], THREE[1])
SPREAD = Call("TensorArrayScatterV3", GROWING, [3, 0, 1], ROWS, GROWING[1])
SPLIT = Call("TensorArraySplitV3", GROWING, ROWS, [2, 1], GROWING[1])
UNIQUE = Call("Unique", Call("Abs", [1.0, -1, 2]))
CASES = [
    (stack(LIST, num_elements=3), ROWS),
    (Call("Sub", stack(CHANGED), stack(LIST)), [[0, 0], [-3, 5], [0, 0]]),
    (stack(EMPTY), np.zeros((0, 2))),
    (stack(reserve(2, [-1, 1]), [3, -1]), np.zeros((2, 3, 1))),
    (stack(Call("TensorListSetItem", reserve(2), 1, [4.0])), [[0], [4]]),
    (stack(Call("TensorListSetItem", EMPTY, 1, [4.0, 5], resize_if_index_out_of_bounds=True)),
     [[0, 0], [4, 5]]),
    (stack(Call("TensorListPushBack", LIST, [7.0, 8])), [*ROWS, [7, 8]]),
    (stack(Call("TensorListPopBack", LIST, -1)), ROWS[:2]),
    (Call("TensorListPopBack", LIST, -1)[1], ROWS[2]),
    (stack(Call("TensorListResize", Call("TensorListResize", LIST, 1), 2)), [[1, 2], [0, 0]]),
    (Call("TensorListGetItem", LIST, 2, -1), ROWS[2]),
    (Call("TensorListGather", LIST, [2, 0, 2], -1), [ROWS[2], ROWS[0], ROWS[2]]),
    (Call("TensorListLength", reserve(200_000)), 200_000),
    (Call("TensorListElementShape", PIECES, shape_type="DT_INT32"), [-1, 2]),
    (stack(Call("TensorListScatter", [1.0, 2], [2, 0], -1)), [2, 0, 1]),
    (stack(Call("TensorListScatterV2", [1.0, 2], [2, 0], -1, 4)), [2, 0, 1, 0]),
    (stack(Call("TensorListScatterIntoExistingList", LIST, [[9.0, 9]], [0])), [[9, 9], *ROWS[1:]]),
    (Call("TensorListConcat", PIECES), ROWS),
    (Call("TensorListConcat", PIECES)[1], [1, 0, 2]),
    (Call("TensorListConcatV2", reserve(2), [-1, 1], [2, 1]), [[0], [0], [0]]),
    (Call("TensorListConcatV2", reserve(0), [-1, 3], [0]), np.zeros((0, 3))),
    (Call("TensorArrayReadV3", THREE, 1, WRITTEN), [7, 8]),
    (Call("TensorArrayGatherV3", THREE, [0, 1], WRITTEN), [[0, 0], [7, 8]]),
    (Call("TensorArraySizeV3", GROWING, SPREAD), 4),
    (Call("TensorArrayConcatV3", GROWING, SPREAD), [3, 4, 5, 6, 0, 0, 1, 2]),
    (Call("TensorArrayConcatV3", GROWING, SPLIT)[1], [2, 1]),
    # Unique cannot be compiled, so each of these runs in two parts.
    (stack(Call("TensorListSetItem", reserve(1), 0, UNIQUE)), [[1, 2]]),
    (Call("TensorArrayGatherV3", THREE, [1, 2],
          Call("TensorArrayWriteV3", THREE, 2, UNIQUE, WRITTEN)), [[7, 8], [1, 2]]),
]  # fmt: skip


@pytest.mark.parametrize(("call", "expected"), CASES, ids=[call.op for call, _ in CASES])
def test_value(call, expected):
    model = model_of(call)
    for _ in range(4):
        y = model([])
        assert (y.shape, y.array()) == (np.shape(expected), np.asarray(expected).tolist())


def test_every_list_op_has_a_case():
    used = {each.op for call, _ in CASES for each in call.walk()}
    assert {*list_ops.LISTS, *list_ops.ARRAYS} - used == {"TensorArrayCloseV3"}
    nodes = [node("n", "Const"), node("a", "TensorArrayV3", "n", dtype="DT_FLOAT")]
    nodes += [node("close", "TensorArrayCloseV3", "a"), node("y", "Neg", "n", "^close")]
    assert graph(nodes, {"n": 2})([]).item() == -2


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (reserve(2**31 - 1), ValueError, "cannot have 2147483647 items"),
        (reserve(-1), ValueError, "cannot have -1 items"),
        (Call("TensorListScatter", [1.0], [10**9], -1), ValueError, "cannot have"),
        (Call("TensorListFromTensor", np.zeros((10**9, 0)), -1), ValueError, "cannot have"),
        (stack(reserve(1000, [2**20, 2**20])), ValueError, "stack: "),
        (stack(reserve(1)), ValueError, "shape of the items is not known"),
        (stack(LIST, num_elements=2), ValueError, "a list of 2 items, but it has 3"),
        (Call("TensorListGetItem", LIST, -1, -1), IndexError, "index -1 is outside a list of 3"),
        (Call("TensorListSetItem", LIST, 3, [1.0]), IndexError, "index 3 is outside"),
        (Call("TensorListSetItem", LIST, 0, 1.0), ValueError, "cannot hold"),
        (Call("TensorListPopBack", EMPTY, -1), IndexError, "list of 0 items"),
        (Call("TensorListSplit", ROWS, -1, [4, -1]), ValueError, "must add up"),
        (Call("TensorListScatter", ROWS, [0], -1), ValueError, "does not have 1 rows"),
        (Call("TensorArrayWriteV3", THREE, 3, [1.0, 2], 0.0), IndexError, "index 3 is outside"),
        (Call("TensorArrayReadV3", ROWS, 0, 0.0), TypeError, "cannot be a Tensor"),
        (stack(ROWS), TypeError, "must be a list"),
        (Call("Shape", LIST), TypeError, "cannot be a TypedList"),
    ],
)
def test_misuse(call, kind, message):
    with pytest.raises(kind, match=message):
        model_of(call)([])


def test_execute_gives_a_list_as_a_python_list():
    assert [row.array() for row in model_of(LIST)([])] == ROWS


def test_every_version_of_a_list_keeps_its_items():
    rng, versions = random.Random(0), [(TensorList(range(300)), list(range(300)))]
    for step in range(100):
        ours, plain = rng.choice(versions)
        index, length = rng.randrange(len(plain)), rng.randrange(1, 600)
        versions.append(
            (ours.with_item(index, -step), [*plain[:index], -step, *plain[index + 1 :]])
        )
        versions.append((ours.resized(length), (plain + [None] * length)[:length]))
    assert all(list(ours) == plain for ours, plain in versions[::5])


def test_a_changed_list_shares_nearly_all_of_its_memory():
    versions = [TensorList(range(20_000))]
    tracemalloc.start()
    try:
        versions += [versions[0].with_item(index, 0) for index in range(0, 20_000, 200)]
        assert tracemalloc.get_traced_memory()[0] < 1e6  # whole copies would take 16 MB
    finally:
        tracemalloc.stop()


def test_the_gradient_through_a_list_is_not_quadratic():
    class Counter(Recorder):
        numbers = 0

        def record(self, call):
            self.numbers += call.output.size

    nodes = [node("x", "Placeholder"), node("open", "Const")]
    nodes += [node("xs", "TensorListFromTensor", "x", "open")]
    model = graph([*nodes, node("y", "TensorListStack", "xs", "open")], {"open": -1})
    x = tf.range(0, 512, 1, "float32")
    with Counter() as counter:
        gradient = tf.grad(lambda x: (model(x) ** 2).sum())(x)
    assert gradient.array() == (2 * x).array()
    assert 512 < counter.numbers < 512 * 100


TYPES = {"key_dtype": "DT_STRING", "value_dtype": "DT_INT64"}
WORDS = {"keys": ["a", "b"], "values": [5, 6], "default": -1}
LOOKUP = [node("x", "Placeholder", dtype="DT_STRING"), node("default", "Const")]


def filling(*extra, table="HashTableV2", fill="LookupTableImportV2", values="values"):
    nodes = [node("keys", "Const"), node("values", "Const"), node("table", table, **TYPES)]
    return [*nodes, *extra, node("fill", fill, "table", "keys", values)]


def by_name(initializer, version="V2", **changes):
    nodes = [*LOOKUP, node("table", f"HashTable{version}", **TYPES)]
    nodes += [node("y", f"LookupTableFind{version}", "table", "x", "default")]
    nodes += [node("size", f"LookupTableSize{version}", "table")]
    return graph(nodes, WORDS | changes, modelInitializer={"node": initializer})


@pytest.mark.parametrize("fill", lookup_ops.FILLERS)
def test_a_table_is_found_by_its_name(fill):
    version = "V2" if fill.endswith("V2") else ""
    model = by_name(filling(table=f"HashTable{version}", fill=fill), version)
    for each in [model] * 4 + [pickle.loads(pickle.dumps(model))]:
        for words, numbers in (([["b", "?"]], [[6, -1]]), ([["a", "b"]], [[5, 6]])):
            y, size = each(words)
            assert (y.array(), y.dtype, size.item()) == (numbers, "int64", 2)
    assert list(model.weights) == ["default"]


def by_id(given):
    nodes = [*LOOKUP, node("t", "Placeholder", dtype="DT_RESOURCE")]
    nodes += [node("y", "LookupTableFindV2", "t", "x", "default")]
    inputs = {"t:0": {"name": "t:0", "dtype": "DT_RESOURCE", "resourceId": 7}, "x": {"name": "x:0"}}
    return graph(
        nodes,
        WORDS,
        signature={"inputs": inputs},
        modelInitializer={"node": filling()},
        initializerSignature={"outputs": {"out": {"name": "table:0", "resourceId": given}}},
    )


def test_a_table_is_found_by_its_id_and_is_no_input():
    model = by_id(7)
    assert [info.name for info in model.inputs] == ["x"] and model(["b"]).array() == [6]


def test_a_graph_may_fill_its_own_table():
    find = node("y", "LookupTableFindV2", "table", "x", "default", "^fill")
    assert graph([*LOOKUP, *filling(), find], WORDS)(["a", "z"]).array() == [5, -1]


CASTS = [node(f"cast{i}", "Cast", "values", DstT="DT_INT64") for i in range(50)]


def counting(stop):
    extra = [node(name, "Const") for name in ("start", "stop", "step")]
    extra.append(node("count", "Range", "start", "stop", "step"))
    return by_name(filling(*extra, values="count"), start=0, stop=stop, step=1)


def test_an_initializer_may_number_its_keys():
    assert counting(2)(["b", "a"])[0].array() == [1, 0]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: by_id(8), "'t' is a resource that no initializer gives"),
        (lambda: by_name([])(["a"]), "no 'modelInitializer' has filled it"),
        (lambda: by_name(filling(), keys=["a", "a"]), "key 'a' has two values"),
        (lambda: by_name(filling(), keys=["a"]), r"keys have shape \(1,\)"),
        (lambda: by_name(filling(), values=[0.5, 1]), "takes int64"),
        (lambda: by_name(filling(node("big", "Tile", "keys", "values"))), "Tile is not supported"),
        (lambda: counting(2**30), "far more values"),
        (lambda: by_name(filling(*CASTS), keys=["a"] * 10**5, values=[1] * 10**5), "far more"),
    ],
)
def test_bad_tables(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
