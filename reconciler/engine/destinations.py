"""Each credential that a plan sends to a host where it has not gone before."""

from collections.abc import Iterator

from reconciler import variables
from reconciler.engine.plan import Destination
from reconciler.resources.item import Change, Credential, Values
from reconciler.resources.kind import Kind
from reconciler.resources.urls import Url, origin


def destinations(change: Change, base: Values | None) -> Iterator[Destination]:
    """`base` is how the base commit wrote the object. A variable that it did not use there is a new credential."""
    if not change.want:
        return
    kind, written = change.kind, change.want.values
    before = {(found.field, origin(found.url)) for found in _credentials(kind, change.before)} if change.have else set()
    seen = set()
    for credential in _credentials(kind, change.after):
        name, host = credential.field, origin(credential.url)
        sent = change.want.variables([name]) if name in change.fields or not kind.field(name).secret else []
        moved = (name, host) not in before
        if not moved:
            earlier = kind.field(name).variables(base[name]) if base and name in base else []
            first_use = base is not None or (name in change.fields and not change.fields[name].resend)
            sent = (
                [variable for variable in sent if variable not in earlier]
                if first_use and name in change.fields
                else []
            )
        if sent:
            what = ", ".join(map(variables.reference, sent))
        elif moved and credential.what and (change.have or not credential.stored or written.get(name)):
            what = credential.what if name not in change.fields or change.have else ""
        else:
            what = ""
        if what and (what, host) not in seen:
            seen.add((what, host))
            yield Destination(change.name, what, host)


def _credentials(kind: Kind, values: Values) -> list[Credential]:
    in_urls = [
        Credential(name, "", values[name])
        for name, field in kind.fields.items()
        if isinstance(field, Url) and values.get(name)
    ]
    return [*kind.credentials(values), *in_urls]
