"""`partwise download`, against a small server of the test's own."""

import errno
import random
import tarfile
from pathlib import Path

import filelock
import pytest

from partwise.cli import main
from partwise.disk import downloads
from support.mirror import packed, serving

FILES = {"CUB_200_2011/images/a.jpg": random.Random(0).randbytes(300_000), "attributes.txt": b"1 has_bill\n"}
ARCHIVE = packed(FILES)


@pytest.fixture(autouse=True)
def mirror(monkeypatch, tmp_path):
    with serving(ARCHIVE) as server:
        monkeypatch.setattr(downloads, "URL", f"{server.url}/cub.tgz")
        monkeypatch.setattr(downloads, "MD5", server.md5)
        monkeypatch.setenv("PARTWISE_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def download(*options):
    return main(["download", "cub", *options])


def unpacked():
    folder = downloads.downloaded()
    return folder and {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def test_it_is_fetched_once_and_leaves_only_the_data(mirror, tmp_path, capsys):
    assert download() == download() == 0
    assert (unpacked(), mirror.starts) == (FILES, [0])
    assert {path.name for path in (tmp_path / "data").iterdir()} <= {"cub", "cub.lock"}
    assert str(tmp_path / "data" / "cub") in capsys.readouterr().out


def test_a_broken_connection_goes_on_where_it_stopped(mirror):
    mirror.lengths = [50_000] * 5
    assert download() == 0
    assert (unpacked(), mirror.starts) == (FILES, list(range(0, 300_000, 50_000)))


@pytest.mark.parametrize(("resumes", "start"), [(True, 100_000), (False, 0)])
def test_a_second_command_finishes_what_the_first_could_not(mirror, resumes, start, capsys):
    mirror.lengths = [100_000, 0, 0, 0]
    assert (download(), unpacked()) == (1, None)
    assert "again to go on" in capsys.readouterr().err
    mirror.resumes = resumes
    assert (download(), unpacked(), mirror.starts[-1]) == (0, FILES, start)


@pytest.mark.parametrize("left", [b"", bytes(len(ARCHIVE))], ids=["nothing", "a spoilt copy"])
def test_wrong_bytes_are_never_unpacked_or_built_upon(mirror, left, tmp_path, capsys):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "cub.part").write_bytes(left)
    mirror.body = b"<html>Please sign in</html>"
    assert (download(), unpacked()) == (1, None)
    assert "checksum" in capsys.readouterr().err
    mirror.body = ARCHIVE
    assert (download(), unpacked()) == (0, FILES)


def test_a_wrong_address_is_named(mirror, capsys):
    assert download("--url", f"{mirror.url}/moved") == download("--url", "cub.tgz") == 1
    first, second = capsys.readouterr().err.splitlines()
    assert "404" in first and "cub.tgz could not be fetched" in second


def test_a_full_disk_is_named_and_costs_no_second_download(mirror, tmp_path, capsys):
    def half_written(_, entry, path):
        Path(path).touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tarfile.TarFile, "makefile", half_written)
        assert (download(), unpacked()) == (1, None)
    assert f"{tmp_path / 'data'} cannot be written (No space left" in capsys.readouterr().err
    assert (download(), unpacked(), mirror.starts) == (0, FILES, [0])


def test_two_commands_do_not_write_into_one_file(tmp_path, capsys):
    with filelock.FileLock(tmp_path / "data" / "cub.lock"):
        assert download() == 1
    assert "already downloading" in capsys.readouterr().err


def test_a_download_that_is_cancelled_while_it_unpacks_leaves_no_data_and_is_not_fetched_again(mirror, monkeypatch):
    def cancelling(*args, **options):
        background.cancel()
        extract(*args, **options)

    background, extract = downloads.BackgroundDownload(), tarfile.TarFile.extract
    with monkeypatch.context() as patch:
        patch.setattr(tarfile.TarFile, "extract", cancelling)
        background.start()
        background._thread.join()
    assert (unpacked(), background.error) == (None, "")
    assert (download(), unpacked(), mirror.starts) == (0, FILES, [0])
