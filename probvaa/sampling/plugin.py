"""Wraps another package's back end, to keep a user's credentials out of all that it returns."""

from collections.abc import Iterable, Iterator, Sequence

from probvaa.prompting.prompts import Query
from probvaa.prompting.templates import Form
from probvaa.sampling.backend import Backend, Decoding, Facts, Outlook, Pending, Preview, Reply
from probvaa.sampling.credentials import HIDDEN, Mask, public_facts


class PlugIn(Backend):
    def __init__(self, backend: Backend, mask: Mask) -> None:
        self._backend, self._mask = backend, mask
        self.meter = backend.meter
        self._copy_attributes()

    def _copy_attributes(self) -> None:
        for name in ("libraries", "exact", "chunk_size", "samples_share_work", "queues"):
            setattr(self, name, getattr(self._backend, name))

    def identity(self) -> Facts:
        with self._mask.errors():
            return self._backend.identity()

    def form(self) -> Form:
        with self._mask.errors():
            return self._backend.form()

    def preview(self, prompt: Query) -> Preview:
        with self._mask.errors():
            preview = self._backend.preview(prompt)
        return preview._replace(text=self._mask.answer(preview.text))

    def outlook(self, decoding: Decoding) -> Outlook:
        with self._mask.errors():
            return self._backend.outlook(decoding)

    def resume(self, effective: Facts) -> None:
        # Leave out the hidden values, or the back end would take a digest for the real setting.
        plain = {name: value for name, value in effective.items() if not HIDDEN.search(str(value))}
        with self._mask.errors():
            self._backend.resume(plain)

    def load(self, prompts: Sequence[Query], decoding: Decoding) -> Facts:
        self._backend.meter, self._backend.notes = self.meter, self.notes
        with self._mask.errors():
            effective = self._backend.load(prompts, decoding)
        self._copy_attributes()
        return public_facts(effective, self.identity()["backend"])

    def sample(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[list[Reply]]:
        return self.sample_chunks([prompts], decoding)

    def sample_chunks(
        self, chunks: Iterable[Sequence[Query]], decoding: Decoding
    ) -> Iterator[list[Reply]]:
        with self._mask.errors():
            for replies in self._backend.sample_chunks(chunks, decoding):
                yield [self._mask.reply(reply) for reply in replies]

    def submit(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[Pending]:
        with self._mask.errors():
            for pending in self._backend.submit(prompts, decoding):
                yield pending._replace(ticket=self._mask.ticket(pending.ticket))

    def fetch(
        self, ticket: str, prompts: Sequence[Query], decoding: Decoding
    ) -> list[Reply] | None:
        with self._mask.errors():
            replies = self._backend.fetch(self._mask.restore_ticket(ticket), prompts, decoding)
        return None if replies is None else [self._mask.reply(reply) for reply in replies]

    def close(self) -> None:
        with self._mask.errors():
            self._backend.close()
