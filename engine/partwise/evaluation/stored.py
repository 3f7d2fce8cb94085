"""Where tables and audits are kept. Needs no torch.

Training leaves a table in the model's folder. `partwise evaluate` never changes that folder: it writes to the user's
data folder, under the hash of the weights.
"""

import hashlib
from pathlib import Path

from pydantic import ValidationError

from partwise.checkpoint.card import Card, CheckpointError, read_versioned
from partwise.checkpoint.folder import AUDIT, IMAGE_TABLE
from partwise.checkpoint.upgrade import equivalent_hashes
from partwise.disk.files import write_whole
from partwise.disk.folders import user_folder
from partwise.errors import PartwiseError
from partwise.evaluation import findings
from partwise.evaluation.findings import Audit
from partwise.evaluation.table import ImageTable, table_file

KEPT_TABLES = 8  # for one model, each of another set of images


def results_folder(card: Card) -> Path:
    return _results_folders(card)[0]


def _results_folders(card: Card) -> list[Path]:
    """Also those of earlier weights that gave the same verdicts."""
    return [user_folder() / "evaluations" / sha[:16] for sha in equivalent_hashes(card.weights_sha256)]


def table_paths(folder: Path, card: Card) -> list[Path]:
    """The model's own table, and then the user's, newest first."""
    return [path for path in (folder / IMAGE_TABLE, *_users_tables(card)) if path.is_file()]


def save_table(table: ImageTable, card: Card) -> Path:
    """It replaces an earlier table only if that has the same images, under the same labels."""
    rows = sorted(zip(map(bytes, table.digest), table.true.tolist(), strict=True))
    images = hashlib.sha256(repr(rows).encode()).hexdigest()[:12]
    path = _save(results_folder(card) / f"{images}-{IMAGE_TABLE}", table_file(table, card))
    for old in _users_tables(card)[KEPT_TABLES:]:
        old.unlink(missing_ok=True)
    return path


def save_audit(audit: Audit, card: Card) -> Path:
    return _save(results_folder(card) / AUDIT, audit.model_dump_json(indent=1).encode())


def read_audit(folder: Path, card: Card, users: bool = True) -> Audit | None:
    """The user's latest audit of these weights, if `users`, or else the one that came with the model."""
    homes = [*_results_folders(card), folder] if users else [folder]
    for path in filter(Path.is_file, (home / AUDIT for home in homes)):
        try:
            audit = Audit.model_validate(read_versioned(path, findings.VERSION))
        except ValidationError as error:
            raise CheckpointError(f"{path} is damaged. Make it again with `partwise evaluate --audit`.") from error
        if audit.weights_sha256 in equivalent_hashes(card.weights_sha256):
            return audit
    return None


def _users_tables(card: Card) -> list[Path]:
    paths = (path for folder in _results_folders(card) for path in folder.glob(f"[!.]*-{IMAGE_TABLE}"))
    return sorted(paths, key=lambda path: -path.stat().st_mtime_ns)


def _save(path: Path, contents: bytes) -> Path:
    try:
        write_whole(path, contents)
    except OSError as error:
        raise PartwiseError(f"The results could not be kept in {path.parent}: {error.strerror}.") from error
    return path
