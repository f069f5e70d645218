"""The regular expressions of TensorFlow, which are RE2's, run by Python's `re`.

The two agree on groups and repetition. Flags and sets of characters are spelled out here, so that
nothing is left to Python's reading of them.
"""

from __future__ import annotations

import functools
import itertools
import re
import sys
import unicodedata
from collections.abc import Callable
from typing import TypeAlias

Ranges: TypeAlias = list[tuple[int, int]]  # of code points, with both ends included

# Each is ASCII only, and written as the first and last character of each range.
_NAMED_SETS = {
    "alnum": "09AZaz", "alpha": "AZaz", "ascii": "\0\x7f", "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f", "digit": "09", "graph": "!~", "lower": "az", "print": " ~",
    "punct": "!/:@[`{~", "space": "\t\r  ", "upper": "AZ", "word": "09AZ__az", "xdigit": "09AFaf",
    r"\d": "09", r"\s": "\t\n\f\r  ", r"\w": "09AZ__az",
}  # fmt: skip
_CONTROLS = dict(zip("afnrtv", "\a\f\n\r\t\v"))
_ANCHORS = {r"\A": r"\A", r"\z": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:(?!\b))"}

_SET = r"\\[dDsSwW] | \\[pP] (?: \{[^}]*\} | . )"
_CHARACTER = r"\\x\{\w+\} | \\x\w\w | \\0[0-7]{0,2} | \\[1-7][0-7]{1,2} | \\. | [^\\]"
_POSIX_SET = r"\[: \^? [a-z]+ :\]"
_MEMBER = re.compile(
    rf"(?P<set> {_POSIX_SET} | {_SET}) | (?P<first> {_CHARACTER}) (?: - (?P<last> {_CHARACTER}) )?",
    re.DOTALL | re.VERBOSE,
)
_TOKEN = re.compile(
    rf"""
    \\Q (?P<quoted> .*? ) (?: \\E | \Z )
    | \[ (?P<negated> \^?+ ) (?P<members> \]?+ (?: {_POSIX_SET} | \\. | [^\]\\] )*+ ) \]
    | \(\? (?P<on> [imsU]* ) (?: - (?P<off> [imsU]+ ) )? (?P<scope> [:)] )
    | (?P<group> \( (?: \?P?<\w+> )? )
    | (?P<repeat> [*+?] | \{{ [0-9]+ (?: ,[0-9]* )? \}} ) (?P<lazy> \?? ) (?P<again> [*+?]? )
    | (?P<set> {_SET} ) | {_CHARACTER} | \\
    """,
    re.DOTALL | re.VERBOSE,
)


def replacer(pattern: str, rewrite: str, everywhere: bool) -> Callable[[str], str]:
    r"""A function that replaces matches by `rewrite`, in which \0 to \9 stand for the groups."""
    try:
        regex = re.compile(_translated(pattern))
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"the pattern is not valid: {error.args[0]}") from None
    parts = re.findall(r"\\.?|[^\\]+", rewrite, re.DOTALL)
    groups = {rf"\{n}": n for n in range(min(regex.groups, 9) + 1)}
    if unknown := [p for p in parts if p[0] == "\\" and p != "\\\\" and p not in groups]:
        raise ValueError(f"the rewrite's {unknown[0]!r} is not a group of the pattern")

    def replace(text: str) -> str:
        pieces, copied, position = list[str](), 0, 0
        while position <= len(text) and (match := regex.search(text, position)):
            if match[0] or match.start() > copied or not pieces:  # no empty match right after one
                pieces.append(text[copied : match.start()])
                pieces += [
                    match[groups[p]] or "" if p in groups else p.removeprefix("\\") for p in parts
                ]
            copied, position = match.end(), max(match.end(), match.start() + 1)
            if not everywhere:
                break
        return "".join(pieces) + text[copied:]

    return replace


def _translated(pattern: str) -> str:
    flags, pieces = set[str](), list[str]()
    outer = []  # the flags and pieces of each group around this one
    for token in _TOKEN.finditer(pattern):
        if token["group"] or token["scope"] == ":":
            outer.append((flags, pieces))
            pieces = ["(" if token["group"] else "(?:"]
        if token["scope"]:
            flags = (flags | set(token["on"])) - set(token["off"] or "")
        elif token[0] == ")" and outer:
            group = "".join(pieces) + ")"
            flags, pieces = outer.pop()
            pieces.append(group)
        elif token["repeat"]:
            _check_repeat(token, pieces[-1] if pieces else "(")
            pieces.append(token["repeat"] + "?" * (bool(token["lazy"]) != ("U" in flags)))
        elif not token["group"]:
            pieces.append(_atom(token, flags))
    if outer:
        raise re.error("a group is not closed")
    return "".join(pieces)


def _check_repeat(token: re.Match[str], repeated: str) -> None:
    if token["again"] or repeated in ("(", "(?:"):  # as in a++ and (?=a), which RE2 lacks
        raise re.error(f"{token[0]!r} is out of place")
    # Python would go round once more than RE2, to match nothing.
    if token["repeat"] != "?" and repeated.startswith("(") and re.fullmatch(repeated, ""):
        raise ValueError("a pattern that repeats a group which may be empty is not supported")


def _atom(token: re.Match[str], flags: set[str]) -> str:
    """One step of a match: a character from some set, or a place in the text."""
    text, fold = token[0], "i" in flags
    special = {
        **_ANCHORS,
        "^": "(?m:^)" if "m" in flags else r"\A",
        "$": "(?m:$)" if "m" in flags else r"\Z",
        ".": "(?s:.)" if "s" in flags else ".",
    }
    if text in special:
        return f"(?:{special[text]})"
    if text == "|":
        return text
    if text in ")[":
        raise re.error(f"{text!r} is not matched")
    if token["quoted"] is not None:
        return "".join(_written(_cased([(ord(c), ord(c))], fold)) for c in token["quoted"])
    members = text if token["members"] is None else token["members"]
    ranges = [span for member in _MEMBER.finditer(members) for span in _ranges(member, fold)]
    if not ranges:
        raise re.error(f"{text!r} is incomplete")
    return _written(_complement(ranges) if token["negated"] else ranges)


def _ranges(member: re.Match[str], fold: bool) -> Ranges:
    if not (text := member["set"]):
        first, last = _code_point(member["first"]), _code_point(member["last"] or member["first"])
        return _cased([(first, last)], fold)
    negated = ("^" in text) != text[1].isupper()
    name = text[2:].strip("{}[]:^") or text.lower()
    if text[1] in "pP":
        ranges = _category(name)
    else:
        ends = [ord(end) for end in _NAMED_SETS.get(name, "")]
        ranges = list(zip(ends[::2], ends[1::2]))
    if not ranges:  # Python knows Unicode's categories, but not its scripts
        raise ValueError(f"the pattern's set {text!r} is not supported")
    return _complement(_cased(ranges, fold)) if negated else _cased(ranges, fold)


def _code_point(text: str) -> int:
    if len(text) == 1 or not text[1].isalnum():
        return ord(text[-1])
    if text[1] in _CONTROLS:
        return ord(_CONTROLS[text[1]])
    if text[1] == "x":
        return int(text[2:].strip("{}"), 16)
    if text[1] == "0" or text[2:]:
        return int(text[1:], 8)
    raise ValueError(f"the pattern's escape {text!r} is not supported")


@functools.cache
def _categories() -> list[tuple[str, int, int]]:
    """Unicode, as runs of code points of one category."""
    runs, start = [], 0
    names = map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))
    for name, run in itertools.groupby(names):
        runs.append((name, start, (start := start + len(list(run))) - 1))
    return runs


def _category(name: str) -> Ranges:
    if name == "Any":
        return [(0, sys.maxunicode)]
    return [(a, b) for kind, a, b in _categories() if name in (kind, kind[0]) and kind != "Cn"]


@functools.cache
def _alike() -> list[list[int]]:
    """The sets of letters that differ only in case, such as k, K and the Kelvin sign."""
    letters: dict[str, list[int]] = {}
    for code in range(0x20000):  # no later script has two cases
        letters.setdefault(chr(code).casefold(), []).append(code)
    return [codes for codes in letters.values() if len(codes) > 1]


def _cased(ranges: Ranges, fold: bool) -> Ranges:
    if not fold:
        return ranges
    held = re.compile(_written(ranges)).match
    return ranges + [(c, c) for codes in _alike() if any(map(held, map(chr, codes))) for c in codes]


def _complement(ranges: Ranges) -> Ranges:
    gaps, start = [], 0
    for first, last in [*sorted(ranges), (sys.maxunicode + 1, 0)]:
        if start < first:
            gaps.append((start, first - 1))
        start = max(start, last + 1)
    return gaps


def _written(ranges: Ranges) -> str:
    return "[" + "".join(rf"\U{a:08x}-\U{b:08x}" for a, b in ranges) + "]" if ranges else "(?!)"
