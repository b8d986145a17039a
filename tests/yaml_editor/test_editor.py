import copy
import random

import pytest
import yaml

from reconciler.base.trees import MISSING
from reconciler.yaml_editor.editor import edited
from reconciler.yaml_editor.source import Source
from reconciler.yaml_text.reader import read_yaml
from reconciler.yaml_text.values import Stub, as_data

CASES = [
    ("é😀: 'x'  # c\nb: 1\n", {"é😀": "it's", "b": 2}, "é😀: 'it''s'  # c\nb: 2\n"),
    ("a: x\n", {"a": "true", "b": "ok 😀", "c": "a: b"}, "a: 'true'\nb: ok 😀\nc: 'a: b'\n"),
    ("a: 1\nb: 2", {"a": 3}, "a: 3\nb: 2"),
    ("a: 1", {"b": 2}, "a: 1\nb: 2\n"),
    ("---\na: 1\n...\n", {"b": 2}, "---\na: 1\nb: 2\n...\n"),
    ("# top\n{}\n", {"a.b": 1}, "# top\na:\n  b: 1\n"),
    ("a: 1\n", {"a": MISSING}, "{}\n"),
    ("a: &x  # c\n  b: 1\n    # mine\n# next\n", {"a.b": MISSING}, "a: &x {}  # c\n# next\n"),
    ("a:\n   b: 1\n", {"a.c": 2, "d.e": 3}, "a:\n   b: 1\n   c: 2\nd:\n   e: 3\n"),
    ("a: {x: 1}\n\nb: {x: 1}\n", {"c": {"x": 1}}, "a: {x: 1}\n\nb: {x: 1}\n\nc:\n  x: 1\n"),
    ("a: { x: 1, y: 2, z: 3 }\n", {"a.x": MISSING, "a.z": MISSING, "a.w": "p,q"}, 'a: { y: 2, w: "p,q" }\n'),
    ("a: {x: 1}\n", {"a.x": MISSING}, "a: {}\n"),
    ("a: {x: 1}\n", {"a.y": Stub("v", "Why.")}, "a: {x: 1}\n"),
    ("a: {\n  x: 1,  # x\n  y: 2  # y\n}\n", {"a.x": MISSING, "a.z": 3}, "a: {\n  y: 2,  # y\n  z: 3\n}\n"),
    ('a: ["x", "z"]\n', {"a": ["x", "y", "z"]}, 'a: ["x", "y", "z"]\n'),
    ("a:\n- x  # x\n- y\n- z  # z\n", {"a": ["w", "x", "z"]}, "a:\n- w\n- x  # x\n- z  # z\n"),
    ("a:  # c\n  - x\nb: 1\n", {"a": []}, "a: []  # c\nb: 1\n"),
    ('a: ""  # c\nb: 1\n', {"a": "x\ny"}, "a: |-  # c\n  x\n  y\nb: 1\n"),
    ("a: |  # c\n    x\n  \n    y\n\nb: 1\n", {"a": "x\n\nz\n"}, "a: |  # c\n    x\n  \n    z\n\nb: 1\n"),
    ("a: |  # c\n  x\n\nb: 1\n", {"a": ""}, 'a: ""  # c\n\nb: 1\n'),
    ("a: |+\n  x\n\n", {"b": 1}, "a: |+\n  x\n\nb: 1\n"),
    ("a: 0\n\nb: |+\n  x\n\n", {"c.d": 1}, "a: 0\n\nb: |+\n  x\n\nc:\n  d: 1\n"),
    ("a: one\n  two\n", {"a": "null"}, "a: 'null'\n"),
    ("a: >-\n  one two\n  three four\n", {"a": "one two 3 four five"}, "a: >-\n  one two\n  3 four five\n"),
    ('a: "one two\n  three"\n', {"a": "two three"}, 'a: "two\n  three"\n'),
]


@pytest.mark.parametrize(("before", "changes", "after"), CASES)
@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_edits(before, changes, after, bom, newline):
    if "\n" not in before:
        newline = "\n"
    source = Source("f.yaml", bom + before.replace("\n", newline))

    result = edited(source, {tuple(path.split(".")): value for path, value in changes.items()})

    assert result == bom + after.replace("\n", newline)


TEXTS = [
    "x",
    "y z",
    "",
    " x",
    "a: b",
    "#",
    "x\ny",
    "x\n",
    " x\n y\n\n",
    "\n\tx",
    "x\n  \n",
    "no",
    "1e3",
    "null",
    "[",
    "- x",
]
TEXTS += [
    "é😀",
    "\u2028",
    "\x1b",
    "\x85",
    "a\r\nb",
    "'\"\\",
    "<<",
    "*",
    "&x",
    "---",
    "${A}",
    "x" * 90,
    "w " * 30 + "w",
    "\U000e0001",
]


def random_value(pick, depth):
    kind = pick.randrange(5 if depth else 3)
    if kind == 2:
        return [pick.choice(TEXTS) for _ in range(pick.randrange(5))]
    if kind > 2:
        return {pick.choice("abcde"): random_value(pick, depth - 1) for _ in range(pick.randrange(5))}
    return pick.choice([*TEXTS, 1, 0.5, True])


def random_changes(pick, data, path=()):
    for key in "abcde":
        if isinstance(data.get(key), dict) and pick.random() < 0.7:
            yield from random_changes(pick, data[key], (*path, key))
        elif pick.random() < 0.2:
            data.pop(key, None)
            yield (*path, key), MISSING
        elif pick.random() < 0.3:
            data[key] = random_value(pick, 1)
            yield (*path, key), copy.deepcopy(data[key])


def read(text):
    return as_data(read_yaml(text, "f.yaml", []))


def test_random_edits_read_back_in_any_style():
    for seed in range(600):
        pick = random.Random(seed)
        style = {
            "default_flow_style": pick.choice([False, None, True]),
            "default_style": pick.choice([None, None, "'", "|", ">"]),
            "indent": pick.choice([2, 4]),
            "width": pick.choice([20, 200]),
            "line_break": pick.choice(["\n", "\r\n"]),
        }
        text = yaml.safe_dump({key: random_value(pick, 2) for key in "abc"}, **style)
        data = read(text)
        changes = dict(random_changes(pick, data))

        assert read(edited(Source("f.yaml", text), changes)) == data, (seed, text, changes)
