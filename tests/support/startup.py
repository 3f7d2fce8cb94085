"""Code that a test's server runs as it starts."""

import os
from pathlib import Path


def running_first(folder: str) -> dict[str, str]:
    """The environment in which Python runs that folder's sitecustomize.py."""
    paths = [str(Path(__file__).with_name(folder)), os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
