"""Incremental Parquet, for analytics. Only `run` and what it imports need PyArrow."""

from pydantic import Field

from ledger.engine.operation import Result


class Exported(Result):
    events: int = Field(description="How many were added.")
    content: bool = Field(description="Whether the folder holds names and text.")
    files_rewritten: int = Field(description="How many held something that has since been erased.")
