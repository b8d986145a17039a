import json

from reconciler.coder.text import sanitize
from tests.support import CASES


def test_sanitizer_matches_what_coder_stored():
    cases = [json.loads(line) for line in (CASES / "sanitizer.jsonl").read_bytes().splitlines()]
    assert len(cases) == 331
    assert {case["name"]: sanitize(case["input"]) for case in cases} == {case["name"]: case["stored"] for case in cases}
