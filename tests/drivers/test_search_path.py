"""Which schema a PostgreSQL URL leads to."""

from urllib.parse import quote

import pytest

from ledger import Invalid, Ledger, NotFound, Unavailable
from scripts.scratch_postgres import run_sql


@pytest.fixture
def url(postgres_cluster):
    return postgres_cluster.new_database_url()


def on_path(url, search_path):
    escaped = search_path.replace(" ", "\\ ")
    return f"{url}?options={quote(f'-c search_path={escaped}', safe='')}"


def ids(db):
    with Ledger.open(db, create=False) as ledger:
        return [memory.id for memory in ledger.records("acme")]


def write(db, id):
    with Ledger.open(db) as ledger:
        ledger.remember("acme", id=id, text="x")


def ledger_schemas(url):
    return {schema for (schema,) in run_sql(url, "SELECT schemaname FROM pg_tables WHERE tablename = 'ledger_meta'")}


def test_tenants_whose_paths_end_in_public_share_nothing(url):
    paths = {"a": "tenant_a,public", "b": "Tenant_B, public", "c": '"Tenant ""C"", %s?",public'}
    for id, path in paths.items():
        write(on_path(url, path), id)
    assert [ids(on_path(url, path)) for path in paths.values()] == [["a"], ["b"], ["c"]]
    assert ledger_schemas(url) == {"tenant_a", "tenant_b", 'Tenant "C", %s?'}


@pytest.mark.parametrize("first_exists", [False, True])
def test_a_path_that_leads_past_its_first_schema_to_a_ledger_is_refused(url, first_exists):
    write(url, "shared")
    if first_exists:
        run_sql(url, "CREATE SCHEMA tenant_a")
    with pytest.raises(Invalid, match="tenant_a, which holds no ledger, and goes on to public"):
        Ledger.open(on_path(url, "tenant_a,public"))
    assert ledger_schemas(url) == {"public"}


def test_a_schema_named_after_the_role_does_not_hide_the_roles_ledger(url):
    with Ledger.open(url) as ledger:
        ledger.remember("acme", id="first", text="x")
        run_sql(url, "CREATE SCHEMA AUTHORIZATION CURRENT_USER")
        ledger.rebuild()
        write(url, "second")
    assert (ids(url), ledger_schemas(url)) == (["first", "second"], {"public"})


def test_a_handle_whose_schema_is_dropped_reaches_no_other_ledger(url):
    with Ledger.open(on_path(url, "tenant_a,public")) as tenant:
        write(url, "shared")
        run_sql(url, "DROP SCHEMA tenant_a CASCADE")
        with pytest.raises(Unavailable, match="tenant_a"):
            tenant.record_page("acme")


def test_a_path_from_the_environment_or_the_role_counts_too(url, monkeypatch):
    run_sql(url, "ALTER ROLE CURRENT_USER SET search_path = of_role, public")
    write(url, "role")
    monkeypatch.setenv("PGOPTIONS", "-c work_mem=8MB --search-path=of_environment,public")
    write(url, "environment")
    monkeypatch.delenv("PGOPTIONS")
    assert ledger_schemas(url) == {"of_role", "of_environment"}


@pytest.mark.parametrize("path", ["", ",public", '"",public', "t" * 64])
def test_a_path_with_an_empty_or_overlong_name_is_refused(url, path):
    with pytest.raises(Invalid, match="schema"):
        Ledger.open(on_path(url, path))


def test_a_missing_ledger_is_named_with_its_schema(url):
    with pytest.raises(NotFound, match="search_path%3Dtpyo"):
        Ledger.open(on_path(url, "tpyo"), create=False)
