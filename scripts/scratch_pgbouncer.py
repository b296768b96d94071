"""A throwaway PgBouncer in transaction mode, in front of a scratch cluster."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from scripts.local_servers import free_port, listening
from scripts.scratch_postgres import Cluster, unprivileged

CONFIGURATION = """
[databases]
{databases}

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
pool_mode = transaction
default_pool_size = {pool_size}
server_round_robin = 1
auth_type = scram-sha-256
auth_file = users.txt
"""


def find_pgbouncer() -> str | None:
    return shutil.which("pgbouncer", path=f"{os.environ.get('PATH', os.defpath)}{os.pathsep}/usr/sbin")


@contextmanager
def scratch_pgbouncer(cluster: Cluster, schemas: list[str], pool_size: int = 3) -> Iterator[list[str]]:
    """Yields a URL for each schema. Server connections take turns, so nothing can rely on keeping one."""
    port = free_port()
    server = f"host=127.0.0.1 port={cluster.port} dbname=postgres"
    databases = "\n".join(f"{schema} = {server} connect_query='SET search_path = {schema}'" for schema in schemas)
    files = {
        "pgbouncer.ini": CONFIGURATION.format(databases=databases, port=port, pool_size=pool_size),
        "users.txt": f'"postgres" "{cluster.password}"\n',
    }
    for name, text in files.items():
        (cluster.folder / name).write_text(text)
        (cluster.folder / name).chmod(0o644)
    command = [find_pgbouncer() or "pgbouncer", "--quiet", "pgbouncer.ini"]
    with listening(command, port, cwd=cluster.folder, **unprivileged()):
        yield [f"postgresql://postgres:{cluster.password}@127.0.0.1:{port}/{schema}" for schema in schemas]
