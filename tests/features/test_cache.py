import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from partwise import PartwiseError
from partwise.features import cache

TENSORS = {"features": torch.arange(40).bfloat16().view(4, 10), "present": torch.tensor(True), "none": torch.ones(0, 3)}


@given(st.floats(0, 1, exclude_max=True), st.sampled_from([1, 2, 64, 255]), st.booleans())
def test_an_entry_damaged_anywhere_is_made_again(where, bits, cut):
    cache.write(name := cache.key("damaged"), TENSORS, durable=False)
    contents = bytearray(cache.place(name).read_bytes())
    contents[position := int(where * len(contents))] ^= bits
    cache.place(name).write_bytes(contents[:position] if cut else contents)
    torch.testing.assert_close(cache.remembered(name, lambda: TENSORS), TENSORS, rtol=0, atol=0)


def test_a_sound_entry_is_kept_but_not_under_another_s_name():
    cache.write(first := cache.key("first"), TENSORS), cache.write(second := cache.key("second"), {})
    cache.place(second).write_bytes(cache.place(first).read_bytes())
    assert cache.read(first).keys() == TENSORS.keys() and cache.read(second) is None


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(PartwiseError, match=r"The cache in .*cache cannot be written"):
        cache.remembered(cache.key("any"), lambda: TENSORS)
