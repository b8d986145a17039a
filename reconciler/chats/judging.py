"""From what the server said in a chat to what may be shown of it, with the verdict."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from reconciler.base.redact import redact
from reconciler.chats.causes import find_fault
from reconciler.chats.conversation import ToolCall, Transcript
from reconciler.chats.results import Attempt, ShownCall
from reconciler.chats.suite import Route
from reconciler.config.cases import CallSpec, CaseSpec, is_match

LONGEST_REPLY = 4000
LONGEST_DETAIL = 600
# Models write typographic quotes and hyphens where people type plain ones.
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2010", "''\"\"-")


def judge(spec: CaseSpec, route: Route, transcript: Transcript) -> Attempt:
    """Expectations see the whole reply as it was. Only what is shown is masked and cut."""

    def shown(text: str, most: int = LONGEST_DETAIL) -> str:
        text = redact(text)  # first, since half a secret would not be recognised
        return text if len(text) <= most else f"{text[:most]}… ({len(text) - most:,} more characters)"

    fault = find_fault(transcript, route)
    calls = [
        ShownCall(
            shown(call.tool),
            shown(json.dumps(call.arguments, ensure_ascii=False)),
            _template_of(call, route.templates),
            call.by_sub_agent,
        )
        for call in transcript.calls
    ]
    return Attempt(
        transcript.chat_id,
        transcript.seconds,
        shown(transcript.reply, LONGEST_REPLY),
        calls,
        fault._replace(said=shown(fault.said)) if fault else None,
        [] if fault else list(_unmet(spec, transcript, route.templates)),
        transcript.input_tokens,
        transcript.output_tokens,
    )


def _unmet(spec: CaseSpec, transcript: Transcript, templates: Mapping[str, str]) -> Iterator[str]:
    """Each starts with the key that states it."""

    def made(wanted: CallSpec) -> bool:
        return any(_fits(call, wanted, templates) for call in transcript.calls)

    def has(words: str) -> bool:
        return _plain(words) in plain or (_unmarked(words) or words) in unmarked

    reply, plain, unmarked = transcript.reply, _plain(transcript.reply), _unmarked(transcript.reply)
    yield from (f'says: the reply lacks "{words}".' for words in spec.says if not has(words))
    yield from (f'never_says: the reply has "{words}".' for words in spec.never_says if has(words))
    yield from (f"matches: nothing matches /{regex}/." for regex in spec.matches if not is_match(regex, reply))
    yield from (f"never_matches: /{regex}/ matches." for regex in spec.never_matches if is_match(regex, reply))
    yield from (f"calls: there was no call of {_described(call)}." for call in spec.calls if not made(call))
    yield from (f"never_calls: there was a call of {_described(call)}." for call in spec.never_calls if made(call))


def _template_of(call: ToolCall, templates: Mapping[str, str]) -> str | None:
    """Tools take a template's id, and people know its name."""
    return templates.get(str(call.arguments.get("template_id", "")).strip().lower())


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold().split())


def _unmarked(text: str) -> str:
    """Without Markdown's marks for code and emphasis, which a model puts anywhere."""
    return _plain(re.sub(r"[`*_~]", "", text))


def _fits(call: ToolCall, wanted: CallSpec, templates: Mapping[str, str]) -> bool:
    def has(name: str, words: str) -> bool:
        value = call.arguments.get(name, "")
        return _plain(words) in _plain(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    return (
        fnmatchcase(call.tool, wanted.tool)
        and (not wanted.template or wanted.template.lower() == (_template_of(call, templates) or "").lower())
        and all(has(name, words) for name, words in (wanted.arguments or {}).items())
    )


def _described(call: CallSpec) -> str:
    details = [f"template {call.template}"] if call.template else []
    details += [f'"{words}" in {name}' for name, words in (call.arguments or {}).items()]
    return call.tool + (f" with {' and '.join(details)}" if details else "")
