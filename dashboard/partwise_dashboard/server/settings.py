"""What `partwise dashboard` was started with."""

import ipaddress
import json
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    host: str
    data: Path | None
    models: tuple[Path, ...]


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
    return Settings(given.get("host", ""), Path(data) if data else None, tuple(map(Path, given.get("models", ()))))
