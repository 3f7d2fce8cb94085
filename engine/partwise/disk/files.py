"""Writing a file so that a kill or a full disk leaves the old one whole."""

import os
import secrets
from pathlib import Path


def write_whole(path: Path, contents: bytes, durable: bool = True) -> None:
    """A `durable` file survives a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("wb") as stream:
            stream.write(contents)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
