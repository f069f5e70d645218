"""The wire format, against the `onnx` package's own reader and writer."""

import io
import random

import numpy as np
import onnx
import pytest
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st

from minitf.io.files import limits
from minitf.io.onnx import protobuf
from minitf.io.onnx.schema import SCHEMA

DESCRIPTORS = {
    "Model": onnx.ModelProto, "Opset": onnx.OperatorSetIdProto, "Graph": onnx.GraphProto,
    "Entry": onnx.StringStringEntryProto, "Function": onnx.FunctionProto, "Node": onnx.NodeProto,
    "Attribute": onnx.AttributeProto, "Tensor": onnx.TensorProto, "Type": onnx.TypeProto,
    "ValueInfo": onnx.ValueInfoProto, "Holder": onnx.TypeProto.Sequence,
    "TensorType": onnx.TypeProto.Tensor, "Shape": onnx.TensorShapeProto,
    "Dimension": onnx.TensorShapeProto.Dimension,
}  # fmt: skip
INT64 = st.integers(-(2**63), 2**63 - 1)


def decoded(data, kind="Tensor"):
    return protobuf.decode(io.BytesIO(data), SCHEMA, kind)


@pytest.mark.parametrize("kind", SCHEMA)
def test_the_schema_is_onnxs(kind):
    for number, field in SCHEMA[kind].items():
        theirs = DESCRIPTORS[kind].DESCRIPTOR.fields_by_number[number]
        assert (theirs.name, theirs.is_repeated) == (field.name, field.is_repeated)
        if field.kind in ("float", "double"):
            assert theirs.type == getattr(theirs, f"TYPE_{field.kind.upper()}")


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(INT64), st.lists(INT64), st.lists(st.floats(width=32, allow_nan=False)), st.text(),
    st.binary(),
)  # fmt: skip
def test_both_ways(unpacked, packed, floats, text, raw):
    fields = {"dims": unpacked, "int64_data": packed, "float_data": floats, "name": text}
    theirs = onnx.TensorProto(**fields, raw_data=raw, doc_string="which we pass over")
    ours = decoded(data := theirs.SerializeToString())
    assert {name: list(ours.get(name, ())) for name in fields} == {
        name: list(value) for name, value in fields.items()
    }
    assert data[ours["raw_data"].start :][: ours["raw_data"].size] == raw

    theirs.ClearField("doc_string")
    written = b"".join(protobuf.encode(fields | {"raw_data": raw}, SCHEMA, "Tensor"))
    assert onnx.TensorProto.FromString(written) == theirs


def test_packed_numbers_that_straddle_the_pieces_in_which_they_are_read():
    rng = np.random.default_rng(0)
    values = rng.integers(-(2**63), 2**63, 30_000) >> rng.integers(0, 64, 30_000)
    data = onnx.TensorProto(int64_data=values.tolist()).SerializeToString()
    assert len(data) > 2 * 2**16
    np.testing.assert_array_equal(decoded(data)["int64_data"], values)


def test_a_field_may_come_both_packed_and_not():
    assert decoded(b"\x38\x01" + b"\x3a\x02\x02\x03" + b"\x38\x04")["int64_data"].tolist() == [
        1, 2, 3, 4,
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x08", "ends too soon"),
        (b"\x08" + b"\xff" * 11, "longer than 10 bytes"),
        (b"\x3a\x01\x80", "cut short"),
        (b"\x4a\xff\xff\xff\xff\x0f", "has only 0 left"),
        (b"\x4a" + b"\xff" * 9 + b"\x01", "a field of -1 bytes"),
        (b"\x22\x03abc", "part of a number"),
        (b"\x40\x01", "wrong type"),
        (b"\x00\x00", "no field starts like this"),
    ],
)
def test_damage_is_named(data, message):
    with pytest.raises(ValueError, match=message):
        decoded(data)


def test_limits(monkeypatch):
    deep = {}
    for _ in range(limits.MAX_JSON_DEPTH):
        deep = {"sequence_type": {"elem_type": deep}}
    with pytest.raises(ValueError, match="nested more than"):
        decoded(b"".join(protobuf.encode(deep, SCHEMA, "Type")), "Type")
    monkeypatch.setattr(limits, "MAX_PROTOBUF_FIELDS", 10)
    with pytest.raises(ValueError, match="over 10 fields"):
        decoded(b"\x0a\x00" * 11, "Graph")


def test_whatever_onnx_reads_of_random_bytes_we_read_alike_or_refuse():
    rng, agreed = random.Random(0), 0
    clean = onnx.TensorProto(dims=[3, -1], int64_data=[1, 300, -2], name="w").SerializeToString()
    for _ in range(3000):
        data = bytearray(clean)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            ours, theirs = decoded(data), onnx.TensorProto.FromString(bytes(data))
        except (ValueError, DecodeError):
            continue
        assert list(ours.get("dims", ())) == list(theirs.dims)
        assert list(ours.get("int64_data", ())) == list(theirs.int64_data)
        agreed += 1
    assert agreed > 300
