"""How many requests a plan makes, and in how many round trips."""

import threading

import pytest

from reconciler.sandbox import Fault
from tests.support import combined, models, providers, servers, write_data

NAMES = tuple(f"team-{number}" for number in range(7))


def declare(organizations, size):
    file = combined(models("m0", **{f"m{n}": {} for n in range(size)}), servers(**{f"s{n}": {} for n in range(size)}))
    block = file["organizations"]["default"]
    write_data(
        {"system_prompt": {"text": "A"}} | providers(claude={}) | {"organizations": dict.fromkeys(organizations, block)}
    )


def requests_of_a_plan(coder, run):
    coder.box.requests.clear()
    run("plan")
    return len(coder.box.requests)


def test_requests_grow_with_organizations_and_not_with_objects(start, run):
    coder, counts = start(organizations=NAMES), {}
    for organizations, size in ((1, 1), (1, 20), (8, 20)):
        declare(("default", *NAMES)[:organizations], size)
        run("apply", "--auto-approve")
        counts[organizations, size] = requests_of_a_plan(coder, run)
    assert counts[1, 20] == counts[1, 1]
    assert counts[8, 20] == counts[1, 1] + 7 * 2


class Rounds:
    """Holds every request until no more arrive, so each release is one round trip, however slow the machine is."""

    def __init__(self):
        self.count, self.arrived, self.changed = 0, 0, threading.Condition()

    def __call__(self, request):
        with self.changed:
            self.arrived += 1
            round_ = self.count
            while self.count == round_:
                seen = self.arrived
                self.changed.wait(0.4)
                if self.count == round_ and self.arrived == seen:
                    self.count += 1
                    self.changed.notify_all()


@pytest.mark.parametrize("version", ["2.36", "2.39"])
def test_at_most_four_round_trips_for_eight_organizations(start, run, version):
    coder = start(version, organizations=NAMES)
    declare(("default", *NAMES) if version == "2.39" else ("default",), 2)
    run("apply", "--auto-approve")
    run("import", "--out", "everything")
    coder.set_prompt("Edited")
    coder.edit_server("s0", description="Edited")
    coder.edit_provider("claude", base_url="https://edited.example.com")
    rounds = Rounds()
    coder.box.inject(Fault(times=None, hook=rounds))
    assert "3 to change" in run("plan", "-c", "everything/coder-agents.yaml").stdout
    assert rounds.count <= 4
