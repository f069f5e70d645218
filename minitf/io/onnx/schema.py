"""The messages of an ONNX file, as far as we need them. Any other field is passed over."""

from __future__ import annotations

from minitf.io.onnx.protobuf import Field


def _fields(**fields: str) -> dict[int, Field]:
    """Each is given as its number and its kind, with a star if it is repeated."""
    parts = {name: text.split() for name, text in fields.items()}
    return {
        int(number): Field(name, kind.rstrip("*"), kind.endswith("*"))
        for name, (number, kind) in parts.items()
    }


SCHEMA = {
    "Model": _fields(
        ir_version="1 int", producer_name="2 text", graph="7 Graph", opset_import="8 Opset*",
        metadata_props="14 Entry*", functions="25 Function*",
    ),
    "Opset": _fields(domain="1 text", version="2 int"),
    "Entry": _fields(key="1 text", value="2 text"),
    "Graph": _fields(
        node="1 Node*", name="2 text", initializer="5 Tensor*", input="11 ValueInfo*",
        output="12 ValueInfo*", sparse_initializer="15 bytes*",
    ),
    "Function": _fields(
        name="1 text", input="4 text*", output="5 text*", attribute="6 text*", node="7 Node*",
        opset_import="9 Opset*", domain="10 text", attribute_proto="11 Attribute*",
        overload="13 text",
    ),
    "Node": _fields(
        input="1 text*", output="2 text*", name="3 text", op_type="4 text",
        attribute="5 Attribute*", domain="7 text", overload="8 text",
    ),
    "Attribute": _fields(
        name="1 text", f="2 float", i="3 int", s="4 text", t="5 Tensor", g="6 Graph",
        floats="7 float*", ints="8 int*", strings="9 text*", tp="14 Type", type="20 int",
        ref_attr_name="21 text",
    ),
    "Tensor": _fields(
        dims="1 int*", data_type="2 int", segment="3 bytes", float_data="4 float*",
        int32_data="5 int*", string_data="6 text*", int64_data="7 int*", name="8 text",
        raw_data="9 bytes", double_data="10 double*", uint64_data="11 int*",
        external_data="13 Entry*", data_location="14 int",
    ),
    "ValueInfo": _fields(name="1 text", type="2 Type"),
    "Type": _fields(
        tensor_type="1 TensorType", sequence_type="4 Holder", map_type="5 bytes",
        sparse_tensor_type="8 bytes", optional_type="9 Holder",
    ),
    "Holder": _fields(elem_type="1 Type"),
    "TensorType": _fields(elem_type="1 int", shape="2 Shape"),
    "Shape": _fields(dim="1 Dimension*"),
    "Dimension": _fields(dim_value="1 int", dim_param="2 text"),
}  # fmt: skip

# For each type of attribute, the field that holds its value.
ATTRIBUTE_FIELDS = {
    1: "f", 2: "i", 3: "s", 4: "t", 5: "g", 6: "floats", 7: "ints", 8: "strings", 13: "tp",
}  # fmt: skip

METADATA_KEY = "minitf"  # among a model's `metadata_props`, for `model.metadata` as JSON
