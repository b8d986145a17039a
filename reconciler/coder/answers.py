"""Reads one HTTP answer from a connection. llhttp, by way of httptools, does the parsing."""

import socket
import zlib
from typing import NamedTuple

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser


class Answer(NamedTuple):
    status: int
    headers: dict[str, str]
    """By their names in lower case."""
    content: bytes


class Garbled(Exception):
    """What came is not a whole HTTP answer. The message quotes none of it."""


def read_answer(connection: socket.socket) -> tuple[Answer, bool]:
    """The answer, and whether the connection can take another request."""
    reading = _Reading()
    try:
        while not reading.whole:
            if data := connection.recv(65_536):
                reading.feed(data)
            else:
                reading.hang_up()
        content = b"".join(reading.parts)
        if content and reading.headers.get("content-encoding", "").lower() == "gzip":
            content = zlib.decompress(content, wbits=16 + zlib.MAX_WBITS)
    except HttpParserUpgrade:
        raise Garbled("the server switched to another protocol") from None
    except (HttpParserError, zlib.error) as error:
        raise Garbled(f"what came cannot be read: {error}") from None
    finally:
        del reading.parser  # the two hold each other, and with that the body, until the next collection
    return Answer(reading.status, reading.headers, content), reading.reusable


class _Reading:
    """The parser calls the `on_` methods."""

    def __init__(self) -> None:
        self.parser = HttpResponseParser(self)
        # Proxies send folded headers and the like. Strictness guards a server that passes messages on, not a client.
        self.parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_chunked_length=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )
        self.status = 0
        self.headers: dict[str, str] = {}
        self.parts: list[bytes] = []
        self.whole = self.reusable = False

    def feed(self, data: bytes) -> None:
        try:
            self.parser.feed_data(data)
        except HttpParserError:
            if not self.whole:
                raise
            self.reusable = False  # something follows the answer

    def hang_up(self) -> None:
        """That ends only an answer which has no other way to say where it ends."""
        chunked = "chunked" in self.headers.get("transfer-encoding", "").lower()
        if not self.status or chunked or "content-length" in self.headers:
            raise Garbled("the server hung up")
        self.whole = True

    def on_message_begin(self) -> None:
        if self.whole:
            raise StopIteration  # any error stops the parser, before it takes in a second answer

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:  # a trailer is no header
            self.headers[name.lower().decode("latin-1")] = value.strip().decode("latin-1")

    def on_headers_complete(self) -> None:
        self.status = self.parser.get_status_code()

    def on_body(self, part: bytes) -> None:
        self.parts.append(part)

    def on_message_complete(self) -> None:
        if self.status < 200:  # the real answer is still to come
            self.status, self.headers = 0, {}
        else:
            self.whole, self.reusable = True, self.parser.should_keep_alive()
