"""scripts/install.py, with real pip, and two indexes of empty packages that the test serves itself."""

import functools
import importlib.util
import os
import subprocess
import sys
import threading
import zipfile
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

spec = importlib.util.spec_from_file_location("install", Path(__file__).parents[1] / "scripts" / "install.py")
install = importlib.util.module_from_spec(spec)
spec.loader.exec_module(install)


def publish(index, version):
    (index / "pretend-torch").mkdir(parents=True)
    info = f"pretend_torch-{version}.dist-info"
    with zipfile.ZipFile(index / "pretend-torch" / f"pretend_torch-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: pretend-torch\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def indexes(tmp_path, monkeypatch):
    """Pip sees no other index, and installs under `tmp_path`."""
    publish(tmp_path / "usual", "2.9")
    publish(tmp_path / "cpu", "2.9+cpu")
    with HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        settings = {"CONFIG_FILE": os.devnull, "INDEX_URL": f"{url}/usual", "PREFIX": str(tmp_path / "prefix")}
        for name, value in (settings | {"DISABLE_PIP_VERSION_CHECK": "1", "NO_CACHE_DIR": "1"}).items():
            monkeypatch.setenv(f"PIP_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv(
            "PYTHONPATH", str(tmp_path / "prefix/lib/python{}.{}/site-packages".format(*sys.version_info))
        )
        yield url
        server.shutdown()


@pytest.mark.parametrize(("index", "version"), [("cpu", "2.9+cpu"), ("gone", "2.9")])
def test_the_cpu_build_is_kept_and_without_it_the_usual_one_is_taken(
    indexes, index, version, tmp_path, monkeypatch, capfd
):
    monkeypatch.setenv(install.INDEX_VARIABLE, f"{indexes}/{index}")
    assert install.install(Path(sys.executable), ["pretend-torch>=2.9"], ["pretend-torch>=2.9"]) == 0
    assert [path.name for path in (tmp_path / "prefix").rglob("*.dist-info")] == [f"pretend_torch-{version}.dist-info"]
    assert ("usual build" in capfd.readouterr().out) == (index == "gone")


@pytest.mark.parametrize(
    ("platform", "driver_says", "takes_cpu_index"),
    [("linux", None, True), ("linux", 9, True), ("linux", 0, False), ("darwin", None, False)],
)
def test_only_linux_without_a_card_needs_another_index(platform, driver_says, takes_cpu_index, tmp_path, monkeypatch):
    if driver_says is not None:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nexit {driver_says}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv(install.INDEX_VARIABLE, raising=False)
    monkeypatch.setattr(sys, "platform", platform)
    assert install.torch_index() == install.CPU_INDEX * takes_cpu_index
    monkeypatch.setenv(install.INDEX_VARIABLE, "")
    assert install.torch_index() == ""


def test_an_old_python_is_refused_before_anything_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["install.py", "--venv", str(tmp_path / "venv")])
    monkeypatch.setattr(sys, "version_info", (3, 10, 4))
    with pytest.raises(SystemExit, match=r"needs Python 3\.11 or newer, and .* is 3\.10\."):
        install.main()
    assert not (tmp_path / "venv").exists()


@pytest.mark.parametrize("status", [0, 1], ids=["sound", "too old"])
def test_only_an_unfit_environment_is_made_again(status, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "pyvenv.cfg").touch()
    (tmp_path / "bin" / "python").write_text(f"#!/bin/sh\nexit {status}\n")
    (tmp_path / "bin" / "python").chmod(0o755)
    run = subprocess.call
    monkeypatch.setattr(subprocess, "call", lambda command: run([*command, "--without-pip"]))  # which takes seconds
    answer = subprocess.check_output([install.environment(tmp_path), "-c", "print('new')"], text=True)
    assert answer == "new\n" * status


def test_a_folder_of_other_things_is_never_cleared(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(SystemExit, match="not a virtual environment"):
        install.environment(tmp_path)
    assert (tmp_path / "thesis.tex").exists()


def test_every_dependency_has_a_floor_to_be_tested_at():
    assert install.at_its_floor("psycopg[binary]>=3.2,<4") == "psycopg==3.2"
    assert "pillow-heif==1.7" in map(install.at_its_floor, install.requirements())


@pytest.mark.parametrize("extra", ["transformers", "export", "postgres", "dev", "bench"])
def test_every_extra_can_be_installed(extra, monkeypatch):
    asked = []
    monkeypatch.setattr(sys, "argv", ["install.py", "--extra", extra])
    monkeypatch.setattr(install, "environment", lambda folder: folder)
    monkeypatch.setattr(install, "install", lambda python, wanted, torch: asked.extend(wanted))
    install.main()
    assert asked == ["-e", f"{install.PROJECT}[{extra}]"]
