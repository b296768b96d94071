"""A mistake in a user's projection or query is named, and the same on both databases."""

from contextlib import suppress

import pytest

from ledger import ERASURES, Conflict, Invalid, Ledger, Projection, ProjectionFailed, Table, on

NOTES = "position INTEGER PRIMARY KEY, text TEXT"


def projection(handler=None, columns=NOTES, **fields):
    fields = {"name": "mine", "holds_content": False, "tables": [Table("notes", columns)]} | fields
    return type("Mine", (Projection,), fields | ({"write": on("memory.written")(handler)} if handler else {}))


@pytest.mark.parametrize(
    ("fields", "refusal", "words"),
    [
        ({"holds_content": True}, Invalid, "ERASURES"),
        ({"name": "status"}, Invalid, "built-in"),
        ({"name": "My model"}, Invalid, "lower-case"),
        ({"tables": [Table("events", "x TEXT")]}, Conflict, "events exists"),
        ({"tables": Table("notes", NOTES)}, Invalid, "a list of ledger.Table"),
        ({"tables": [Table("order", NOTES)]}, Invalid, "of order are wrong.*syntax"),
        ({"tables": [Table("notes", NOTES, "(text)")]}, Invalid, "indexes of notes should be a list"),
        ({"tables": [Table("notes", NOTES, ("(typo)",))]}, Invalid, "no such column: typo"),
        ({"columns": "a TEXT,"}, Invalid, "of notes are wrong.*syntax"),
        ({"columns": "scope VARCHAR(300)"}, Invalid, "notes.scope should be of the type"),
        ({"__init__": lambda self, needed: None}, Invalid, "pass an instance"),
    ],
)
def test_an_unsafe_projection_is_refused(ledger, fields, refusal, words):
    for run in (ledger.project, ledger.rebuild):
        with pytest.raises(refusal, match=words):
            run(projection(**fields))


def test_a_name_that_only_postgres_reserves_is_refused_there(postgres_db):
    with Ledger.open(postgres_db) as ledger, pytest.raises(Invalid, match='syntax error at or near "user"'):
        ledger.project(projection(columns="user TEXT"))


def test_a_fold_that_would_never_run_is_refused():
    async def awaited(self, event, rows):
        pass

    def yielding(self, event, rows):
        yield

    for make in (lambda: projection(awaited), lambda: projection(yielding), lambda: projection(fold=awaited)):
        with pytest.raises(Invalid, match="would never run"):
            make()
    for types in ([yielding], [ERASURES], []):
        with pytest.raises(Invalid, match="takes types of event"):
            on(*types)


def test_marks_add_up_and_a_subclass_overrides_a_marked_method(ledger):
    class Parent(projection()):
        @on("memory.written")
        @on("scope.named")
        def note(self, event, rows):
            raise AssertionError

    class Child(Parent):
        def note(self, event, rows):
            rows.add("notes", (event["position"], event["type"]))

    ledger.remember("acme", text="x")
    ledger.project(Child)
    assert ledger.query("SELECT text FROM notes ORDER BY position") == [("scope.named",), ("memory.written",)]


def test_types_in_any_case_and_marks_in_quotes_mean_the_same_on_both(ledger):
    def write(self, event, rows):
        rows.add("notes", (2**40, 1700000000.123, b"\x00", "a?", True))
        rows.execute("UPDATE {notes} SET flag = ? WHERE text = 'a?' AND big in[?] -- why?", [False, [2**40]])

    ledger.remember("acme", text="x")
    ledger.project(projection(write, "big integer, at Real, -- a note\n raw blob, text text, flag INTEGER"))
    assert ledger.query("SELECT * FROM notes") == [(2**40, 1700000000.123, b"\x00", "a?", 0)]
    assert repr(ledger.query("SELECT sum(big), avg(flag) FROM notes WHERE text LIKE 'a%'")) == f"[({2**40}, 0.0)]"


def test_a_scope_column_in_lower_case_sorts_by_code_point(postgres_db):
    with Ledger.open(postgres_db) as ledger:
        ledger.project(projection(columns="scope text"))
        collation = "SELECT attcollation::regcollation::text FROM pg_attribute WHERE attrelid = 'notes'::regclass"
        assert ledger.query(f"{collation} AND attname = 'scope'") == [('"C"',)]


def insert_twice(rows):
    for _ in range(2):
        with suppress(Exception):
            rows.execute("INSERT INTO {notes} VALUES (1, 'a')")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda ledger, rows: rows.execute("DELETE FROM absent"), "absent"),
        (lambda ledger, rows: rows.execute("insert into notes VALUES (1, 'a')"), "write {notes} with its braces"),
        (lambda ledger, rows: rows.add("typo", (1, "a")), "not one of this projection's tables"),
        (lambda ledger, rows: rows.add("notes", (1,)), "has 2 values, not 1"),
        (lambda ledger, rows: rows.add("notes", (0.5, "a")), "notes.position is INTEGER, and cannot hold a float"),
        (lambda ledger, rows: rows.add("notes", (1, ["a"])), "notes.text is TEXT, and cannot hold a list"),
        (lambda ledger, rows: insert_twice(rows), "(?i:unique)"),
        (lambda ledger, rows: ledger.remember("acme", text="y"), "a fold cannot write to a ledger"),
    ],
)
def test_a_mistake_in_a_fold_stops_it_at_that_event(ledger, mistake, words):
    ledger.remember("acme", text="x")
    with pytest.raises(ProjectionFailed, match=f"^the projection mine stopped at position 2: .*{words}.*$"):
        ledger.project(projection(lambda self, event, rows: mistake(ledger, rows)))
    assert ledger.remember("acme", text="z").position == 3


@pytest.mark.parametrize(
    "statement",
    ["SELECT * FROM typo", "SELECT typo FROM notes", "SELEC", "DELETE FROM notes", "SELECT ?", "SELECT 1; SELECT 2"],
)
def test_a_mistake_in_a_query_is_blamed_on_the_query(ledger, statement):
    ledger.remember("acme", text="x")
    ledger.project(projection(lambda self, event, rows: rows.add("notes", (1, "kept"))))
    with pytest.raises(Invalid, match="statement: should be one query that only reads: "):
        ledger.query(statement)
    assert ledger.query("SELECT text FROM notes") == [("kept",)]
