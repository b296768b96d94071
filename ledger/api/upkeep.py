"""An operator's work on a whole ledger. What only one method needs is imported there, to keep start-up short."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.domain.errors import Invalid
from ledger.engine.callers import acting_as, confined_to
from ledger.engine.erasure.purging import after_purges
from ledger.engine.methods import Method
from ledger.log import exports
from ledger.log.database import BUSY_SECONDS
from ledger.log.sql import Row
from ledger.maintenance.progress import Progress, silent
from ledger.maintenance.projection_checks import checked
from ledger.maintenance.rebuild import Rebuilt, rebuild
from projections import names
from projections.base import Projection

if TYPE_CHECKING:
    from ledger.maintenance.export import Exported
    from ledger.maintenance.status import Status


class UpkeepMethods:
    @Method
    def status(self: Any, *, retention: bool = True) -> "Status":
        """Return the ledger's size, its unfinished erasures, and how far each projection, consumer and export has got.

            ledger.status().pending_scrubs

        `retention` also counts what a sweep would find due, which takes as long as there is to count.
        """
        from ledger.maintenance.status import status

        return status(self.engine, retention=retention)

    @Method
    def rebuild(self: Any, *projections: str | Projection | type[Projection], progress: Progress = silent) -> Rebuilt:
        """Rebuild read models from the log alone, while the ledger is in use. By default, all the built-in ones.

        ledger.rebuild("status", "search")
        """
        return rebuild(self.engine, projections, progress)

    @Method
    def scrub(self: Any) -> bool:
        """Complete every pending erasure. Return False if a long reader or a lagging projection was in the way.

        assert ledger.scrub()
        """
        return bool(self.engine.scrubber.scrub(BUSY_SECONDS))

    @Method
    def project(
        self: Any,
        projection: Projection | type[Projection],
        *,
        until: threading.Event | None = None,
        progress: Progress = silent,
    ) -> int:
        """Bring a projection of your own up to date, and return its position.

            ledger.project(Tags)

        Given `until`, go on folding new events until that is set or the ledger is closed.
        """
        from ledger.maintenance import projecting

        if until is None:
            return projecting.catch_up(self.engine.database, checked(projection), progress)
        return projecting.follow(self.engine, checked(projection), until, progress)

    @Method
    def drop_projection(self: Any, name: str) -> bool:
        """Drop the tables and the position of a projection of your own. Return False if none has that name.

        ledger.drop_projection("tags")
        """
        from ledger.maintenance import projecting

        return projecting.drop(self.engine.database, name)

    @Method
    def query(self: Any, statement: str, parameters: Sequence[Any] = ()) -> list[Row]:
        """Read the tables of your own projections, with SQL as a fold writes it but with plain table names.

        ledger.query("SELECT id FROM tags WHERE tag = ?", ["food"])
        """
        with after_purges(self.engine.database) as sql:
            return sql.select_only(statement, parameters)

    @Method
    def pseudonym(self: Any, *, scope: str | None = None, account: str | None = None) -> str:
        """Return what stands for a scope, or for the latest account of a name, in projections and exports.

        ledger.pseudonym(scope="acme/alice")
        """
        if (scope is None) == (account is None):
            raise Invalid("give either a scope or an account")
        pseudonyms = self.engine.pseudonyms
        if scope is not None:
            return str(pseudonyms.scope(confined_to(self.caller, scope).within))
        name = acting_as(self.caller, account).account
        with self.engine.database.reading() as sql:
            current, generation = names.current_account(sql, pseudonyms, name)
            granted_again = names.naming_stream(sql, current) is not None
        return current if granted_again or not generation else str(pseudonyms.account(name, generation - 1))

    @Method
    def export(
        self: Any, folder: str | os.PathLike[str], *, content: bool = False, progress: Progress = silent
    ) -> "Exported":
        """Add the new events to a folder of Parquet files. The files hold names and text only with `content`.

        ledger.export("warehouse")
        """
        from ledger.maintenance.export.run import export

        if not os.fspath(folder).strip():
            raise Invalid("cannot be blank", "folder")
        return export(self.engine, Path(folder).expanduser(), content, progress)

    @Method
    def drop_export(self: Any, folder: str | os.PathLike[str]) -> bool:
        """Tell the ledger that an export with content has been deleted. Return False if it knew of none there.

        ledger.drop_export("private-warehouse")
        """
        with self.engine.database.writing() as sql:
            return exports.drop_export(sql, str(Path(folder).expanduser().resolve()))
