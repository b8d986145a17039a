"""From what the server said in a chat to what may be shown of it, with the verdict."""

import json

from reconciler.base.redact import redact
from reconciler.chats.causes import find_fault
from reconciler.chats.conversation import Transcript
from reconciler.chats.expectations import template_of, unmet
from reconciler.chats.results import Attempt, Call
from reconciler.chats.suite import Route
from reconciler.config.cases import CaseSpec

LONGEST_REPLY = 4000
LONGEST_DETAIL = 600


def judge(spec: CaseSpec, route: Route, transcript: Transcript) -> Attempt:
    """Expectations see the whole reply as it was. Only what is shown is masked and cut."""

    def shown(text: str, most: int = LONGEST_DETAIL) -> str:
        text = redact(text)  # first, since half a secret would not be recognised
        return text if len(text) <= most else f"{text[:most]}… ({len(text) - most:,} more characters)"

    fault = find_fault(transcript, route)
    calls = [
        Call(
            shown(call.tool),
            shown(json.dumps(call.arguments, ensure_ascii=False)),
            template_of(call, route.templates),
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
        [] if fault else list(unmet(spec, transcript, route.templates)),
        transcript.input_tokens,
        transcript.output_tokens,
    )
