"""Sound files that cannot be decoded, camera RAW files, and JPEGs without their end."""

import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, TiffImagePlugin

from partwise.images import PhotoError, limits, load_photo
from support.photos import LFS_POINTER, assert_is_scene, saved, scene, tiff

PIXELS = np.asarray(scene())
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8))

UNUSUAL = {
    "float colour": (tiff(PIXELS.astype("f8")), "TIFF"),
    "seven bands": (tiff(np.zeros((32, 32, 7), "u2"), tags={262: 1}), "TIFF"),
    "16 bits, a plane per colour": (tiff(PIXELS.astype("u2") * 257, tags={284: 2}), "TIFF"),
    "JPEG XL inside": (tiff(PIXELS, tags={259: 50002}), "TIFF"),
    "WebP inside": (tiff(PIXELS, tags={259: 50001}), "TIFF"),
    "big-endian BigTIFF": (b"MM\0+\0\x08\0\0" + bytes(100), "TIFF"),
    "AVIF with an unknown essential property": (saved(scene(), "AVIF").replace(b"av1C", b"av2C"), "AVIF"),
    "HEIF of another codec": (saved(scene(), "HEIF").replace(b"hvc1", b"vvc1"), "HEIF"),
}


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize(("file", "kind"), UNUSUAL.values(), ids=UNUSUAL)
def test_a_sound_file_of_an_unusual_kind_is_never_called_damaged(file, kind):
    with pytest.raises(PhotoError, match=f"kind of {kind} that cannot be decoded") as refusal:
        load_photo(file)
    assert "damaged" not in str(refusal.value)


def test_a_git_lfs_pointer_is_named():
    with pytest.raises(PhotoError, match="Git LFS pointer"):
        load_photo(LFS_POINTER)


RAW = {
    "DNG": tiff(PIXELS, tags={254: 1, 50706: [1, 4, 0, 0]}),
    "NEF": tiff(PIXELS, ">", {254: 1}, child={262: 32803}),
    "unmarked preview": tiff(PIXELS, child={262: 32803}),
    "PEF": tiff(PIXELS[..., 0].astype("u2"), tags={262: 32803}),
    "CR2": tiff(PIXELS)[:8] + b"CR\x02\0" + tiff(PIXELS)[12:],
    "CR3": b"\0\0\0\x18ftypcrx " + bytes(99),
    "ORF": b"IIRO" + bytes(99),
    "RW2": b"IIU\0" + bytes(99),
    "RAF": b"FUJIFILMCCD-RAW " + saved(scene(), "JPEG"),
}


@pytest.mark.parametrize("file", RAW.values(), ids=RAW)
def test_a_raw_file_is_named_and_its_preview_is_not_used(file):
    with pytest.raises(PhotoError, match="camera's RAW file"):
        load_photo(file)


def test_a_raw_files_preview_is_refused_as_a_pil_image_too():
    with pytest.raises(PhotoError, match="camera's RAW file"):
        load_photo(Image.open(io.BytesIO(RAW["NEF"])))


def test_a_tiff_with_a_thumbnail_gives_the_picture():
    assert_is_scene(load_photo(tiff(PIXELS, child={254: 1})))
    with TiffImagePlugin.AppendingTiffWriter(file := io.BytesIO()) as pages:
        Image.new("RGB", (24, 16)).save(pages, "TIFF", tiffinfo={254: 1})
        pages.newFrame()
        scene().save(pages, "TIFF")
        pages.newFrame()
    assert_is_scene(load_photo(file))


KINDS = [{}, {"progressive": True}, {"optimize": True}, {"restart_marker_rows": 1}, {"subsampling": 0, "quality": 98}]


@pytest.mark.parametrize("options", KINDS, ids=str)
@pytest.mark.parametrize("longest", [1024, 16])
@pytest.mark.parametrize("missing", [1, 2])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(options, longest, missing):
    for image in (NOISE, scene()):
        whole = saved(image, "JPEG", **options)
        assert load_photo(whole[:-missing], longest) == load_photo(whole, longest)


@given(st.sampled_from(KINDS), st.floats(0.1, 0.95), st.sampled_from([1024, 16]))
def test_a_jpeg_that_lacks_more_is_cut_short(options, share, longest):
    whole = saved(NOISE, "JPEG", **options)
    with pytest.raises(PhotoError, match="cut short"):
        load_photo(whole[: round(share * len(whole))], longest)


def test_a_server_refuses_only_what_its_decoder_would_need_too_much_memory_for(monkeypatch):
    monkeypatch.setattr(limits, "_max_decoder_bytes", math.inf)  # so that it is put back
    limits.limit_decoder_memory(4 * 96 * 64)
    assert_is_scene(load_photo(saved(scene(), "JPEG", subsampling=0)))
    assert_is_scene(load_photo(saved(scene(), "JPEG", progressive=True)))
    for file in (saved(scene(), "WEBP"), saved(scene(), "JPEG", progressive=True, subsampling=0)):
        with pytest.raises(PhotoError, match="this server's limit"):
            load_photo(file)
