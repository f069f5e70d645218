"""Damaged files get a quick error that names the file and the cause."""

import json
import shutil
import time
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minitf as tf
from tests.io.samples import FIXTURE, L, contents, edit, record, scale, stack, start, write


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "model", stack(scale("d")), {"d/kernel": [[3]]})


def group(**changes):
    return lambda document: document["weightsManifest"][0].update(changes)


def weight(**changes):
    return lambda document: document["weightsManifest"][0]["weights"][0].update(changes)


def topology(value):
    return lambda document: document.update(modelTopology=value)


def network(*layers):
    ends = {"input_layers": ["x", 0, 0], "output_layers": ["d", 0, 0]}
    return topology(record("Model", "m", layers=[start(), *layers], **ends))


def doubling(depth):
    inner = record("Flatten", "f")
    for level in range(depth):
        name = inner["name"]
        inner = inner | {"inbound_nodes": [[["x", 0, 0]], [[name, 0, 0]]]}
        ends = {"input_layers": ["x", 0, 0], "output_layers": [name, 1, 0]}
        inner = record("Model", f"m{level}", layers=[start(), inner], **ends)
    return inner


FAULTS = [
    *[
        (group(paths=[path]), "within the model's folder")
        for path in ("../w.bin", "..\\w.bin", "/w.bin", "C:\\w.bin", "file:///w.bin", "", "w\0")
    ],
    (group(paths=["gone.bin"]), "'gone.bin' is missing"),
    (group(paths=["w.bin", "./w.bin"]), "listed twice"),
    (weight(shape=[10**9, 10**9]), "too short.*'w.bin' has 4"),
    (weight(shape=[10**12], dtype="string"), "too short"),
    (weight(shape=[1], dtype="string"), "too short"),
    (weight(shape=[0]), "too long"),
    (weight(shape=[-1, -1]), "impossible shape"),
    (weight(name="e/kernel"), "no weight for 'd/kernel'"),
    (weight(dtype="int32"), "is int32"),
    (topology(stack(scale("d", units=10**8))), r"has shape \(1, 1\), but"),
    (topology(stack(scale("d"), shape=[10**12])), "over the limit"),
    (topology(stack(record("RepeatVector", "r", n=10**8))), "over the limit"),
    (topology(stack(record("Flatten", "f"))), "no layer has a place for the weights 'd/kernel'"),
    (topology(doubling(25)), "calls layers over"),
    (network(scale("d", [["e", 0, 0]]), scale("e", [["d", 0, 0]])), "cycle"),
    (network(scale("d", [["nowhere", 0, 0]])), "'nowhere', which does not exist"),
    (lambda document: document.update(minitfFormatVersion=3), "Upgrade minitf"),
]


@pytest.mark.parametrize(("change", "cause"), FAULTS, ids=[cause for _, cause in FAULTS])
def test_faults(folder, change, cause):
    shutil.copy(folder / "w.bin", folder.parent)
    edit(folder, change)
    with pytest.raises((ValueError, OSError), match=rf"(?s)model\.json.*{cause}"):
        tf.load_model(folder)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("{", "not valid"),
        ("[]", "an object"),
        ("[" * 10**5, "nested"),
        ('{"a":' * 101 + "1" + "}" * 101, "nested"),
        (r'["\\", "\"", "' + "]" * 200 + '",' + "[" * 200, "nested"),
        (r'["\\", "\"' + "[" * 200 + '"]', "an object"),
    ],
    ids=[
        "empty",
        "cut",
        "list",
        "very deep",
        "just too deep",
        "deep after text",
        "brackets in text",
    ],
)
def test_broken_json(folder, text, cause):
    (folder / "model.json").write_text(text)
    with pytest.raises(ValueError, match=rf"model\.json.*{cause}"):
        tf.load_model(folder)


def test_a_link_out_of_the_folder(folder):
    outside = (folder / "w.bin").rename(folder.parent / "w.bin")
    try:
        (folder / "w.bin").symlink_to(outside)
    except OSError:
        pytest.skip("this account cannot make symbolic links")
    with pytest.raises(ValueError, match="leads outside"):
        tf.load_model(folder)


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return path


@pytest.mark.parametrize("name", ["w.bin", "model.json"])
def test_an_archive_that_swells(folder, monkeypatch, name):
    monkeypatch.setattr(tf.io.limits, "ZIP_ALLOWANCE_BYTES", 1000)
    path = zipped(folder.parent / "m.zip", contents(folder) | {name: bytes(10**6)})
    with pytest.raises(ValueError, match=r"m\.zip.*unpacks to over"):
        tf.load_model(path)


def test_an_entry_of_an_archive_that_has_lost_its_name(folder):
    path = zipped(folder.parent / "m.zip", contents(folder))
    path.write_bytes(path.read_bytes().replace(b"w.bin", b"\0.bin"))
    with pytest.raises(FileNotFoundError, match=r"m\.zip.*'w\.bin' is missing"):
        tf.load_model(path)


@pytest.fixture(scope="module", params=["sequential", "functional", "graph"])
def valid(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("valid")
    if request.param == "sequential":
        shutil.copytree(FIXTURE, folder, dirs_exist_ok=True, ignore=lambda *_: ["expected.json"])
    elif request.param == "functional":
        x = tf.input([3], name="x")
        y = L.bidirectional(L.gru(1))(L.embedding(4, 2, mask_zero=True)(x))
        tf.model(x, L.concatenate()([y, tf.sequential([L.dense(1)])(y)])).save(folder, "uint8")
    else:
        nodes = [
            {"name": "x", "op": "Placeholder", "attr": {"dtype": {"type": "DT_FLOAT"}}},
            {"name": "w", "op": "Const"},
            {
                "name": "y",
                "op": "MatMul",
                "input": ["x", "w"],
                "attr": {"transpose_a": {"b": True}},
            },
        ]
        write(folder, {"node": nodes}, {"w": [[3]]}, signature={"outputs": {"y": {"name": "y:0"}}})
    tf.load_model(folder)
    return contents(folder), folder


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def loads_or_explains(path):
    """Whether it loaded. Some damage, such as to a seed, leaves a valid model."""
    began = time.process_time()
    try:
        tf.load_model(path)
    except (ValueError, OSError) as error:
        assert str(path) in str(error)
        return False
    finally:
        assert time.process_time() - began < 2
    return True


JUNK = [None, True, -1, 0, 2, 0.5, 2**15, 2**31, 10**400, float("nan"), "", "x", "Dense", [], [[]]]
JUNK += [{}, [None], [2**40, 2**40], {"class_name": "Dense"}, {"class_name": []}, ["x", 0, 0], ...]


@settings(max_examples=150)
@given(st.integers(0, 10**4), st.sampled_from(JUNK))
def test_any_value_replaced_or_removed(valid, place, junk):
    files, folder = valid
    document = json.loads(files["model.json"])
    everywhere = list(places(document))
    holder, key = everywhere[place % len(everywhere)]
    holder[key] = junk
    if junk is ...:
        del holder[key]
    (folder / "model.json").write_text(json.dumps(document))
    loads_or_explains(folder)


@settings(max_examples=40)
@given(st.data())
def test_any_file_cut_short_or_archive_garbled(valid, data):
    files, folder = valid
    name = data.draw(st.sampled_from(sorted(files)))
    cut = files[name][: data.draw(st.integers(0, len(files[name]) - 1))]
    assert not loads_or_explains(zipped(folder / "m.zip", files | {name: cut}))
    archive = bytearray(zipped(folder / "m.zip", files).read_bytes())
    archive[-data.draw(st.integers(1, len(archive)))] ^= data.draw(st.integers(1, 255))
    (folder / "m.zip").write_bytes(archive)
    loads_or_explains(folder / "m.zip")
