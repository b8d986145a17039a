import ast
import re

from tests.support import ROOT


def test_imports_run_one_way_as_the_architecture_page_says():
    table = (ROOT / "docs/architecture.md").read_text().partition("## Packages")[2].partition("## A plan")[0]
    rows = [re.findall(r"`(\w+)`", line.split("|")[1]) for line in table.splitlines() if line.startswith("| `")]
    height = {name: len(rows) - index for index, row in enumerate(rows) for name in row} | {"__main__": 99}
    upward = set()
    for path in (ROOT / "reconciler").rglob("*.py"):
        own = path.relative_to(ROOT / "reconciler").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            other = (node.module or "").partition(".")[2].partition(".")[0] if isinstance(node, ast.ImportFrom) else ""
            if (
                other != own
                and other in height
                and node.module.startswith("reconciler.")
                and height[other] >= height.get(own, 0)
            ):
                upward.add((str(path.relative_to(ROOT)), node.module))
    assert upward == set()
