"""A target's connection to a pool, which counts every byte that would cross a network."""

from collections.abc import Mapping

from tutee.errors import TuteeError
from tutee.model.frontend import front_end
from tutee.pool.messages import Overview, Query, Source
from tutee.pool.pool import Pool
from tutee.pool.summary import Summary
from tutee.records import Record
from tutee.samples.layout import Layout
from tutee.samples.samples import Samples
from tutee.stats.moments import moments


class Link:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.bytes_moved = 0
        self.overview: Overview = pool.overview()
        self._count(self.overview)

    def most_similar(self, parts: Mapping[str, Samples], count: int, largest: int | None = None) -> dict[str, float]:
        """The `count` sources whose moments are most like those of these modalities, with their similarity."""
        own = {part.layout.name: moments(part.windows) for part in parts.values()}
        ranking = self._pool.rank(query := Query(moments=own, count=count, largest=largest))
        self._count(query, ranking)
        return ranking.similarities

    def summary(self, modality: Layout) -> Summary | None:
        if summary := self._pool.summary(modality.name):
            self._count(summary)
            if summary.front_end != front_end(modality).digest:
                raise TuteeError("the pool's cards hold the features of another version of tutee: upgrade tutee")
        return summary

    def fetch(self, name: str) -> Source:
        source = self._pool.source(name)
        self.bytes_moved += len(name.encode()) + len(source.model.content)
        self._count(source.card)
        return source

    def _count(self, *messages: Record) -> None:
        self.bytes_moved += sum(len(message.to_bytes()) for message in messages)
