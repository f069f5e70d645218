import doctest
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_picture_in_the_readme_is_that_of_its_example():
    names = {}
    for example in doctest.DocTestParser().get_examples((ROOT / "README.md").read_text("utf-8")):
        exec(example.source, names)
    drawn, saved = names["tape"].to_svg(), (ROOT / "docs/_static/tape.svg").read_text("utf-8")
    texts = [re.findall(r">([^<>]+)</t(?:ext|span)>", svg) for svg in (drawn, saved)]
    assert "0.231" in texts[0] and texts[0] == texts[1]
