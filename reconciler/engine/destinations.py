"""Each credential that a plan sends to a host where it has not gone before."""

from reconciler.base import variables
from reconciler.engine.plan import Destination
from reconciler.resources.change import Change
from reconciler.resources.kind import Credential, Kind, kind_of
from reconciler.resources.shape import Values
from reconciler.resources.urls import Url, origin


def destinations(change: Change, base: Values | None, *, may_adopt: bool = False) -> list[Destination]:
    """`base` is how the base commit wrote the object: empty if it did not, and None without a base.

    With `may_adopt`, what looks like a create may be an update of a live object that nobody has looked at.
    """
    if not change.want:
        return []
    before = (
        {(old.field, origin(old.url)) for old in _credentials(kind_of(change), change.before)} if change.have else ()
    )
    found: dict[tuple[str, str], None] = {}
    for credential in _credentials(kind_of(change), change.after):
        name, host = credential.field, origin(credential.url)
        moved = (name, host) not in before
        if sent := _new_variables(change, name, base, moved=moved):
            found[", ".join(map(variables.reference, sent)), host] = None
        elif not (moved and credential.what):
            continue
        elif not credential.stored or (change.have and name not in change.fields):
            found[credential.what, host] = None
        elif may_adopt and not change.have and all(host != known for _, known in found):
            found[f"if it is live already, {credential.what}", host] = None
    return [Destination(change.name, what, host) for what, host in found]


def _new_variables(change: Change, name: str, base: Values | None, *, moved: bool) -> list[str]:
    assert change.want
    field, used = change.kind.field(name), change.want.variables([name])
    if moved:
        return (
            used if name in change.fields or not field.secret or (base is not None and change.origin != "drift") else []
        )
    if base is not None:  # set or not: a plan seldom has the secrets that its apply will
        earlier = field.variables(base[name]) if name in base else []
        return [variable for variable in used if variable not in earlier]
    # Without a base, a new value for a secret that the host already has one of is a rotation.
    rotates = (
        change.before.get(name)
        if field.secret
        else "${" in str(change.fields[name].before if name in change.fields else "")
    )
    return used if name in change.fields and not rotates else []


def _credentials(kind: Kind, values: Values) -> list[Credential]:
    urls = (name for name, field in kind.fields.items() if isinstance(field, Url) and values.get(name))
    return [*kind.credentials(values), *(Credential(name, "", values[name]) for name in urls)]
