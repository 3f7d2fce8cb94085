"""Run by the Python of an environment outside the checkout, once the backbone is cached."""

import importlib.metadata
import json
import os
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

import partwise
import partwise_dashboard
from partwise.disk.folders import shipped_models
from support.server import Server, chromium

os.environ["HF_HUB_OFFLINE"] = "1"  # after the first start, nothing needs the network
samples = Path(partwise_dashboard.__file__).with_name("samples")
assert list(shipped_models()) == ["birds", "birds-pooled", "faces", "faces-pooled"]
assert all(path.is_relative_to(sys.prefix) for path in (samples, *shipped_models().values()))

assert Path(partwise.__file__).with_name("py.typed").exists()
assert partwise.__version__ == importlib.metadata.version("partwise")

command = [Path(sys.executable).with_name("partwise"), "explain", samples / "birds" / "mallard-drake.jpg", "--json"]
assert json.loads(subprocess.check_output([*command, "--report", "report.html"]))["label"] == "Mallard"

with Server(home=Path("home")) as server, sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=chromium()).new_page()
    page.goto(f"{server.url}/?sample=mallard-drake")
    page.get_by_role("heading", name="Mallard", exact=True).wait_for(timeout=120_000)
