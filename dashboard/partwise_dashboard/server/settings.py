"""What `partwise dashboard` was started with."""

import ipaddress
import json
import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel


class Settings(BaseModel):
    host: str = ""
    data: Path | None = None
    models: tuple[Path, ...] = ()
    classifiers: dict[Path, dict[str, Any]] = {}  # of those, the wrapped ones, each with what opens it


def is_loopback(host: str) -> bool:
    """Whether a name or an address means this machine, wherever it is used."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def settings() -> Settings:
    """Started any other way, the server's address is unknown, so it counts as public."""
    return Settings(**json.loads(os.environ.get("PARTWISE_DASHBOARD", "{}")))
