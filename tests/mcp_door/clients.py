"""The SDK's own client, in front of a server in this process or in a process of its own."""

import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from ledger.doors.mcp.server import server_for
from ledger.operations.rights.enrolment import enrol

ROOT = Path(__file__).parents[2]
EVIDENCE = [{"kind": "url", "ref": "https://example.org/terms", "digest": "five days"}]


def in_process(ledger, scope="acme/alice", account=None, allow_erase=True):
    return Client(server_for(ledger.backend, enrol(ledger.engine, scope, account, kind="mcp"), allow_erase=allow_erase))


def over_stdio(db, scope="acme/alice", **options):
    arguments = ["-m", "ledger", "--db", db, "mcp", "--scope", scope]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, cwd=ROOT), **options)


def command(*arguments, cwd=ROOT, env=None):
    line = [sys.executable, "-m", "ledger", *arguments]
    return subprocess.run(line, cwd=cwd, env=env, input="", capture_output=True, text=True, timeout=60)


async def result(client, tool, **arguments):
    answer = await client.call_tool(tool, arguments)
    assert not answer.is_error, answer.content[0].text
    return answer.structured_content


async def refusal(client, tool, **arguments):
    answer = await client.call_tool(tool, arguments)
    assert answer.is_error, answer.structured_content
    return answer.content[0].text


def admitted_claim(ledger, scope="acme"):
    ledger.propose(scope, id="sys:refunds", text="Refunds take five days", evidence_refs=EVIDENCE)
    ledger.admit(scope, id="sys:refunds", ground="Matches the terms")
