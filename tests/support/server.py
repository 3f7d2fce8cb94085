"""A real `partwise dashboard` process on a free local port, for browser tests and benchmarks."""

import contextlib
import http.client
import importlib.util
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

START_SECONDS = 120
TOKEN = "the-tests-secret"
OWNER_COOKIE = {"name": "partwise-owner", "value": TOKEN, "url": "http://127.0.0.1"}  # for every port


def chromium() -> str | None:
    """The lightest build on PATH."""
    programs = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, programs)), None)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """Keeps its port and its data folder from one start to the next."""

    def __init__(
        self, *cli_args: str | Path, home: Path, env: Mapping[str, str] | None = None, base_path: str = ""
    ) -> None:
        self.home = home
        self.port = free_port()
        self._base = f"/{base_path}" if base_path else ""
        self.url = f"http://127.0.0.1:{self.port}{self._base}"
        self.owner_url = f"{self.url}/?token={TOKEN}"  # one visit makes a browser the owner
        self._log = home / f"server-{self.port}.log"
        self._command = [sys.executable, "-m", "partwise", "dashboard", "--port", str(self.port)]
        self._command += map(str, cli_args)
        # The developer's own studies must stay out of reach.
        inherited = {name: value for name, value in os.environ.items() if name != "PARTWISE_DATABASE_URL"}
        self._env = {**inherited, "PARTWISE_HOME": str(home), "PARTWISE_TOKEN": TOKEN}
        self._env |= {"STREAMLIT_SERVER_HEADLESS": "true", **(env or {})}
        self._env["STREAMLIT_SERVER_BASE_URL_PATH"] = base_path
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        assert self._process is not None, "the server is not running"
        return self._process.pid

    def output(self) -> str:
        return self._log.read_text(encoding="utf-8", errors="replace")

    def start(self) -> "Server":
        """Returns once the server answers. No page has been visited by then."""
        self.home.mkdir(parents=True, exist_ok=True)
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + START_SECONDS
        while not self._healthy():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"The dashboard did not start:\n{self.output()}")
            time.sleep(0.1)
        return self

    def stop(self) -> None:
        """Asks the server to end, as a service manager would."""
        if self._process is not None:
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=10)
        self.kill()

    def kill(self) -> None:
        """Ends the server and its children at once, with no chance to tidy up."""
        if self._process is None:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._process = None

    def restart(self) -> "Server":
        self.kill()
        return self.start()

    def as_a_host_starts_it(self) -> "Server":
        app = importlib.util.find_spec("partwise_dashboard.app").origin
        listening = ["--server.port", str(self.port), "--server.address", "127.0.0.1"]
        self._command = [sys.executable, "-m", "streamlit", "run", app, *listening]
        return self

    def _healthy(self) -> bool:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=2)) as connection:
            try:
                connection.request("GET", f"{self._base}/_stcore/health")
                return connection.getresponse().status == 200
            except OSError:
                return False

    def __enter__(self) -> "Server":
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()
