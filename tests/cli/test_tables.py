"""`minitf predict` on CSV files of text and numbers."""

import io
from pathlib import Path

import pytest

import minitf as tf
from minitf import layers

TRAINING = {
    "age": [20, 40, 20, 40, 30],
    "city": ["São Paulo", " Lima", "NA", "", "Rome, Italy"],
    "zip": ["007", "7", "007", "007", "7"],
    "member": [True, False, False, True, True],
}
CLEAN = "age,city,zip,member\n20.5,São Paulo,007,True\n40,,7,False\n"
ROWS = {"age": [20.5, 40], "city": ["São Paulo", ""], "zip": ["007", "7"], "member": [True, False]}


@pytest.fixture
def space(minitf):
    (model := layers.feature_space(TRAINING)).save("m")
    return model


@pytest.fixture(params=[[], [1]], ids=["flat", "column"])
def words(minitf, request):
    layer = layers.text_vectorization(vocabulary=["good", "bad", "review"], output_mode="count")
    tf.sequential([tf.input(request.param, name="review", dtype="string"), layer]).save("m")


def write(text, name="x.csv", encoding="utf-8"):
    Path(name).write_text(text, encoding, newline="")


def approx(tensor):
    return [pytest.approx(row) for row in tensor.array()]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN, ""),
        (CLEAN.replace("\n", "\r\n").replace(",", ";").replace(".", ","), ""),
        (CLEAN.replace(",", " ,  "), ""),
        (CLEAN.replace("ã", "a\u0303").replace(",,", ",N/A,"), ""),
        ("People, 2024\n\n" + CLEAN + ",,,\n", ""),
        (',Member,note,ZIP,city,age\n0,1,"a\nb",007,"São Paulo",20.5\n1,0,,7,,40\n', ""),
        (CLEAN.replace("\n40", "\nage,city,zip,member\n40"), ""),
        (CLEAN.replace("member\n", "member\nyears,,,\n"), "--skip-rows 2"),
        (CLEAN.partition("\n")[2], "--skip-rows 0"),
        (CLEAN.replace("city", "town"), "--columns age,town,zip,member"),
    ],
)
def test_a_table_as_people_save_it(minitf, space, text, options):
    write(text)
    assert minitf.values(f"m x.csv {options}") == approx(space.predict(ROWS))


def test_it_gives_what_pandas_gives(minitf, space):
    pd = pytest.importorskip("pandas")
    write(CLEAN + '1e1, Lima,007,TRUE\n\n3,"Rome, Italy",7,false\n4,null,7,true\n' * 60)
    expected = space.predict(pd.read_csv("x.csv", dtype={"zip": str}))
    assert minitf.values("m x.csv") == approx(expected)


def test_a_category_is_not_taken_for_missing(minitf, space):
    write("age,city,zip,member\n1,NA,7,1\n")
    row = {"age": [1], "city": ["NA"], "zip": ["7"], "member": [True]}
    assert minitf.values("m x.csv") == approx(space.predict(row))


def test_as_many_tables_as_inputs_are_not_mixed(minitf, space, monkeypatch):
    write(CLEAN)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert minitf.values("m x.csv x.csv - x.csv") == approx(space.predict(ROWS)) * 4


def test_a_new_category_draws_a_warning(minitf):
    layers.feature_space({"zip": ["007"], "age": [1]}).save("m")
    write("zip,age\n007,1\n7,1\n")
    warning, records = minitf.warning("m x.csv")
    assert "'7' (did a spreadsheet shorten '007'?) in row 3, column 'zip'" in warning
    assert len(records) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("city", "town"), "there is no column 'city' among 'age', 'town'"),
        (CLEAN.partition("\n")[2], "if there is no header, add --skip-rows 0"),
        (CLEAN.replace("40", ""), "row 3: column 'age' is empty"),
        (CLEAN.replace("40", "old"), "row 3: column 'age' holds 'old', which is not a number"),
        (CLEAN + "1,Rome, Italy,7,True\n", "row 4: it has 5 cells, not 4"),
        (CLEAN + "Source: a survey\n", "row 4: it has 1 cell, not 4"),
        (CLEAN + '1,"Rome,7,True\n2,,7,True\n', "quotation mark"),
        (CLEAN.replace("\n40", "\n,,,\n40"), "row 3 has only empty cells"),
        ("id,age,city,zip,member\nTotal,60,,,1\n", "row 2: 'Total' marks a total"),
        ("age,city,zip,member\n", "no examples"),
    ],
)
def test_a_fault_is_named(minitf, space, text, message):
    write(text)
    assert message in minitf.error("predict m x.csv")


def test_another_encoding_is_refused(minitf, space):
    write(CLEAN, encoding="cp1252")
    assert "row 2: column 'city'" in minitf.error("predict m x.csv")


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("x.csv", 'id,Review\n1,"Good, good"\n2,review\n', ""),
        ("x.csv", "review\nGood, good\nreview\n", ""),
        ("x.csv", "id,words\n1,good good\n2,review\n", "--columns words"),
        ("x.csv", "good good!\nreview\n", "--skip-rows 0"),
        ("x.txt", '"Good, good\n\nreview\n', ""),
    ],
)
def test_a_model_of_one_text(minitf, words, name, text, options):
    write(text, name)
    assert minitf.values(f"m {name} {options}") == [[0, 2, 0, 0], [0, 0, 0, 1]]


def test_a_header_that_the_model_does_not_know(minitf, words):
    write('text\ngood\n""\n')
    warning, records = minitf.warning("m x.csv")
    assert "row 1, 'text', is read as the header" in warning and len(records) == 2
    write("It was good.\nbad\n")
    assert "--skip-rows 0 if it is an example" in minitf.error("predict m x.csv")
    write("Film reviews\n\nreview\ngood\n")
    assert "row 3 could be the header: add --skip-rows 2" in minitf.error("predict m x.csv")
    assert minitf.values("m x.csv --skip-rows 2") == [[0, 1, 0, 0]]
    write("id,text\n1,good\n")
    assert "choose with --columns" in minitf.error("predict m x.csv")


def test_the_column_that_a_model_was_fitted_on_is_required(minitf, words):
    model = tf.load_model("m")
    model.metadata["columns"] = ["comment"]
    model.save("m")
    write("id\n1\n")
    assert "there is no column 'comment' among 'id'" in minitf.error("predict m x.csv")


def test_summary_lists_the_columns_and_export_refuses_text(minitf, space):
    assert "Input 'zip': string (None, 1)" in minitf("summary m")
    assert "input 'city' takes text" in minitf.error("export m m.c")


def test_one_probability_chooses_between_two_labels(minitf):
    model = tf.sequential([layers.activation("sigmoid", input_shape=[1])])
    model.metadata["labels"] = ["no", "yes"]
    model.save("m")
    write("-1\n1\n")
    assert [record["label"] for record in minitf.records("m x.csv")] == ["no", "yes"]
    assert minitf("predict m x.csv -f csv").startswith("example,label,yes\n1,no,0.268")
