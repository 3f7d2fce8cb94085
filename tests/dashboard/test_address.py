import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from streamlit.testing.v1 import AppTest

from partwise.checkpoint.card import read_card
from partwise.checkpoint.names import rename
from partwise_dashboard.server import models
from partwise_dashboard.session.address import Subject
from partwise_dashboard.session.state import PARAMETERS, View, read_view

NODES = st.integers(0, 398)
CHANGES = {
    "photo": st.text(min_size=1),
    "face": st.integers(0, 300),
    "hidden": st.frozensets(st.integers(0, 4)),
    "box": st.just((0.0, 0.25, 0.5001, 1.0)),
    "paint": st.dictionaries(st.integers(0, 40), st.integers(-1, 4)).map(lambda paint: tuple(sorted(paint.items()))),
    "rival": st.integers(0, 199),
    "node": NODES,
    "second": st.builds(Subject, st.just("blue-jay"), st.integers(0, 300)),
    "rule": st.just("nbdt-hard"),
}


@given(st.fixed_dictionaries({}, optional=CHANGES))
def test_a_view_comes_back_from_its_address(changes):
    view = View(model="birds").model_copy(update=changes)
    read, notices = read_view(view.address())
    assert (dict(read), notices) == (dict(view), [])


@given(st.dictionaries(st.sampled_from(sorted(PARAMETERS)), st.lists(st.text("0123-.~,xa_"), min_size=1, max_size=2)))
def test_any_address_gives_a_view_that_can_be_written_again(address):
    view, _ = read_view(address)
    assert dict(read_view(view.address())[0]) == dict(view)


def test_a_link_in_the_first_release_s_form_is_read():
    link = {"model": ["faces"], "sample": ["two-portraits"], "face": ["2"], "hide": ["hair", "mouth"], "node": ["9"]}
    view, notices = read_view(link | {"rule": ["nbdt-soft"]})
    assert (view.key, view.photo, view.face, view.node, view.rule) == ("faces", "two-portraits", 1, 9, "nbdt-soft")
    assert {models.card("faces").concepts[concept] for concept in view.hidden} == {"hair", "mouth"}
    assert len(notices) == 1 and "which tree" in notices[0]


@pytest.mark.parametrize(
    ("name", "text"), [("hide", "antenna"), ("node", "399"), ("node", "398-0000"), ("face", "0"), ("model", "cats")]
)
def test_what_fits_nothing_is_named_in_a_notice(name, text):
    view, (notice,) = read_view({name: [text]})
    assert text in notice and view.address() == {}


def test_renaming_a_concept_breaks_no_link(toy_folder, tmp_path, monkeypatch):
    folder = shutil.copytree(toy_folder, tmp_path / "mine")
    monkeypatch.setattr(models, "available", lambda: {"mine": folder})
    card, shared = read_card(folder), View(model="mine").model_copy(update={"hidden": frozenset({1})}).address()
    rename(folder, ["crown", "torso", "feet"], card.nodes)
    assert read_view(shared)[0].hidden == read_view({"hide": ["torso"]})[0].hidden == {1}


def turning():
    from unittest import mock

    import streamlit as st
    from streamlit.runtime.state import QueryParamsProxy

    from partwise_dashboard.session import state

    state.begin()
    with mock.patch.object(QueryParamsProxy, "from_dict") as write:  # so the browser lags behind every write
        for step in (1, 0, 0):
            state.current().step = step
            state.write_address()
    st.session_state["written"] = [call.args[0].get("step") for call in write.call_args_list]


def test_a_step_back_is_written_though_the_browser_has_yet_to_show_the_step_forward():
    assert AppTest.from_function(turning, default_timeout=60).run().session_state["written"] == [["2"], None]
