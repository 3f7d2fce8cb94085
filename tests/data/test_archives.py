import io
import os
import shutil
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise.data import DataError, archives, open_dataset
from support.datasets import write_classes


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return stream


def test_a_zip_gives_the_same_data_as_its_folder(tmp_path):
    folder = write_classes(tmp_path / "pets", cat=6, dog=6)
    packed = shutil.make_archive(tmp_path / "pets", "zip", tmp_path, "pets")
    assert open_dataset(packed).split_table() == open_dataset(folder).split_table()


@pytest.mark.parametrize(
    "damage",
    [
        lambda copy: shutil.rmtree(copy / "dog"),
        lambda copy: (copy / "cat/1.jpg").write_bytes((copy / "dog/1.jpg").read_bytes()),
    ],
    ids=["a class is gone", "a file has changed"],
)
def test_a_damaged_copy_of_a_zip_is_unpacked_again_and_a_sound_one_is_not(tmp_path, damage):
    packed = Path(shutil.make_archive(tmp_path / "pets", "zip", write_classes(tmp_path / "pets", cat=6, dog=6)))
    before = [(sample.name, sample.digest()) for sample in open_dataset(packed).train]
    damage(copy := archives.unpacked(packed))
    assert [(sample.name, sample.digest()) for sample in open_dataset(packed).train] == before
    os.utime(copy / "cat/1.jpg", (0, 0))
    assert (archives.unpacked(packed) / "cat/1.jpg").stat().st_mtime == 0


def test_names_are_read_as_macs_and_windows_write_them(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    members = {"cafXX/1.jpg": "", "dog\\2.jpg": "", "__MACOSX/dog/._2.jpg": "", link: "elsewhere"}
    unflagged = zipped(members).getvalue().replace(b"XX", "é".encode())
    archives.unpack(io.BytesIO(unflagged), "a.zip", tmp_path / "out")
    files = {path.relative_to(tmp_path / "out").as_posix() for path in tmp_path.rglob("*") if not path.is_dir()}
    assert files == {"café/1.jpg", "dog/2.jpg"}


@pytest.mark.parametrize(
    ("members", "limits", "cause"),
    [
        ({"../up.jpg": ""}, {}, "leaves its folder"),
        ({"a\\..\\..\\up.jpg": ""}, {}, "leaves its folder"),
        ({"/up.jpg": ""}, {}, "leaves its folder"),
        ({"C:\\up.jpg": ""}, {}, "leaves its folder"),
        ({"birds/D:/x.jpg": ""}, {}, "leaves its folder"),
        ({"birds\\D:x.jpg": ""}, {}, "leaves its folder"),
        ({"a/" * 17 + "1.jpg": ""}, {}, "more than 16 deep"),
        ({"1": "", "2": "", "3": ""}, {"MAX_MEMBERS": 2}, "more files than the limit of 2"),
        ({"1": "", "2": "", "3": ""}, {"MAX_INDEX_BYTES": 100}, "more files than the limit"),
        ({"zeros": bytes(10**6)}, {"SMALL_BYTES": 10**5}, "times its size"),
        ({"zeros": bytes(3 * 10**6)}, {}, "over the limit of 0.002 GB"),
        ({"a": "", "a/1.jpg": ""}, {}, "could not be unpacked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_refused_with_its_cause_and_leaves_nothing(tmp_path, monkeypatch, members, limits, cause):
    for name, value in limits.items():
        monkeypatch.setattr(archives, name, value)
    with pytest.raises(DataError, match=f"a.zip .*{cause}"):
        archives.unpack(zipped({"fine.jpg": ""} | members), "a.zip", tmp_path / "out", max_bytes=2 * 10**6)
    assert not list(tmp_path.iterdir())


@given(st.integers(0, 230), st.binary(max_size=3))
def test_a_damaged_zip_unpacks_or_gets_a_message(tmp_path_factory, position, junk):
    whole, home = zipped({"a/1.jpg": "one" * 9, "b/2.jpg": "two"}).getvalue(), tmp_path_factory.mktemp("zip")
    try:
        archives.unpack(io.BytesIO(whole[:position] + junk + whole[position + 3 :]), "a.zip", home / "out")
    except DataError as error:
        assert "a.zip" in str(error) and not list(home.iterdir())
    else:
        assert list(home.iterdir()) == [home / "out"]
