"""A PgBouncer process on loopback, in front of the test database server."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import pytest

from tests.support.processes import find_free_port, is_listening, wait_until

_CERTIFICATE_REQUEST = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=test"


@contextmanager
def run_pgbouncer(database_url, **options):
    """Yield the URL of the same database through the pooler, which accepts both TLS and plain text."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("pgbouncer is not installed")
    server = urlsplit(database_url)
    port = find_free_port()
    target = f"host={server.hostname} port={server.port or 5432} user={server.username}"
    if server.password:
        target += f" password={server.password}"
    settings = {
        "listen_addr": "127.0.0.1",
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "any",
        "client_tls_sslmode": "allow",
        "client_tls_key_file": "key.pem",
        "client_tls_cert_file": "certificate.pem",
        **options,
    }
    user = "nobody" if os.geteuid() == 0 else None  # PgBouncer refuses to run as root.
    with TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)
        command = ["openssl", *_CERTIFICATE_REQUEST.split()]
        subprocess.run(command, cwd=directory, user=user, check=True, capture_output=True)
        lines = ["[databases]", f"* = {target}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        Path(directory, "pgbouncer.ini").write_text("\n".join(lines))
        with subprocess.Popen([program, "--quiet", "pgbouncer.ini"], cwd=directory, user=user) as process:
            try:
                wait_until(lambda: process.poll() is not None or is_listening(port))
                yield f"postgresql://{server.username}@127.0.0.1:{port}{server.path}"
            finally:
                process.kill()
