"""Any history of commits, dashboard edits and runs keeps the promises of an unattended apply.

HISTORIES=500 runs that many, and longer ones.
"""

import copy
import json
import os
import shutil
import tempfile
from contextlib import ExitStack, chdir

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from reconciler.sandbox import Fault, Sandbox
from tests.dashboard import Dashboard
from tests.support import RECORD, commit, keyed, providers, write_data

LONG = int(os.environ.get("HISTORIES", "0"))
SERVERS, MODELS = ("a", "b"), ("m", "n")
UNMANAGED = "unmanaged"
ABSENT = ("exists", False)

# Each object goes by a letter, which starts every name that it ever has. Values are few, so that they meet by chance.
FIRST = {
    "a": {"name": "a", "enabled": True, "description": "0"},
    "b": {"name": "b", "enabled": True, "description": "0"},
    "m": {"name": "m", "model": "m0", "context_limit": 1},
    "n": {"name": "n", "model": "n0", "context_limit": 1},
    "prompt": {"text": "0"},
    "default": {"points": "m"},
}
EDITS = st.one_of(
    st.tuples(st.sampled_from(SERVERS), st.just("enabled"), st.booleans()),
    st.tuples(st.sampled_from(SERVERS), st.just("description"), st.sampled_from("012")),
    st.tuples(st.sampled_from(MODELS), st.just("context_limit"), st.integers(1, 3)),
    st.tuples(st.just("prompt"), st.just("text"), st.sampled_from("012")),
    st.tuples(st.just("default"), st.just("points"), st.sampled_from(MODELS)),
)


def as_live(letter, declared):
    """The values that Coder has for a declaration. It knows no alias."""
    if not isinstance(declared, dict):
        return None
    hidden = ("previously", "name") if letter in MODELS else ("previously",)
    return {field: value for field, value in declared.items() if field not in hidden}


def facts(letter, values):
    if values is None:
        return {("text", "")} if letter == "prompt" else {ABSENT}
    return {("exists", True), *values.items()}


class Team(RuleBasedStateMachine):
    def __init__(self, run, folder, with_record):
        super().__init__()
        self.stack = ExitStack()
        self.stack.callback(shutil.rmtree, home := tempfile.mkdtemp(dir=folder))
        self.stack.enter_context(chdir(home))
        box = self.stack.enter_context(Sandbox())
        self.coder, self.run, self.with_record = Dashboard(box.url, box.tokens, box), run, with_record
        self.files, self.last_declared, self.counter = [], {}, 0
        self.base, self.base_file = "0" * 40, dict.fromkeys(FIRST)
        self.secret, self.told_to_rotate = "secret-number-0", False
        self.by_dashboard = set()
        """(id, field) for each live value that somebody set by hand, and (letter, "exists") for a delete."""
        self.reviewed = {letter: facts(letter, None) for letter in FIRST}
        """With a record: the (field, value) pairs that reviewers took to be live."""
        self.applied = dict.fromkeys(FIRST)
        """Each object as runs left it."""
        self.was_unmanaged = set()

    def teardown(self):
        self.stack.close()

    @initialize()
    def first_apply(self):
        self.merge(FIRST)
        self.apply("succeeds", 0)

    # Git

    @property
    def file(self):
        return copy.deepcopy(self.files[-1])

    def merge(self, file):
        def block(letter, *dropped):
            return {field: value for field, value in file[letter].items() if field not in ("name", *dropped)}

        self.files.append(file)
        declared = {letter: values for letter, values in file.items() if isinstance(values, dict)}
        self.last_declared |= declared
        self.was_unmanaged |= {letter for letter, values in file.items() if values == UNMANAGED}
        organization = {
            "default_model": file[file["default"]["points"]]["name"],
            "models": {file[x]["name"]: block(x) | {"provider": "claude"} for x in MODELS if x in declared},
            "mcp_servers": {file[x]["name"]: block(x) | self.fixed(x) for x in SERVERS if x in declared},
        }
        data = providers(claude={}) | {"organizations": {"default": organization}}
        data |= {"system_prompt": file["prompt"]} if "prompt" in declared else {}
        left = [f"organizations.default.mcp_servers.{x}*" for x in SERVERS if file[x] == UNMANAGED]
        write_data(data | {"unmanaged": left})
        self.head = commit()

    def fixed(self, letter):
        return {"url": f"https://{letter}.example.com/mcp", "display_name": letter} | (keyed() if letter == "a" else {})

    @rule(edits=st.lists(EDITS, min_size=1, max_size=3), together=st.booleans())
    def commit_edits(self, edits, together):
        file = self.file
        for letter, field, value in edits:
            if isinstance(file[letter], dict) and (field != "points" or file[value]):
                file[letter][field] = value
            if not together:
                self.merge(copy.deepcopy(file))
        if together:
            self.merge(file)

    @rule(letter=st.sampled_from(SERVERS + MODELS), upgrade=st.booleans())
    def rename(self, letter, upgrade):
        file = self.file
        if isinstance(values := file[letter], dict):
            self.counter += 1
            if letter in SERVERS:
                values["previously"] = values["name"]
            values["model" if letter in MODELS and upgrade else "name"] = f"{letter}{self.counter}"
            self.merge(file)

    @rule(letter=st.sampled_from(SERVERS))
    def drop_previously(self, letter):
        file = self.file
        if isinstance(file[letter], dict) and file[letter].pop("previously", None):
            self.merge(file)

    @precondition(lambda self: len(self.files) > 1)
    @rule()
    def revert(self):
        self.merge(copy.deepcopy(self.files[-2]))

    @rule(letter=st.sampled_from((*SERVERS, "n")))
    def remove_or_declare_again(self, letter):
        file = self.file
        if file["default"]["points"] != letter:
            self.merge(file | {letter: None if file[letter] else self.last_declared[letter]})

    @rule(letter=st.sampled_from((*SERVERS, "prompt")))
    def unmanage_or_manage_again(self, letter):
        file = self.file
        self.merge(file | {letter: self.last_declared[letter] if file[letter] == UNMANAGED else UNMANAGED})

    @rule()
    def new_secret_value(self):
        self.counter += 1
        self.secret = f"secret-number-{self.counter}"

    # The dashboard

    def live(self):
        """From each id to the object's letter and values."""
        found = {"prompt": ("prompt", {"text": self.coder.prompt()["system_prompt"]})}
        for row in self.coder.servers().values():
            values = {"name": row["slug"], "enabled": row["enabled"], "description": row["description"]}
            found[row["id"]] = row["slug"][0], values
        for row in self.coder.model_list():
            found[row["id"]] = row["model"][0], {"model": row["model"], "context_limit": row["context_limit"]}
            if row["is_default"]:
                found["default"] = "default", {"points": row["model"][0]}
        return found

    def rows(self, letter, live=None):
        return {id_: values for id_, (own, values) in (live or self.live()).items() if own == letter}

    def set_by_hand(self, letter, field, value):
        for id_, values in list(self.rows(letter).items())[:1]:
            if values[field] == value or (letter == "default" and not self.rows(value)):
                return
            if letter == "prompt":
                self.coder.set_prompt(value)
            elif letter == "default":
                self.coder.edit_model(next(iter(self.rows(value).values()))["model"], is_default=True)
            elif letter in MODELS:
                self.coder.edit_model(values["model"], **{field: value})
            else:
                self.coder.edit_server(values["name"], **{field: value})
            self.by_dashboard.add((id_, field))

    @rule(edit=EDITS)
    def dashboard_edit(self, edit):
        self.set_by_hand(*edit)

    @rule()
    def dashboard_delete(self):
        for values in self.rows("b").values():
            self.coder.delete_server(values["name"])
            self.by_dashboard.add(("b", "exists"))

    @rule()
    def take_edits_back(self):
        for letter, values in self.applied.items():
            if values and letter == "b" and not self.rows("b"):
                self.coder.add_server(values["name"], **self.fixed("b"))
                self.by_dashboard.discard(("b", "exists"))
            for field in (values or {}).keys() - {"name", "model"}:
                self.set_by_hand(letter, field, values[field])

    # Runs. One that is skipped is simply no step.

    @rule(how=st.sampled_from(["succeeds", "succeeds", "fails", "is killed"]), at=st.integers(0, 3))
    def apply(self, how, at):
        """A stopped run gets through `at // 2` writes. If `at` is odd, the next one lands without an answer."""
        before, at_death = self.live(), []
        faults = [] if how == "succeeds" else [Fault(writes=True, skip=at // 2, status=400, after_commit=bool(at % 2))]
        if how == "is killed":  # nothing more is written, and the record stays as it is at that moment
            faults[0].hook = lambda _: at_death.append(RECORD.read_bytes() if RECORD.exists() else None)
            faults.append(Fault(writes=True, skip=at // 2, times=None, status=400))
        for fault in faults:
            self.coder.box.inject(fault)
        env = {"CODER_URL": self.coder.url, "RECONCILER_KEY": self.secret, "APPLY_RECORD_KEY": "k" * 32}
        base = ["--record", RECORD] if self.with_record else ["--base", self.base]
        result = self.run(
            "apply", "--auto-approve", "--format", "json", *base, env=env | self.coder.token("owner"), code=None
        )
        self.coder.box.clear_faults()
        if at_death and at_death[0]:
            RECORD.write_bytes(at_death[0])

        after = self.live()
        self.check_no_edit_is_reverted(before, after)
        if not result.stdout:  # only a rename onto a name that is live as well may refuse a whole run
            assert "both it and `previously`" in result.stderr, result.output
            return
        report = json.loads(result.stdout)
        held = {letter_of(change["address"]) for change in report["changes"] if change["held"]}
        self.told_to_rotate = any("--rotate" in note["text"] for note in report.get("unsent", ())) or (
            self.with_record and self.told_to_rotate
        )
        assert result.exit_code == (1 if report["failed"] else 2 if held else 0), result.output
        assert not report["failed"] or faults, result.output
        if not report["failed"]:
            self.check_nothing_is_dropped(after, held)
            self.base, self.base_file = self.head, self.file
        if self.with_record:
            self.check_nothing_is_held_in_vain(before, held)
        self.note_run(before, after, held, stopped=bool(report["failed"]))

    def check_no_edit_is_reverted(self, before, after):
        def reviewed(letter):
            if self.with_record:
                return self.reviewed[letter]
            return facts(letter, as_live(letter, self.base_file[letter]))

        for id_, (letter, values) in before.items():
            for field, value in values.items():
                if id_ not in after or after[id_][1][field] != value:
                    assert (id_, field) not in self.by_dashboard or (field, value) in reviewed(letter), (letter, field)
                    self.by_dashboard.discard((id_, field))
        if ("b", "exists") in self.by_dashboard and self.rows("b", after):
            assert ABSENT in reviewed("b")
            self.by_dashboard.discard(("b", "exists"))

    def check_nothing_is_dropped(self, after, held):
        for letter, declared in self.file.items():
            if declared != UNMANAGED and letter not in held:
                assert list(self.rows(letter, after).values()) == ([as_live(letter, declared)] if declared else [])
        if isinstance(server := self.file["a"], dict) and "a" not in held and not self.told_to_rotate:
            assert self.coder.box.mcp_secrets("coder", server["name"])["api_key_value"] == f"Bearer {self.secret}"

    def check_nothing_is_held_in_vain(self, before, held):
        def agrees(letter):
            rows, declared = list(self.rows(letter, before).values()), as_live(letter, self.file[letter])
            left_alone = not declared and letter in self.was_unmanaged
            return (
                rows in ([values] if values else [] for values in (self.applied[letter], declared)) and not left_alone
            )

        for letter in held:  # a model and the pointer to it may hold each other
            assert not all(map(agrees, (*MODELS, "default") if letter in (*MODELS, "default") else [letter])), letter

    def note_run(self, before, after, held, stopped):
        for letter, declared in self.file.items():
            wanted, rows = as_live(letter, declared), list(self.rows(letter, after).values())
            written = self.rows(letter, before) != self.rows(letter, after)
            is_equal = wanted in rows if wanted else not rows
            if declared == UNMANAGED or (not wanted and letter in self.was_unmanaged and not written):
                self.reviewed[letter], self.applied[letter] = facts(letter, None), None
            elif is_equal:
                earlier = self.reviewed[letter] if stopped else set()
                self.reviewed[letter], self.applied[letter] = facts(letter, wanted) | earlier, wanted
                self.was_unmanaged.discard(letter)
            elif stopped and letter not in held:
                self.reviewed[letter] |= facts(letter, wanted)


def letter_of(address):
    last = address.removeprefix("organizations.default.").replace('"', "").replace("claude/", "")
    return {"system_prompt": "prompt", "default_model": "default"}.get(last) or last.partition(".")[2][0]


@pytest.mark.parametrize("with_record", [True, False], ids=["record", "base"])
def test_every_history(run, tmp_path, with_record):
    chosen = settings(
        max_examples=LONG or 12,
        stateful_step_count=50 if LONG else 25,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate, Phase.shrink] if LONG else [Phase.generate],
    )
    team = seed(int(os.environ.get("HISTORY_SEED", "1")))(lambda: Team(run, tmp_path, with_record))
    run_state_machine_as_test(team, settings=chosen)
