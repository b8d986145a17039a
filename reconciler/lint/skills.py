"""Rules for one SKILL.md."""

import re
from collections.abc import Iterator

from reconciler.base.words import count
from reconciler.coder.skills import (
    Skill,
    SkillError,
    SkillNameError,
    comment_spans,
    is_valid_name,
    parse_skill,
)
from reconciler.lint.findings import Finding, line_at
from reconciler.lint.repository import Repository
from reconciler.lint.text import code_mask, described

_MAX_SUPPORTING_BYTES = 524_288
_MAX_ERROR_BYTES = 4096

# By what the file starts with. The first match is used.
_FIXES = {
    r"\udcff\udcfe|\udcfe\udcff": "The file is UTF-16. Save it as UTF-8.",
    r"[^\n]*?\r[^\n]": "The lines end in a bare CR. Save the file with LF line ends.",
    r"(?!\ufeff?[^\S\n]*---[^\S\n]*$)": "Start the file with `---` on its first line.",
    r"(?!(?s:.*?)\n[^\S\n]*---[^\S\n]*$)": "End the frontmatter with a line `---`.",
}
# A wide or no-break space where YAML needs a plain one, a control character, or a byte that is not UTF-8.
_UNSEEN = r"^(?:[\w-]+:| *)[\xa0\u2000-\u200b\u202f\u3000]|[\0-\x08\v\f\x0e-\x1f\x7f-\x84\x86-\x9f\udc80-\udcff]"
_USUAL_FIX = (
    "Write each field once, as `key: value`. Put text in single quotes, and indent with spaces where it continues."
)


def load_skill(file: str, folder: str, text: str) -> tuple[Skill | None, list[Finding]]:
    """The skill, or why Coder drops it."""
    try:
        skill = parse_skill(text)
    except SkillError as error:
        return None, [_unparsed(file, folder, text, error)]
    if skill.name == folder and is_valid_name(folder):
        return skill, []
    return None, list(_bad_name(file, folder, skill))


def _unparsed(file: str, folder: str, text: str, error: SkillError) -> Finding:
    line = error.line
    fix = next((fix for pattern, fix in _FIXES.items() if re.match(pattern, text, re.MULTILINE)), "")
    if not fix and (unseen := re.search(_UNSEEN, text.partition("\n---")[0], re.MULTILINE)):
        line = line_at(text, unseen.start())
        fix = f"This line has {described(unseen[0][-1])}. Remove it, or type a plain space."
    if isinstance(error, SkillNameError):
        message = "The frontmatter has no name that is text, so Coder drops the skill."
        return Finding(file, line, "skill-name", message, fix or f'Write `name: "{folder}"`.')
    return Finding(file, line, "skill-frontmatter", f"Coder drops the skill: {error.detail}.", fix or _USUAL_FIX)


def _bad_name(file: str, folder: str, skill: Skill) -> Iterator[Finding]:
    line = skill.line_of("name")
    if is_valid_name(folder):
        message = "The name differs from the folder's, so Coder drops the skill."
        yield Finding(file, line, "skill-name", message, f"Write `name: {folder}`, or rename the folder.")
    else:
        message = "The folder's name is not kebab-case, so Coder drops the skill."
        fix = "Give the folder and `name` the same lower-case letters and digits, with single hyphens between them."
        yield Finding(file, line, "skill-name", message, fix)
    coders_error = f'front-matter name "{skill.name}" does not match directory "{folder}"'
    if len(coders_error.encode(errors="replace")) > _MAX_ERROR_BYTES:
        message = "The name is too long for Coder's own error report, so it refuses every file of the workspace."
        yield Finding(file, line, "snapshot-refused", message, "Shorten the name.")


def check_skill(repository: Repository, file: str, text: str, skill: Skill) -> Iterator[Finding]:
    """What is lost from a skill that Coder accepts."""
    yield from _description(file, text, skill)
    if "<!--" in text:
        yield from _comments(file, text, skill)
    if "](" in skill.body:
        yield from _supporting_files(repository, file, text)


def _description(file: str, text: str, skill: Skill) -> Iterator[Finding]:
    if not skill.description.strip():
        message = "The skill has no description, so the agent has only its name to choose it by."
        fix = "Add a `description` that says when to use it."
        yield Finding(file, skill.line_of("description"), "description-missing", message, fix)
    if "description" not in skill.nodes:
        return
    node = skill.nodes["description"].target
    rest = node.source[node.end :]
    # Two spaces before `# ` is how people write a comment on purpose.
    if node.plain and (cut := re.match(r"[ \t]#|[ \t]+#\S|[ \t\r]*\n[ \t]+#\S", rest)):
        line = line_at(node.source, node.end + cut.end()) + 1
        message = "` #` starts a YAML comment, so the agent never sees the rest of the description."
        yield Finding(file, line, "description-cut", message, "Put the description in quotes.")
    elif node.tag and not node.tag.startswith("!!"):
        message = "A first word that starts with ! is a YAML tag, so the agent never sees it."
        yield Finding(file, node.line + 1, "description-cut", message, "Put the description in quotes.")
    elif not rest and text.split("\n", skill.body_line)[skill.body_line - 2].startswith((" ", "\t")):
        message = "This indented `---` ends the frontmatter, so the rest of the description becomes the body."
        yield Finding(file, skill.body_line - 1, "description-cut", message, "Remove the line, or unindent it.")


def _comments(file: str, text: str, skill: Skill) -> Iterator[Finding]:
    body = "\n".join(text.split("\n")[skill.body_line - 1 :])
    in_code = code_mask(body)
    if lost := [start for start, _ in comment_spans(body) if in_code[start]]:
        message = f"Coder removes HTML comments even from code, so the agent misses {count(len(lost), 'comment')}."
        fix = "Move the example into a file beside SKILL.md, which is read as it is."
        yield Finding(file, skill.body_line - 1 + line_at(body, lost[0]), "comment-in-code", message, fix)


def _supporting_files(repository: Repository, file: str, text: str) -> Iterator[Finding]:
    folder = file.rpartition("/")[0]
    links = {link[1]: link.start() for link in re.finditer(r"\]\((?:\./)?(\w[\w./-]{0,200})[#)]", text)}
    for path, index in links.items():
        if (repository.size(f"{folder}/{path}") or 0) > _MAX_SUPPORTING_BYTES:
            message = f"The agent reads only the first {_MAX_SUPPORTING_BYTES:,} bytes of {path}."
            yield Finding(file, line_at(text, index), "supporting-file", message, "Split that file.")
