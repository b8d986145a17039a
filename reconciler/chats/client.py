"""A client that may start chats, and stop and archive those that it started. It refuses every other write."""

import uuid
from collections.abc import Callable
from typing import Any, override

from reconciler.base.errors import CoderError, NoAnswer, ReconcilerError
from reconciler.chats.rows import ChatRow, MessagePage, MessageRow, Started
from reconciler.coder import AUTHCHECK
from reconciler.coder.client import Client
from reconciler.coder.credentials import Credentials
from reconciler.coder.server import Row, Server, segment

LABEL = "reconciler-test"


class ChatClient(Client):
    """`route` is where the server keeps chats. Nothing can be written until it is set."""

    def __init__(self, credentials: Credentials, *, verbose: bool = False, timeout: float = 30) -> None:
        super().__init__(credentials, writable=True, verbose=verbose, timeout=timeout)
        self.route = ""
        self.run_id = str(uuid.uuid4())
        self.open_chats: set[str] = set()
        """Those that were started and are not yet archived."""
        self._own_paths: set[str] = set()
        self._unsure = False
        self._shaped = Server(self).shaped

    @override
    def request(
        self, method: str, path: str, body: Any = None, *, patience: float = 0, guard: Callable[[], None] | None = None
    ) -> Any:
        if not self._allows(method, path, body):
            raise ReconcilerError(f"{method} {path} was refused: this command writes only to its own chats.")
        return super().request(method, path, body, patience=patience, guard=guard)

    def _allows(self, method: str, path: str, body: Any) -> bool:
        if method == "POST" and path == self.route:
            return bool(path) and body.get("labels") == {LABEL: self.run_id}
        if method == "POST":
            return path == AUTHCHECK or (path.endswith("/interrupt") and path.rpartition("/")[0] in self._own_paths)
        return method == "GET" or (method == "PATCH" and path in self._own_paths and body == {"archived": True})

    def _path(self, chat_id: str) -> str:
        return f"{self.route}/{segment(chat_id)}"

    def _adopt(self, chat: Row) -> str:
        chat_id = self._shaped(Started, chat, "a chat")["id"]
        self._own_paths.add(self._path(chat_id))
        self.open_chats.add(chat_id)
        return chat_id

    def start(self, fields: Row, guard: Callable[[], None]) -> str:
        body = fields | {"client_type": "api", "labels": {LABEL: self.run_id}}
        answer = None
        try:
            return self._adopt(answer := self.request("POST", self.route, body, guard=guard))
        except CoderError as error:
            self._unsure |= answer is not None or isinstance(error, NoAnswer)
            raise

    def find_lost(self) -> None:
        """A chat whose id never came may be running all the same. Its label gives it away."""
        for chat in self.request("GET", f"{self.route}?label={LABEL}:{self.run_id}&limit=500") if self._unsure else ():
            if (chat.get("labels") or {}).get(LABEL) == self.run_id and not chat.get("parent_chat_id"):
                self._adopt(chat)

    def family(self, chat_id: str) -> list[ChatRow]:
        """A chat, and then those of its sub-agents."""
        chat = self._shaped(ChatRow, self.request("GET", self._path(chat_id)), "a chat")
        children = chat.get("children") or []
        if self._path(chat_id) in self._own_paths:
            self._own_paths.update(self._path(child["id"]) for child in children)
        if chat.get("archived"):
            self.open_chats.discard(chat_id)
        return [chat, *children]

    def messages(self, chat_id: str) -> list[MessageRow]:
        """Oldest first."""
        found: dict[int, MessageRow] = {}
        while True:
            oldest = min(found, default=None)
            query = "" if oldest is None else f"&before_id={oldest}"
            answer = self.request("GET", f"{self._path(chat_id)}/messages?limit=200{query}")
            page = self._shaped(MessagePage, answer, "a chat's messages")
            found |= {message["id"]: message for message in page["messages"] or ()}
            if not page.get("has_more"):
                return [found[number] for number in sorted(found)]
            if min(found, default=None) == oldest:
                raise CoderError(f"Coder {self.version} does not give the earlier messages of chat {chat_id}.")

    def interrupt(self, chat_id: str) -> None:
        self.request("POST", f"{self._path(chat_id)}/interrupt")

    def archive(self, chat_id: str) -> None:
        self.request("PATCH", self._path(chat_id), {"archived": True})
        self.open_chats.discard(chat_id)
