import json
import subprocess

import httpx
import pytest
from starlette.responses import PlainTextResponse, RedirectResponse

from ledger import Ledger, make_key, restore
from ledger.doors.cli.dispatch import run
from ledger.doors.http import Settings, create_app
from ledger.log.notes import PublicKey, open_checkpoint
from scripts.scratch_postgres import scratch_cluster
from tests.http.serving import COMMAND, ROOT, problem


@pytest.fixture
def public(tmp_path):
    return make_key(tmp_path / "ledger.key")


@pytest.fixture
def settings(tmp_path, public):
    return Settings(key=tmp_path / "ledger.key")


@pytest.fixture
def state(tmp_path):
    return tmp_path / "witness.checkpoint"


@pytest.fixture
def witness(url, public, state, capsys):
    def witness():
        status = run(["witness", url, "--key", public, "--state", str(state), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return witness


@pytest.fixture
def restored(direct, new_db, tmp_path):
    """The ledger as it was before its last three writes."""
    write(direct, 5)
    direct.backup(tmp_path / "backup.jsonl")
    write(direct, 3)
    (tmp_path / "erasures.jsonl").write_text(direct.list_erasures())
    restore(db := new_db(), tmp_path / "backup.jsonl", erasures=tmp_path / "erasures.jsonl")
    with Ledger.open(db) as restored:
        yield restored


def write(ledger, count):
    for _ in range(count):
        ledger.remember("shop", text="x")


def test_a_log_that_only_grows_passes_at_every_size(direct, witness, public, state):
    previous = None
    for count in (0, 0, 1, 0, 1, 1, 4, 8, 17):
        write(direct, count)
        size = direct.position("/").position
        assert witness() == (0, {"ok": True, "size": size, "previous_size": previous})
        previous = size
    direct.forget("shop")
    assert witness()[0] == 0
    assert direct.verify(checkpoint=state.read_text(), key=public).ok


@pytest.mark.parametrize(("later_writes", "fault"), [(0, "rolled back"), (3, "forked"), (20, "forked")])
def test_a_restored_or_forked_log_fails_with_both_signed_checkpoints(
    host, restored, settings, witness, public, state, later_writes, fault
):
    assert witness()[0] == 0
    kept = state.read_text()
    write(restored, later_writes)
    host.app = create_app(restored, settings)
    for _ in range(2):
        status, evidence = witness()
        assert (status, fault in evidence["error"]["message"]) == (1, True)
        assert evidence["kept"] == state.read_text() == kept
        served = evidence["served"].partition("\n\n")[2] if later_writes else evidence["served"]
        assert open_checkpoint(served, PublicKey.parse(public)).size == restored.position("/").position


def test_a_checkpoint_under_another_key_or_without_its_proof_fails(host, direct, witness, settings, tmp_path):
    write(direct, 2)
    witness()
    write(direct, 1)
    make_key(tmp_path / "other.key")
    for key in (tmp_path / "other.key", settings.key):
        host.app = PlainTextResponse(direct.checkpoint(key))
        assert witness()[0] == 1


def test_a_server_that_gives_no_checkpoint_is_no_verdict(host, direct, witness, state):
    for app in (
        create_app(direct),
        PlainTextResponse("", 502),
        RedirectResponse(host.url),
        PlainTextResponse("x" * 2**21),
    ):
        host.app = app
        assert (witness()[0], state.exists()) == (3, False)


def test_a_damaged_state_file_is_never_taken_for_a_first_check(witness, state):
    for text in ("", "notes\n"):
        state.write_text(text)
        status, answer = witness()
        assert (status, answer["error"]["path"], state.read_text()) == (1, "state", text)


def test_the_checkpoint_address_refuses_what_is_no_size(url):
    assert problem(httpx.get(f"{url}/checkpoint?after=-1", trust_env=False)) == (422, "invalid", "after")


def test_following_outlasts_an_outage_and_ends_at_a_rollback(host, url, direct, restored, settings, public, state):
    command = [*COMMAND, "witness", url, "--key", public, "--state", state, "--follow", "--every", "0.1"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as following:
        try:
            assert "first checkpoint" in following.stdout.readline()
            write(direct, 1)
            assert "only grew" in following.stdout.readline()
            host.app = PlainTextResponse("", 502)
            assert "502" in following.stdout.readline()
            host.app = create_app(restored, settings)
            printed = following.stdout.read()
            assert (following.wait(20), "rolled back" in printed, state.read_text() in printed) == (1, True, True)
        finally:
            following.kill()


def test_a_replica_signs_nothing_since_its_lag_would_look_like_a_rollback(host, postgres_binaries, settings):
    with (
        scratch_cluster(postgres_binaries) as cluster,
        Ledger.open(cluster.url),
        cluster.replica() as standby,
        Ledger.open(standby.url) as replica,
    ):
        host.app = create_app(replica, settings)
        assert problem(httpx.get(f"{host.url}/checkpoint", trust_env=False)) == (503, "unavailable", None)
