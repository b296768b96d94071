"""Carrying erasures into files that were exported with content before them."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ledger.domain.events import Event
from ledger.domain.events.erasures import ScopeForgotten
from ledger.domain.scopes import pseudonym_lineage
from ledger.maintenance.export.folder import Folder
from ledger.maintenance.export.tables import NAMES, TABLES

_KEYS = ("position", "stream", "scope", "actor", "account")


def parquet_writer(file: Any, schema: Any) -> Any:
    return pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=False)


class Erased:
    """What some erasures name. They all come after every row that is already in the folder."""

    def __init__(self, erasures: Collection[Event]) -> None:
        facts = [event["facts"] for event in erasures]
        self._scopes = {event["scope"] for event in erasures if event["type"] == ScopeForgotten.type}
        self._streams = pa.array([stream for each in facts for stream in each.get("streams", ())], pa.int64())
        self._positions = pa.array([at for each in facts for at in each.get("positions", ())], pa.int64())
        self._accounts = pa.array([each["account"] for each in facts if "account" in each], pa.string())

    def clear(self, folder: Folder) -> int:
        """Returns how many files it rewrote."""
        return sum(self._clear(folder, table, part) for table in TABLES for part in folder.parts(table))

    def _clear(self, folder: Folder, table: str, part: Path) -> bool:
        with pq.ParquetFile(part) as old:
            keys = old.read([key for key in _KEYS if key in old.schema_arrow.names])
            if not any(pc.any(mask).as_py() for mask in self._masks(table, keys).values()):
                return False
        with folder.replacing(part) as file, pq.ParquetFile(part) as old, parquet_writer(file, old.schema_arrow) as new:
            for group in range(old.num_row_groups):
                rows = old.read_row_group(group)
                for name, mask in self._masks(table, rows).items():
                    cleared = pc.if_else(mask, pa.scalar(None, rows[name].type), rows[name])
                    rows = rows.set_column(rows.column_names.index(name), rows.field(name), cleared)
                new.write_table(rows)
        return True

    def _masks(self, table: str, rows: Any) -> dict[str, Any]:
        """For each column that can be erased, the rows in which it is."""
        scopes = pc.unique(rows["scope"]).to_pylist()
        gone = pa.array([each for each in scopes if not self._scopes.isdisjoint(pseudonym_lineage(each))], pa.string())
        masks = {
            name: pc.is_in(rows[of], gone if of == "scope" else self._accounts)
            for name, of in NAMES.items()
            if of in rows.column_names
        }
        named = pc.or_(pc.is_in(rows["stream"], self._streams), pc.is_in(rows["position"], self._positions))
        return masks | dict.fromkeys(TABLES[table].content, pc.or_(named, masks["scope_name"]))
