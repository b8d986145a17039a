"""Collects samples, and prints them as a Markdown table. Each time is the median of its runs."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import click

from benchmarks.measure import Sample
from benchmarks.versions import Version


class Figures(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    requests: int | None


class Table:
    """The first version is the one that is measured, and a second is what it is compared with."""

    def __init__(self, title: str, versions: Sequence[Version]) -> None:
        self.title, self.versions = title, versions
        self._runs: dict[str, dict[Version, list[tuple[Sample, int | None]]]] = {}

    def add(self, name: str, version: Version, sample: Sample, requests: int | None) -> None:
        """Only the sandbox counts requests."""
        self._runs.setdefault(name, {}).setdefault(version, []).append((sample, requests))

    def show(self) -> None:
        rows = [self._row(name) for name in self._runs]
        click.echo(f"\n### {self.title}\n")
        for cells in (rows[0], ["---", *["--:"] * (len(rows[0]) - 1)], *(row.values() for row in rows)):
            click.echo(f"| {' | '.join(cells)} |")

    def _row(self, name: str) -> dict[str, str]:
        ours, *others = both = [self._figures(name, version) for version in self.versions]
        row = {"Command": name, "Seconds": f"{ours.seconds:.3f}"}
        for version, theirs in zip(self.versions[1:], others, strict=True):
            row[version.name] = f"{theirs.seconds:.3f}"
            row["Ratio"] = f"{ours.seconds / theirs.seconds:.2f}"
            row["CPU ratio"] = f"{ours.cpu_seconds / theirs.cpu_seconds:.2f}"
        if ours.requests is not None:
            row["Requests"] = " / ".join(f"{figures.requests:,}" for figures in both)
        return row | {"Peak MB": " / ".join(f"{figures.megabytes:.0f}" for figures in both)}

    def _figures(self, name: str, version: Version) -> Figures:
        samples, requests = zip(*self._runs[name][version], strict=True)
        seconds, cpu_seconds, megabytes = zip(*samples, strict=True)
        return Figures(
            median(seconds), median(cpu_seconds), max(megabytes), None if None in requests else max(requests)
        )
