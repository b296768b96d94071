"""The sweeps that an open ledger runs by itself. Of several processes on one ledger, one does each."""

import atexit
import logging
import threading
from functools import partial

from ledger.domain.errors import LedgerError, Unavailable
from ledger.domain.roles import Caller
from ledger.domain.scopes import ROOT
from ledger.domain.times import DAY, micros
from ledger.engine.engine import Engine
from ledger.log import reading
from ledger.log.schema import put_setting, setting
from ledger.log.sql import Sql

SWEEP_EVERY_SECONDS = 3_600.0
# Not at once, since the ledger may have been opened to place a hold on what is due.
CATCH_UP_AFTER_SECONDS = 60.0

_LAST_SWEEP = "swept_at"
# A little under the interval, so that a lone process never skips its turn.
_NEARLY_AN_HOUR = DAY // 25


def start_sweeping(engine: Engine, *, catch_up: bool) -> None:
    """Sweeps each hour until the ledger is closed. To `catch_up` is to sweep sooner if the last sweep is a day old."""
    if catch_up:
        sweep_if_a_day_old = partial(sweep_unless_done_within, engine, DAY)
        # A short program may end without closing its ledger.
        atexit.register(sweep_if_a_day_old)
        engine.before_close[:0] = [partial(atexit.unregister, sweep_if_a_day_old), sweep_if_a_day_old]
    threading.Thread(target=_keep_sweeping, args=(engine, catch_up), name="memory-ledger-sweep", daemon=True).start()


def _keep_sweeping(engine: Engine, catch_up: bool) -> None:
    if catch_up and not engine.closing.wait(CATCH_UP_AFTER_SECONDS):
        sweep_unless_done_within(engine, DAY)
    while not engine.closing.wait(SWEEP_EVERY_SECONDS):
        sweep_unless_done_within(engine, _NEARLY_AN_HOUR)


def sweep_unless_done_within(engine: Engine, span: int) -> None:
    """`span` is in microseconds. A sweep that fails is left to the next."""
    database, now = engine.database, micros(engine.services.clock())
    try:
        with database.reading() as sql:
            if database.is_replica or not _is_overdue(sql, now - span):
                return
        with database.writing() as sql:
            if not _is_overdue(sql, now - span):
                return
            put_setting(sql, _LAST_SWEEP, str(now))
    except Unavailable:
        # The ledger is read-only, closed or busy.
        return
    from ledger.operations.retention.sweep import Sweep

    try:
        engine.perform(Caller(), Sweep(scope=ROOT))
    except LedgerError as error:
        logging.getLogger("ledger").warning("The sweep stopped, and the next one will go on: %s", error)


def _is_overdue(sql: Sql, cutoff: int) -> bool:
    """A ledger that was never swept counts from its first event."""
    last = setting(sql, _LAST_SWEEP) or reading.times_at(sql, [1]).get(1)
    return last is not None and int(last) <= cutoff
