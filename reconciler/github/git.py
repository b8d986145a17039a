"""The repository that a job checked out."""

import base64
import os
from collections.abc import Sequence
from pathlib import Path

from reconciler.base.git import Git

_NAME, _EMAIL = "github-actions[bot]", "41898282+github-actions[bot]@users.noreply.github.com"


def credentials(server_url: str, token: str) -> dict[str, str]:
    """Variables that give git the token for one server, without writing it to disk or to a command line."""
    key = f"http.{server_url}/.extraheader"
    header = "Authorization: Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + 2), "GIT_TERMINAL_PROMPT": "0"}
    # The empty value drops a header that the checkout left behind: GitHub refuses a request with two.
    for index, value in enumerate(("", header), first):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


class Checkout(Git):
    def head(self) -> str:
        return self("rev-parse", "HEAD")

    def deepen(self) -> None:
        """Makes a shallow clone whole."""
        if self("rev-parse", "--is-shallow-repository") == "true":
            self("fetch", "--no-tags", "--unshallow", "origin", self.head())

    def commit_of(self, ref: str) -> str:
        """Fetches it if need be. GitHub still serves a commit that a force-push has left on no branch."""
        if found := self.ask("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"):
            return found
        self("fetch", "--no-tags", "--end-of-options", "origin", ref)
        return self("rev-parse", "FETCH_HEAD^{commit}")

    def tip(self, branch: str) -> str:
        """The branch's commit on GitHub now, or nothing if there is no such branch."""
        ref = f"refs/heads/{branch}"
        rows = (line.split("\t") for line in self("ls-remote", "origin", ref).splitlines())
        return next((commit for commit, name in rows if name == ref), "")

    def tree_with(self, paths: Sequence[Path]) -> str:
        self("add", "--force", "--", *(str(path.absolute()) for path in paths))
        return self("write-tree")

    def push_tree(self, tree: str, message: str, branch: str) -> None:
        """As one commit on top of HEAD, which stays where it is."""
        identity = ("-c", f"user.name={_NAME}", "-c", f"user.email={_EMAIL}")
        commit = self(*identity, "commit-tree", tree, "-p", "HEAD", "-m", message)
        self("push", "origin", f"{commit}:refs/heads/{branch}")
