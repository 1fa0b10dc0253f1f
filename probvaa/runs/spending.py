"""A run's `usage.json`: what it has spent over all its commands, and at which prices."""

import contextlib
import logging
import math
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, NotRequired, Self

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa._util.frozen import Frozen, digest
from probvaa.runs.answers import ANSWERS
from probvaa.runs.journal import Journal, parse
from probvaa.runs.settings import Settings
from probvaa.runs.store import save_text, saving_to
from probvaa.sampling.backend import Backend
from probvaa.sampling.billing import (
    Ledger,
    Meter,
    Prices,
    StoredPrices,
    StoredUsage,
    Usage,
    dollars,
    total,
)

log = logging.getLogger(__name__)

USAGE = "usage.json"
NO_PRICES = (
    "--budget needs the model's prices, and the price table lacks them for this server. "
    "Give --input-price and --output-price, in US dollars for a million tokens."
)
_SECONDS_BETWEEN_SAVES = 0.5
# What is held for a batch that was submitted without prices. Nothing else fits until it has ended.
_UNKNOWN_COST = 1e12


class Spent(NamedTuple):
    """What a run has used over all its commands. Amounts are in US dollars."""

    usage: Usage
    prices: Prices | None
    """None if they are unknown, or were lost with the run's `usage.json`."""
    unconfirmed: float
    """The most that it may have cost besides, in requests that a timeout or a kill cut off."""
    at_most: float
    """What counts against a budget: both of those, and the highest cost of pending batches."""

    @property
    def cost(self) -> float | None:
        """The known cost, or None if the tokens have no price."""
        return self.usage.cost if self.prices or self.usage.cost else None


class _Record(Frozen):
    """The content of the file."""

    model_hash: str | None = None
    prices: StoredPrices | None = None
    prices_are_users: bool = False
    spending: Ledger

    def at_prices(self, prices: Prices, *, users: bool) -> Self:
        """Return the record with the prices that hold from now on.

        The user's prices correct earlier ones, so they apply to all that was used. When the table
        changes, what was used before keeps its cost.
        """
        spending = self.spending
        if self.prices is None or (users and prices != self.prices):
            spending = _repriced(spending, self.prices, prices)
        return self.model_copy(
            update={"prices": prices, "prices_are_users": users, "spending": spending}
        )


@contextlib.contextmanager
def metered(folder: Path, backend: Backend, settings: Settings) -> Iterator[Meter | None]:
    """Give a paid back end the meter of the run in a locked folder, and yield it. Else yield None.

    The meter goes on from what earlier commands spent, and keeps the folder's file up to date.
    """
    if backend.meter is None:
        yield None
        return
    stored = _read(folder, warn=True)
    record = _record_to_go_on_from(folder, stored and _caught_up(stored, folder), backend, settings)
    if settings.budget is not None and record.prices is None:
        raise InputError(NO_PRICES)

    def save(spending: Ledger) -> None:
        _write(folder, record.model_copy(update={"spending": spending}))

    if stored and (record != stored or not (folder / USAGE).exists()):
        save(record.spending)
    budget = math.inf if settings.budget is None else settings.budget
    backend.meter = meter = Meter(record.prices, budget, record.spending, save)
    with contextlib.closing(meter), _saved_often(meter):
        yield meter


def prices_for(backend: Backend, settings: Settings) -> Prices | None:
    """Return the user's prices, or else the table's."""
    listed = backend.outlook(settings.decoding).prices
    if own := settings.prices:
        return own._replace(batch_share=listed.batch_share) if listed else own
    # Only a system prompt can be long enough to reach a higher price. A token is at least a byte.
    length = len((settings.system_prompt or "").encode())
    return None if listed and length > (listed.longest_prompt or math.inf) else listed


def spent(folder: Path, own_prices: Prices | None = None) -> Spent | None:
    """Return what the run in a folder has used, or None if it has paid for nothing.

    With `own_prices`, it is priced as a command that gives those would price it.
    """
    if not (record := _read(folder)):
        return None
    if own_prices:
        share = (record.prices or own_prices).batch_share
        record = record.at_prices(own_prices._replace(batch_share=share), users=True)
    spending = record.spending
    return Spent(spending.usage, record.prices, spending.all_unconfirmed, spending.at_most)


def join_spending(out: Path, shards: Iterable[Path]) -> None:
    """Record the shards' spending in the locked folder `out`, in place of an earlier merge's."""
    if not (records := [record for shard in shards if (record := _read(shard, warn=True))]):
        return
    try:
        joined = parse(out / USAGE, _Record)
    except ValueError:  # not `_read`, which would count the shards' answers a second time
        joined = next((record for record in records if record.prices), records[0])
        joined = joined.model_copy(update={"spending": Ledger()})
    if joined.prices:
        records = [r.at_prices(joined.prices, users=joined.prices_are_users) for r in records]
    spending = joined.spending.model_copy(update={"shards": tuple(r.spending for r in records)})
    _write(out, joined.model_copy(update={"spending": spending}))


def _caught_up(record: _Record, folder: Path) -> _Record:
    """Add the answers that a killed command had stored, but not yet counted."""
    ledger, known = record.spending, record.spending.usage
    if ledger.held:  # a batch is counted whole when it ends
        return record
    stored = _usage_of_answers(folder / ANSWERS)
    if stored.requests <= known.requests:
        return record
    read = max(stored.input_tokens - known.input_tokens, 0)
    written = max(stored.output_tokens - known.output_tokens, 0)
    cost = record.prices.cost(read, written) if record.prices else 0.0
    late = Usage(stored.requests - known.requests, read, written, cost)
    changes = {
        "direct": total([ledger.direct, late]),
        "unconfirmed": max(ledger.unconfirmed - cost, 0.0),
    }
    return record.model_copy(update={"spending": ledger.model_copy(update=changes)})


def _record_to_go_on_from(
    folder: Path, stored: _Record | None, backend: Backend, settings: Settings
) -> _Record:
    model = digest({k: v for k, v in backend.identity().items() if k != "backend_options"})[:16]
    # A folder whose run never began is free for another model, which starts from nothing.
    if not stored or (stored.model_hash != model and not (folder / ANSWERS).exists()):
        stored = _Record(spending=Ledger())
    record = stored.model_copy(update={"model_hash": model})
    if record.prices_are_users and not settings.prices:
        return record
    prices = prices_for(backend, settings)
    return record.at_prices(prices, users=bool(settings.prices)) if prices else record


def _repriced(ledger: Ledger, old: Prices | None, new: Prices) -> Ledger:
    """Return a ledger at other prices.

    Upper bounds on a cost are stored without their tokens. They are scaled by the larger change of
    the two prices, so that they stay upper bounds.
    """

    def priced(usage: Usage, *, batch: bool) -> Usage:
        if old is None and usage.cost:  # taken from the answers, which do not tell of batches
            return usage
        return usage._replace(cost=new.cost(usage.input_tokens, usage.output_tokens, batch=batch))

    rise = None
    if old and old.input and old.output:
        rise = max(new.input / old.input, new.output / old.output)
    scale = 1 if rise is None else rise
    return Ledger(
        direct=priced(ledger.direct, batch=False),
        unconfirmed=ledger.unconfirmed * scale,
        unconfirmed_batches={n: most * scale for n, most in ledger.unconfirmed_batches.items()},
        batches={name: priced(usage, batch=True) for name, usage in ledger.batches.items()},
        held={n: _UNKNOWN_COST if rise is None else most * rise for n, most in ledger.held.items()},
        shards=tuple(_repriced(shard, old, new) for shard in ledger.shards),
    )


@contextlib.contextmanager
def _saved_often(meter: Meter) -> Iterator[None]:
    ended = threading.Event()

    def keep_saving() -> None:
        while not ended.wait(_SECONDS_BETWEEN_SAVES):
            # A failed write is reported by the next one that the budget depends on.
            with contextlib.suppress(IncompleteRunError):
                meter.save()

    thread = threading.Thread(target=keep_saving, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _write(folder: Path, record: _Record) -> None:
    path = folder / USAGE
    if record.spending == Ledger():  # so that a run that never began leaves no folder
        with saving_to(path):
            path.unlink(missing_ok=True)
    else:
        save_text(path, record.model_dump_json(indent=2))


def _read(folder: Path, *, warn: bool = False) -> _Record | None:
    """Return the folder's record. If it is lost, return what the stored answers tell of it."""
    path = folder / USAGE
    try:
        return parse(path, _Record)
    except ValueError as error:
        usage = _usage_of_answers(folder / ANSWERS)
        if warn and (usage.requests or path.exists()):
            log.warning(
                "Cannot use %s: %s. The run's spending is taken to be that of its stored answers, "
                "%s. That leaves out trial requests, lost replies and pending batches.",
                *(path, error, dollars(usage.cost)),
            )
    return _Record(spending=Ledger(direct=usage)) if usage.requests else None


class _Line(TypedDict):
    usage: NotRequired[StoredUsage]


def _usage_of_answers(path: Path) -> Usage:
    with contextlib.suppress(OSError, InputError):  # whoever reads the answers reports their damage
        if b'"usage"' in path.read_bytes():  # far quicker than parsing a local model's answers
            lines = Journal(path, TypeAdapter(_Line)).read()
            return total(line["usage"] for _, line in lines if "usage" in line)
    return Usage()
