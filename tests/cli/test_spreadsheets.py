"""A CSV file gives the numbers that its author meant, or an error that names the row."""

from pathlib import Path

import pytest

from tests.cli.models import save_echo

SAME = {
    "clean": "1.5,-2,1000\n4,0.25,6",
    "header": "a,b,c\n1.5,-2,1000\n4,0.25,6\n",
    "titles": "Results, 2024\n2024-01-31\n\na,b,c\n1.5,-2,1000\n4,0.25,6\n",
    "padded title": "Results,,\n,,\n1.5,-2,1000\n4,0.25,6\n,,\n",
    "windows": "\ufeff1.5,-2,1000\r\n\r\n4,0.25,6\r\n",
    "old mac": "1.5,-2,1000\r4,0.25,6\r",
    "german": "sep=;\nGröße;b;c\n1,5;-2;1.000\n4;0,25;6\n",
    "french": "1,5;\u22122;1\u202f000\n4;0,25;6\n",
    "quoted": '"1,5","-2","1000"\n"4","0,25","6"\n',
    "thousands": '1.5, -2, "1,000"\n4, .25, +6\n',
    "tabs": "1,5\t-2\t1E3\n4\t0,25\t6\n",
    "numpy": "# a b c\n1.5e+00 -2.0  1000\n4 0.25 6\n",
    "pandas": ",a,b,c\n0,1.5,-2,1000\n1,4,0.25,6\n",
    "margin": ",a,b,c,\n,1.5,-2,1000,\n,4,0.25,6,\n",
    "joined files": "a,b,c\n1.5,-2,1000\na,b,c\n4,0.25,6\n",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_the_same_numbers(minitf, text):
    save_echo(3)
    Path("x.csv").write_bytes(text.encode())
    assert minitf.values("m x.csv") == [[1.5, -2, 1000], [4, 0.25, 6]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,c\n\n", "no rows of numbers"),
        ("1,x,3\n4,5,6", "row 1: column 2 holds 'x'"),
        ("x,2,3\n4,5,6", "row 1: column 1 holds 'x'"),
        ("a,b,c\nx,2\n4,5,6", "row 2: column 1 holds 'x'"),
        ("NA,NA,NA\n4,5,6", "row 1: column 1 holds 'NA'"),
        ("1,2,3\n\n4,,6", "row 3: column 2 is empty"),
        ("1,2,3\n4,5", "row 2: it has 2 values"),
        ("1,2,3\nTotal,2,3", "row 2: column 1 holds 'Total'"),
        ("1,2,3\n1_0,2,3", "row 2: column 1 holds '1_0'"),
        ("1,2,1e99", "row 1: a number is too large"),
        ("1,5;2;3\n1.5;2;3", "row 2: column 1 holds '1.5', which is not a number with a decimal"),
        ("1,2,3".encode("utf-16").decode("latin-1"), "row 1 is not UTF-8"),
    ],
)
def test_faults_are_named(minitf, text, cause):
    save_echo(3)
    Path("x.csv").write_bytes(text.encode("latin-1"))
    error = minitf.error("predict m x.csv")
    assert "x.csv: " in error and cause in error


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ("1.234;5", "--decimal point", [[1.234, 5]]),
        ("1.234;5", "--decimal comma", [[1234, 5]]),
        ("1,234\t5", "--decimal comma", [[1.234, 5]]),
        ("1,5\n2,5", "--decimal comma", [[1.5], [2.5]]),
        ("0,1,2\n0.5,1,2", "--skip-rows 1", [[0.5, 1, 2]]),
        ("0,1,2\n0.5,1,2", "--skip-rows 0", [[0, 1, 2], [0.5, 1, 2]]),
        ("x,2020\n1,2", "--skip-rows 1", [[1, 2]]),
        ("id,a,b\nAda,1,2", "--columns b,a", [[2, 1]]),
        ("9,1,2", "--columns 2-3", [[1, 2]]),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(minitf, text, options, rows):
    save_echo(len(rows[0]))
    Path("x.csv").write_text(text)
    assert options.split()[0] in minitf.error("predict m x.csv")
    assert minitf.values(f"m x.csv {options}") == rows


def test_one_column_under_a_title(minitf):
    save_echo(1)
    Path("x.csv").write_text("Sales in 2024\nprice\n1.125\n\n2\n")
    assert minitf.values("m x.csv") == [[1.125], [2]]
