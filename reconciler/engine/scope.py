"""Which organizations and sections a run is about."""

from collections.abc import Iterable, Mapping
lazy import shlex

from reconciler.base.address import Address, Patterns, format_address, nearest
from reconciler.base.errors import Invalid, Problem, ReconcilerError
from reconciler.base.threads import together
from reconciler.coder.abilities import Organization
from reconciler.coder.server import Server
from reconciler.config.desired import Desired
from reconciler.kinds.registry import file_order, kind_at
from reconciler.resources.item import Declared, Item
from reconciler.resources.kind import Kind
from reconciler.resources.shape import Section

DEFAULT = "default"


def open_server(server: Server, kinds: Iterable[Kind]) -> list[Organization]:
    """The first round trip: the organizations, and a probe of each route family that the kinds use."""
    kinds = set(kinds)
    probes = [lambda family=family: server.route(family) for family in {f for kind in kinds for f in kind.families}]
    whose = [server.me] if any(kind.personal for kind in kinds) else []
    organizations: list[Organization] = together(server.organizations, *probes, *whose)[0]
    return organizations


def key_organizations(organizations: list[Organization], desired: Desired) -> dict[str, Organization]:
    """Every organization that the token can read, under the file's key for it if it has one."""
    spelt = {key.lower(): key for key in desired.organizations}
    keyed = {}
    for organization in organizations:
        own = spelt.get(organization.name.lower())
        if own and organization.is_default and DEFAULT in spelt:
            message = (
                f"organizations.{own}: this is the default organization, which is also declared as `default`. Keep one."
            )
            raise Invalid([Problem(message, desired.organizations[own])])
        keyed[own or (spelt.get(DEFAULT, DEFAULT) if organization.is_default else organization.name)] = organization
    return keyed


def spellings(organizations: Mapping[str, Organization]) -> dict[str, str]:
    """From each way to name an organization, in lower case, to its key."""
    names = {organization.name.lower(): key for key, organization in organizations.items()}
    default = next((key for key, organization in organizations.items() if organization.is_default), DEFAULT)
    return names | {DEFAULT: default}


def declared_sections(desired: Desired) -> list[Section]:
    """Those that the file declares, and those that hold something `absent`."""
    absent = (kind.section_at(address) for address in desired.absent if (kind := kind_at(address)))
    return sorted({*desired.sections, *absent}, key=lambda section: file_order(section.address))


class Scope:
    """What --target and `unmanaged` leave of a configuration."""

    def __init__(
        self, targets: Iterable[str], unmanaged: Iterable[str], organizations: Mapping[str, str] | None = None
    ):
        self.organizations = organizations or {}
        self.targets = self.patterns(targets)
        self.unmanaged = self.patterns(unmanaged)

    def patterns(self, texts: Iterable[str]) -> Patterns:
        return Patterns(texts, self.organizations)

    def reaches(self, section: Section) -> bool:
        return not self.targets or self.targets.reach(section.address)

    def aims_at(self, item: Item) -> bool:
        return not self.targets or self.targets.cover(item.address, item.aka)

    def includes(self, item: Item, *, named: bool = False) -> bool:
        """What the file names wins over a pattern with a star in `unmanaged`."""
        if named or (isinstance(item, Declared) and not item.implied):
            return self.aims_at(item) and not (self.unmanaged and self.unmanaged.cover_literally(item.address))
        return self.aims_at(item) and not self.unmanaged.cover(item.address, item.aka)


def kinds_in_reach(targets: Iterable[str], kinds: Iterable[Kind]) -> set[Kind]:
    """Before the organizations are known, any name may turn out to be another spelling of a declared one."""
    patterns = Patterns(targets)
    return {kind for kind in set(kinds) if not patterns or patterns.fit(kind.path)}


def require_matches(flag: str, patterns: Patterns, addresses: Iterable[Address], what: str = "nothing") -> None:
    known = list(addresses) if patterns else []
    for text in patterns.unused(known):
        raise ReconcilerError(f"{flag} {text} matches {what}.{nearest(text, known)}")


def target_flags(addresses: Iterable[Address], flag: str = "--target") -> str:
    return " ".join(f"{flag} {shlex.quote(format_address(address))}" for address in addresses)
