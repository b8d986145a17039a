"""Prompts that name something which agents can no longer use."""

import re
from collections.abc import Iterator

from reconciler.base.address import Address
from reconciler.base.words import listed
from reconciler.kinds.prompts import ORGANIZATION_PROMPT, PLAN_MODE_INSTRUCTIONS, SYSTEM_PROMPT
from reconciler.resources.finding import Finding, note
from reconciler.resources.outlook import Outlook


def still_named(name: str, address: Address, outlook: Outlook, state: str) -> Iterator[Finding]:
    """As a whole word in its own case, or as the start of one of its tools' names, such as wiki__search."""
    kinds = (SYSTEM_PROMPT, PLAN_MODE_INSTRUCTIONS, ORGANIZATION_PROMPT)
    prompts = filter(None, (outlook.declaration(kind.section_at(address).address) for kind in kinds))
    naming = [
        prompt.name
        for prompt in prompts
        if name in (text := prompt.values["text"]) and re.search(rf"(?<![\w-]){re.escape(name)}(?:__|(?![\w-]))", text)
    ]
    if naming and name:
        yield note(f"It {state}, and {listed(naming)} still names {name}. Agents may go on being told to use it.")
