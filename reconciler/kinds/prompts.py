"""The texts that Coder sanitizes: the system prompt, plan-mode instructions, and an organization's prompt."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import override

from reconciler.base.address import ORGANIZATIONS, Address
from reconciler.base.terminal import is_invisible, visible
from reconciler.base.words import listed
from reconciler.coder.abilities import CHAT_CONFIG, OWNER, Family, Need, organization_need
from reconciler.coder.audit import Trail
from reconciler.coder.rows import beyond
from reconciler.coder.server import Row, segment
from reconciler.coder.text import DEFAULT_PROMPT_CAP, byte_size, sanitize
from reconciler.kinds.newer import carried, marked
from reconciler.resources.change import Change
from reconciler.resources.fields import TEXT
from reconciler.resources.finding import Finding, lasting, note, refusal
from reconciler.resources.item import Found, Item
from reconciler.resources.kind import Kind, Use
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Values
from reconciler.resources.spec import TextSpec, about

INCLUDE_DEFAULT = "include_default_system_prompt"


def oversize(live: Live, text: str) -> Iterator[Finding]:
    cap, size = live.server.prompt_cap(), byte_size(text)
    if size > cap:
        yield refusal(f"the text is {size:,} bytes once sanitized, and Coder takes {cap:,}. Cut {size - cap:,} bytes.")
        if not live.server.deployment_config():
            yield refusal(
                "that is Coder's default cap. If this server has a higher one, only an owner's token can see it."
            )
    elif byte_size(json.dumps(text, ensure_ascii=False)) > 2 * cap - 100:
        yield refusal(
            f"the text is {size:,} bytes, but its escapes take the request past Coder's {2 * cap:,}. Shorten it."
        )


def text_cautions(text: str) -> Iterator[Finding]:
    if (size := byte_size(text)) > DEFAULT_PROMPT_CAP:
        yield note(f"The text is {size:,} bytes once sanitized. Coder's default cap is {DEFAULT_PROMPT_CAP:,}.")
    # U+FE0F only picks the emoji form of the symbol before it.
    hidden = sorted(filter(is_invisible, set(re.findall(r"[^ -~\t\n\ufe0f\xa0]", text))))
    if hidden:
        yield note(f"The model will read characters that people cannot see: {listed(map(visible, hidden))}.")


class Prompt(Kind):
    spec = TextSpec
    fields = {"text": TEXT}
    text_block = ()
    families: tuple[Family, ...] = (CHAT_CONFIG,)
    route: str
    wire_name = "system_prompt"
    audit_id: str
    new_chats_only = True

    @override
    def declared(self, key: str, spec: TextSpec) -> Values:
        return super().declared(key, spec) | {"text": sanitize(spec.text or "")}

    @override
    def check(self, item: Item, outlook: Outlook) -> Iterable[Finding]:
        return text_cautions(item.values["text"])

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        return [OWNER]  # to read it, too

    def url(self, live: Live, section: Section) -> str:
        return live.server.path(CHAT_CONFIG) + self.route

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [self.url(live, section)]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        return [self.parse(live, section, live.server.get(self.url(live, section)))]

    def _known(self) -> tuple[str, ...]:
        return self.wire_name, "default_system_prompt", *self._spec_defaults

    def parse(self, live: Live, section: Section, row: Row) -> Found:
        values: Values = {"text": sanitize(live.server.field(row, self.wire_name, str, "this prompt"))}
        values |= {name: live.server.field(row, name, bool, "this prompt") for name in self._spec_defaults}
        return marked(Found(self, section.address, values, facts=row), fields=beyond(row, self._known()))

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        columns = frozenset(self.wire_name if name == "text" else name for name in change.fields)
        return [Trail("chat_instruction_settings", self.audit_id, columns=columns)]

    @override
    def unset(self, values: Values) -> Values:
        return {"text": "", **self._spec_defaults}

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        if change.touches(INCLUDE_DEFAULT) and not change.after[INCLUDE_DEFAULT]:
            ending = "." if change.after["text"] else ", so chats get no prompt."
            yield note(f"Coder's built-in prompt is left out{ending}")
        if self.new_chats_only:
            yield lasting("the prompt in chats already started")

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        return oversize(live, change.after["text"])

    @override
    def update(self, live: Live, change: Change) -> Found:
        # Always every field: without the text Coder erases it, and without the flag it may drop its own prompt.
        body = {self.wire_name if name == "text" else name: value for name, value in change.after.items()}
        section = change.item.section
        url = self.url(live, section)
        live.send("PUT", url, carried(live, change, url, self._known()) | body)
        return self.parse(live, section, live.send("GET", url))


class SystemPromptSpec(TextSpec):
    include_default_system_prompt: bool = about("Whether Coder's built-in prompt comes before this one.", True)


class SystemPrompt(Prompt):
    path = ("system_prompt",)
    description = "The deployment's system prompt. A chat gets it when it is created."
    spec = SystemPromptSpec
    route = "/system-prompt"
    audit_id = "c1a715c0-0000-0000-0000-000000000001"


class PlanModeInstructions(Prompt):
    path = ("plan_mode_instructions",)
    description = "Added to the prompt in plan mode. It reaches existing chats too."
    route = "/plan-mode-instructions"
    wire_name = "plan_mode_instructions"
    audit_id = "c1a715c0-0000-0000-0000-000000000002"
    new_chats_only = False


class OrganizationPrompt(Prompt):
    path = (ORGANIZATIONS, "*", "system_prompt")
    description = "Added after the deployment's prompt in this organization's new chats. Coder 2.39 or later."
    families = ()

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        return [organization_need("chat_model_config", use.action, live.organization(use.section.address))]

    @override
    def url(self, live: Live, section: Section) -> str:
        return f"/api/v2/organizations/{segment(live.organization(section.address).id)}/chats/config/system-prompt"

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        return [self.parse(live, section, live.server.get_feature(self.url(live, section), "Coder 2.39 or later"))]

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        return [Trail("chat_organization_system_prompt", live.organization(change.address).id)]


SYSTEM_PROMPT = SystemPrompt()
PLAN_MODE_INSTRUCTIONS = PlanModeInstructions()
ORGANIZATION_PROMPT = OrganizationPrompt()


def still_named(name: str, address: Address, outlook: Outlook, state: str) -> Iterator[Finding]:
    """Prompts that name what agents lose: as a whole word, or as the start of a tool's name, such as wiki__search."""
    kinds = (SYSTEM_PROMPT, PLAN_MODE_INSTRUCTIONS, ORGANIZATION_PROMPT)
    prompts = filter(None, (outlook.declaration(kind.section_at(address).address) for kind in kinds))
    naming = [
        prompt.name
        for prompt in prompts
        if name in (text := prompt.values["text"]) and re.search(rf"(?<![\w-]){re.escape(name)}(?:__|(?![\w-]))", text)
    ]
    if naming and name:
        yield note(f"It {state}, and {listed(naming)} still names {name}. Agents may go on being told to use it.")
