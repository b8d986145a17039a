"""The record after a run. An object's base moves to the file's commit once a run writes it or finds it equal."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from reconciler.base.address import Address
from reconciler.engine.diff import sent_digest
from reconciler.engine.lineage import UNDECLARED, Lineage, Version
from reconciler.engine.observe import Observation, Pair
from reconciler.engine.record import Entry, Places, Record, Sent
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding
from reconciler.resources.item import Declared, Found
from reconciler.resources.shape import OTHERS

MOST_ATTEMPTS = 4  # for one object. Forgetting an older one can only hold it


def advance(
    seen: Observation,
    commit: str,
    changes: Iterable[Change],
    *,
    done: Mapping[Change, Found | None] = frozendict(),
    tried: Collection[Change] = (),
    interim: Iterable[Finding] = (),
    shown: bool = True,
) -> Record:
    """`done` has each object as it was written. Those `tried` may have been written, in whole or in part.

    Unless the plan was `shown`, nobody was told which secrets are not sent, so none is taken for sent.
    """
    base = seen.base
    assert base and base.history.record
    run = _Run(seen, replace(base.history.record, commit=commit), changes, done, tried, interim, shown)
    by_declaration: dict[Address, list[Pair]] = {}
    for pair in seen.pairs.values():
        if pair.want:
            by_declaration.setdefault(pair.want.aka or pair.address, []).append(pair)
    entries = [run.declared(lineage, by_declaration.get(address, [])) for address, lineage in base.declared.items()]
    by_lineage = {pair.lineage: pair for pair in seen.pairs.values()}
    for lineage in (lineage for group in base.sections.values() for lineage in group if not lineage.declared):
        entries += run.undeclared(lineage, by_lineage.get(lineage))
    aimed = seen.scope.targets
    waiting = (
        address
        for address in base.absent - base.deleted
        if address in run.pending or (aimed and not aimed.cover(address))
    )
    return replace(
        run.record,
        deployment=seen.live.server.deployment_id(),
        entries=[entry for entry in entries if entry.bases or entry.secrets or entry.interim or entry.covered],
        present=sorted(waiting),
    )


class _Run:
    def __init__(
        self,
        seen: Observation,
        record: Record,
        changes: Iterable[Change],
        done: Mapping[Change, Found | None],
        tried: Collection[Change],
        interim: Iterable[Finding],
        shown: bool,
    ) -> None:
        self.seen, self.record, self.shown = seen, record, shown
        self.pending = {change.address for change in changes if change not in done}
        self.pending |= {address for address, pair in seen.pairs.items() if pair.have and pair.have.too_new}
        self.tried = {change.address: change for change in tried}
        self.written = {change.address: found for change, found in done.items()}
        self.interim: dict[Address, dict[str, Sequence[str]]] = {}
        self.gone_meanwhile: set[Address] = set()
        for finding in interim:
            if not finding.values:
                self.gone_meanwhile.add(finding.about)
                continue
            digest = record.digest(list(finding.values.values()))
            self.interim.setdefault(finding.about, {})[digest] = list(finding.values)

    def declared(self, own: Lineage, pairs: Sequence[Pair]) -> Entry:
        """There are several pairs for the key "*", and none for what --target left out."""
        want = own.last
        lineage = pairs[0].lineage if pairs and want.key != OTHERS else own
        old = lineage.entry if lineage else Entry(None)
        secrets = {name: sent for name, sent in old.secrets.items() if want.variables([name])}
        interim = self.interim.get(want.address, {})
        covered = dict(self._covered(own)) if want.key == OTHERS else {}
        if self.seen.scope.aims_at(want) and not any(pair.address in self.pending for pair in pairs):
            have = self.written.get(want.address) or (pairs[0].have if pairs else None)
            return Entry(want.address, (), secrets | dict(self._digests(want, have)), interim, covered)

        for name in change.fields if (change := self.tried.get(want.address)) else ():
            if sent_digest(self.record, want, name):
                secrets[name] = Sent("", secrets[name].seen if name in secrets else "")
                interim[self.record.digest([want.kind.field(name).echo(want.values[name])])] = [name]
        bases = self._bases(want, lineage.versions if lineage else [UNDECLARED], want.address)
        if want.key == OTHERS and not covered:  # until then, the date of its base tells which objects are new
            bases = _places(own.versions)
        return Entry(want.address, bases, secrets, {**old.interim, **interim}, covered)

    def _bases(self, want: Declared, versions: Sequence[Version], address: Address) -> Places:
        attempted = [Version(self.record.commit, want)] if address in self.tried else []
        versions = [*versions, *attempted, *([UNDECLARED] if address in self.gone_meanwhile else [])]
        return () if all(version.values == want.values for version in versions) else _places(versions)

    def _covered(self, star: Lineage) -> Iterator[tuple[str, Places]]:
        want = star.last
        if want.section not in self.seen.sections:
            yield from ((id_, self._bases(want, versions, ())) for id_, versions in star.covered.items())
            return
        assert self.seen.base
        yield "", ()  # no object's id: from now on the record tells which are new, even if it lists none
        for address, have in self.seen.live.items(want.section).items():
            pair, known = self.seen.pairs.get(address), self.seen.base.stood_for(star, have)
            if pair and address in self.pending and (known or (pair.want and pair.want.implied)):
                yield have.id, self._bases(want, pair.versions, address)
            elif pair and pair.want and pair.want.implied:
                yield have.id, ()
            elif not pair and known:
                yield have.id, self._bases(want, known, ())

    def undeclared(self, lineage: Lineage, pair: Pair | None) -> Iterator[Entry]:
        """It is remembered while a change that rests on its base is yet to run."""
        entry = lineage.entry._replace(address=None, holder=lineage.last.holder)
        if not pair:
            out_of_reach = not self.seen.scope.aims_at(replace(lineage.last, aka=lineage.address))
            if out_of_reach and lineage.applied and not lineage.left_alone:
                yield entry._replace(bases=_places(lineage.versions))
        elif {pair.address, lineage.last.holder} & self.pending and (
            pair.want.implied if pair.want else not lineage.left_alone
        ):
            gone = [UNDECLARED] if pair.address in self.tried and not pair.want else []
            yield entry._replace(bases=_places([*lineage.versions, *gone]))

    def _digests(self, want: Declared, have: Found | None) -> Iterator[tuple[str, Sent]]:
        for name in sorted(want.kind.fields.keys() & want.values.keys()):
            if have and self.shown and (digest := sent_digest(self.record, want, name)):
                yield name, Sent(digest, self.record.digest(have.values.get(name)))


def _places(versions: Sequence[Version]) -> Places:
    distinct = [v for index, v in enumerate(versions) if all(v.values != other.values for other in versions[:index])]
    kept = [distinct[0], *distinct[1:][-MOST_ATTEMPTS:]]
    return [(version.commit, version.item.address) if version.item else None for version in kept]
