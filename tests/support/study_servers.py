"""An empty PostgreSQL schema, and a real nginx set up as the manual says."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa
from playwright.sync_api import Browser

from support.server import chromium, free_port

MANUAL = Path(__file__).parents[2] / "docs" / "studies.md"
HOST = "study.example.org"  # the manual's; the test's browser maps it to this machine


def browser_for_host(browser: Browser) -> Browser:
    """Another, for which the manual's host name is this machine, and no other exists."""
    options = ["--disable-gpu", "--no-proxy-server", f"--host-resolver-rules=MAP {HOST} 127.0.0.1, MAP * ~NOTFOUND"]
    return browser.browser_type.launch(executable_path=chromium(), args=options)


@contextmanager
def postgres_schema() -> Iterator[str]:
    if not (address := os.environ.get("PARTWISE_TEST_POSTGRES_URL")):
        pytest.skip("PARTWISE_TEST_POSTGRES_URL is not set; `source .ci/postgres` starts a server")
    url, schema = sa.make_url(address), f"test_{secrets.token_hex(6)}"
    admin = sa.create_engine(url.set(drivername="postgresql+psycopg"), poolclass=sa.NullPool)
    with admin.begin() as connection:
        connection.execute(sa.schema.CreateSchema(schema))
    try:
        yield url.update_query_dict({"options": f"-csearch_path={schema}"}).render_as_string(hide_password=False)
    finally:
        with admin.begin() as connection:
            connection.execute(sa.schema.DropSchema(schema, cascade=True))


@contextmanager
def nginx(folder: Path, upstream_port: int) -> Iterator[str]:
    """Its HTTPS address. Only the ports and the certificate's folder differ from the manual's example."""
    if (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")) is None:
        pytest.skip("nginx is not installed; .ci/nginx installs it")
    certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    files = ["-keyout", "privkey.pem", "-out", "fullchain.pem", "-subj", f"/CN={HOST}"]
    subprocess.run([*certificate.split(), *files], cwd=folder, check=True, capture_output=True)
    port, block = free_port(), re.search(r"```nginx\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
    changes = {"listen 443": f"listen 127.0.0.1:{port}", ":8501": f":{upstream_port}", "/etc/ssl/study": str(folder)}
    for old, new in changes.items():
        assert old in block
        block = block.replace(old, new)
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    settings = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {scratch}\n{block} }}"
    (folder / "nginx.conf").write_text(settings)
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while not _listening(port):
                assert process.poll() is None, "nginx did not start"
                time.sleep(0.05)
            yield f"https://{HOST}:{port}"
        finally:
            process.terminate()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
