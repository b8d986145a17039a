"""From a method and a path to a handler."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from reconciler.sandbox.call import Call
from reconciler.sandbox.releases import ALL, Release

CHAT = "<chat prefix>"
"""Starts the path of a route whose prefix depends on the release."""


@dataclass(frozen=True)
class Route:
    """A handler returns the answer's JSON, or None for a 204. That of a public route is given only the state."""

    method: str
    path: str
    handler: Callable[[Any], Any]
    versions: Collection[str]
    status: int
    public: bool


class Routes(list[Route]):
    def on[Handler: Callable[..., Any]](
        self, method: str, path: str, versions: Collection[str] = ALL, status: int = 200, public: bool = False
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(method, path, handler, versions, status, public))
            return handler

        return register


@dataclass
class Branch:
    """A path segment. A literal child wins over the parameter."""

    methods: dict[str, Route] = field(default_factory=dict)
    literals: dict[str, Branch] = field(default_factory=dict)
    parameter: tuple[str, Branch] | None = None

    def child(self, segment: str) -> Branch:
        if not segment.startswith("{"):
            return self.literals.setdefault(segment, Branch())
        self.parameter = self.parameter or (segment.strip("{}"), Branch())
        return self.parameter[1]

    def find(self, segments: Sequence[str]) -> tuple[dict[str, Route], dict[str, str]]:
        """The routes at a path, by method, and the parameters passed on the way, even if it leads nowhere."""
        node, params = self, {}
        for segment in segments:
            if segment in node.literals:
                node = node.literals[segment]
            elif node.parameter:
                name, node = node.parameter
                params[name] = segment
            else:
                return {}, params
        return node.methods, params


def build_tree(routes: Iterable[Route], release: Release) -> Branch:
    root = Branch()
    for route in routes:
        if release.name in route.versions:
            for path in {route.path.replace(CHAT, prefix) for prefix in release.chat_prefixes}:
                node = root
                for segment in path.split("/")[1:]:
                    node = node.child(segment)
                node.methods[route.method] = route
    return root


def check_parents(call: Call) -> None:
    """Coder resolves the organization or user in a path before it looks at the rest."""
    if "org" in call.params:
        _ = call.organization
    if "user" in call.params:
        _ = call.subject
