"""The small JSON files through which the page and the training process talk."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from partwise.disk.files import on_os_error, patiently, write_whole
from partwise.errors import PartwiseError


class Record(BaseModel):
    version: Literal[1] = 1

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls.model_validate_json(patiently(path.read_bytes))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise PartwiseError(f"{path} cannot be read: {error.strerror}.") from error
        except ValidationError as error:
            raise PartwiseError(f"{path} is damaged, or from a newer Partwise. Delete it to start afresh.") from error

    def write(self, path: Path) -> None:
        save(path, self.model_dump_json().encode())


def save(path: Path, contents: bytes) -> None:
    with on_os_error(f"Nothing can be saved in {path.parent}"):
        write_whole(path, contents)


def remove(path: Path) -> None:
    with on_os_error(f"{path} cannot be removed"):
        patiently(lambda: path.unlink(missing_ok=True))
