"""What `partwise dashboard` was started with."""

import ipaddress
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Settings:
    host: str
    data: Path | None
    models: tuple[Path, ...]
    classifiers: dict[Path, dict[str, Any]]  # of those, the wrapped ones, each with what opens it


def is_loopback(host: str) -> bool:
    """Whether a name or an address means this machine, wherever it is used."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def settings() -> Settings:
    """Started any other way, the server's address is unknown, so it counts as public."""
    given = json.loads(os.environ.get("PARTWISE_DASHBOARD", "{}"))
    data = given.get("data")
    models = tuple(map(Path, given.get("models", ())))
    classifiers = {Path(folder): each for folder, each in given.get("classifiers", {}).items()}
    return Settings(given.get("host", ""), Path(data) if data else None, models, classifiers)
