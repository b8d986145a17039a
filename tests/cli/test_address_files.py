"""`--target @FILE`, as editors and shells save such a file."""

from pathlib import Path

import pytest

from tests.support import actions, servers, write_data

LISTING = "organizations.default.mcp_servers.wiki \r\n\r\n"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_another_encoding_is_named(run, encoding):
    Path("targets.txt").write_bytes(LISTING.encode(encoding))
    assert "targets.txt is not UTF-8" in run("plan", "--target", "@targets.txt", code=1).stderr


def test_a_missing_file_is_named(run):
    assert "targets.txt cannot be read: No such file" in run("plan", "--target", "@targets.txt", code=1).stderr


def test_a_byte_order_mark_line_ends_and_stray_spaces_change_nothing(start, run):
    start()
    write_data(servers(wiki={}, docs={}))
    Path("targets.txt").write_bytes(LISTING.encode("utf-8-sig"))
    planned = run("plan", "--target", "@targets.txt", "--format", "json", code=None)
    assert actions(planned) == {"organizations.default.mcp_servers.wiki": "create"}
