"""The built-in projections. They fold in the transaction of each write, so they never lag."""

from ledger.log.database import Database
from ledger.log.schema import needs_upgrade, put_setting, settings_under
from ledger.log.sql import Sql
from projections.base import Projection
from projections.erasures import Erasures
from projections.exposures import Exposures
from projections.graph import Graph
from projections.idempotency import Idempotency
from projections.lineage import Lineage
from projections.names import Names
from projections.policies import Policies
from projections.proposals import Proposals
from projections.rights import Rights
from projections.runner import Runner
from projections.search import storage
from projections.staging import Staging
from projections.status import MemoryStatus
from projections.transcripts import Transcripts

BUILT_IN: tuple[Projection, ...] = (
    Names(),
    Rights(),
    MemoryStatus(),
    Idempotency(),
    Staging(),
    Transcripts(),
    Graph(),
    Lineage(),
    Proposals(),
    Policies(),
    Erasures(),
    Exposures(),
)


def version_setting(projection: Projection) -> str:
    """The entry of `ledger_meta` that says which version built a projection's tables."""
    return f"projection:{projection.name}"


# Any change to the format or to a read model's version changes this sum.
VERSIONS = """SELECT sum(CAST(value AS INTEGER)) FROM ledger_meta
    WHERE name = 'format' OR (name >= 'projection:' AND name < 'projection;')"""


def require_known_read_models(database: Database, sql: Sql) -> None:
    """A write that did not reach a newer release's read models would never be found by that release."""
    known = {projection.name: projection.version for projection in BUILT_IN}
    for name, version in settings_under(sql, "projection:").items():
        if int(version) > known.get(name, 0):
            raise needs_upgrade(database, f"has version {version} of the read model {name}, which this release lacks")


def outdated(sql: Sql) -> list[Projection]:
    """Those whose tables are missing, or were built by another version."""
    tables, settings = sql.tables(), settings_under(sql, "")
    return [
        projection
        for projection in BUILT_IN
        if settings.get(version_setting(projection)) != str(projection.version)
        or any(table.name not in tables for table in projection.tables)
    ]


def create_read_models(sql: Sql) -> None:
    """Gives a new ledger its read models, and the tables of the search index."""
    Runner(BUILT_IN).create_tables(sql)
    for statement in storage.TABLES:
        sql.define(statement)
    for projection in BUILT_IN:
        put_setting(sql, version_setting(projection), str(projection.version))
