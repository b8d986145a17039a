"""The sandbox answers as real Coder servers did."""

import json
import re
import uuid

import pytest

from tests.support import CASES

RECORDINGS = sorted((CASES / "transcripts").glob("*/*.jsonl"))


def expand(text, ids):
    text = re.sub(r"<id:\d+>", lambda match: ids[match[0]], text)
    return re.sub(r"<repeat:(\d+):([^>]*)>", lambda match: match[2] * int(match[1]), text)


def assert_matches(actual, expected, ids, where):
    if expected == "<any>":
        return
    if isinstance(expected, dict) and isinstance(actual, dict):
        assert expected.keys() <= actual.keys(), where
        for key, value in expected.items():
            assert_matches(actual[key], value, ids, f"{where}.{key}")
            if key in ("model_config", "diff"):
                assert actual[key] == value, where
            if key == "settings" and value:
                assert actual[key].keys() == value.keys(), where
    elif isinstance(expected, list) and isinstance(actual, list):
        assert len(actual) == len(expected), where
        for index, (item, value) in enumerate(zip(actual, expected, strict=True)):
            assert_matches(item, value, ids, f"{where}[{index}]")
    elif isinstance(expected, str) and expected.startswith("<id:"):
        assert expected in ids or actual not in ids.values(), where
        assert ids.setdefault(expected, str(uuid.UUID(actual))) == actual, where
    else:
        assert (type(actual), actual) == (type(expected), expected), where


def test_both_recorded_versions_are_here():
    assert {path.parent.name for path in RECORDINGS} == {"2.36", "2.37"}


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_replay(start, path):
    box = start(path.parent.name, licensed=False)
    ids = {}
    for number, text in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        line = json.loads(text)
        where = f"line {number} ({line.get('note')})"
        content = expand(json.dumps(line["body"], ensure_ascii=False), ids).encode() if "body" in line else None
        user = None if line["as"] == "nobody" else line["as"]

        response = box.http(line["method"], expand(line["path"], ids), user=user, content=content)

        assert response.status_code == line["status"], f"{where}: {response.text}"
        actual = response.json() if response.content else None
        assert_matches(actual, line.get("response"), ids, where)
        assert not [key for key in line.get("absent", ()) if key in actual], where
