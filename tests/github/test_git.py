import base64
from pathlib import Path

from reconciler.base.git import Git
from reconciler.github.git import credentials
from tests.support import git


def test_the_token_goes_to_one_server_and_not_to_disk():
    git("init")
    repository = Git(Path(), credentials("https://github.example.com", "token"))

    def header(host):
        return repository.ask("config", "--get-urlmatch", "http.extraheader", f"https://{host}/acme/agents")

    assert base64.b64decode(header("github.example.com").split()[-1]) == b"x-access-token:token"
    assert header("example.com") == ""
    assert "extraheader" not in Path(".git/config").read_text()
