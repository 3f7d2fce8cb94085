import os

import pytest

from partwise import PartwiseError
from partwise.cli import main
from partwise.disk import cache_size


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Four entries of 1,000 bytes, the oldest first, and two files that are somebody else's."""
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path))
    key = "ab" * 16
    ours = [
        f"ab/{key}/1.safetensors",
        f"archives/{key}/a.zip/1.jpg",
        f"ab/{key}.safetensors",
        f"ab/{key}/2.safetensors",
    ]
    for age, name in enumerate([*ours, "ab/thesis.txt", "archives/2019/taxes.pdf"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(1000))
        os.utime(tmp_path / name, (age, age))
    os.utime(tmp_path / "archives" / key, (1, 1))
    return [tmp_path / name for name in ours]


def test_a_run_ends_by_dropping_what_was_used_least_lately(cache, monkeypatch):
    monkeypatch.setenv("PARTWISE_CACHE_GB", "0.0000025")
    with cache_size.in_use():
        with cache_size.in_use():
            pass
        assert cache_size.size() == 4000  # one run is still at work
        with pytest.raises(PartwiseError, match="is using the cache"):
            cache_size.clear()
    assert [path.exists() for path in cache] == [False, False, True, True]


def test_clearing_spares_other_people_s_files(cache, tmp_path, capsys):
    assert main(["cache", "--clear"]) == 0
    assert "holds 0 MB, of at most 5,000 MB" in capsys.readouterr().out
    assert {path.name for path in tmp_path.rglob("*")} == {"ab", "thesis.txt", "archives", "2019", "taxes.pdf"}


def test_a_cap_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("PARTWISE_CACHE_GB", "lots")
    with pytest.raises(PartwiseError, match="PARTWISE_CACHE_GB must be a number"):
        cache_size.cap()
