"""A browser that lags behind the server sends the values of widgets that are gone. Those are no clicks."""

import pytest
from streamlit.testing.v1 import AppTest


def script():
    import streamlit as st

    from partwise_dashboard.session import state

    state.begin()
    clicks = st.session_state.setdefault("clicks", [])

    def clicked(letter):
        clicks.append(letter)
        st.session_state["letter"] = st.session_state.get("redirect", letter)

    if st.session_state.get("drawn", True):
        st.radio("Letter", list("abc"), **state.bound("letter", st.session_state.get("letter", "a"), clicked))


@pytest.fixture
def app():
    return AppTest.from_function(script, default_timeout=60).run()


def send(app, widgets):
    app._run(widgets)
    assert not app.exception


@pytest.mark.parametrize(("name", "value"), [("letter", "c"), ("drawn", False)], ids=["replaced", "left out"])
def test_the_value_of_a_widget_that_is_gone_changes_nothing(app, name, value):
    lagging = app._tree.get_widget_states()
    app.session_state[name] = value
    send(app, lagging)
    send(app, lagging)
    assert app.session_state["clicks"] == [] and app.session_state[name] == value


def test_a_widget_that_returns_with_another_value_ignores_its_old_one(app):
    lagging = app._tree.get_widget_states()
    app.session_state["drawn"] = False
    send(app, lagging)
    app.session_state["drawn"], app.session_state["letter"] = True, "c"
    app.run()
    send(app, lagging)
    assert app.session_state["clicks"] == [] and app.radio[0].value == "c"


def test_a_click_counts_once_however_often_it_is_sent(app):
    app.session_state["redirect"] = "c"
    app.radio[0].set_value("b")
    click = app._tree.get_widget_states()
    for _ in range(3):
        send(app, click)
    assert app.session_state["clicks"] == ["b"] and app.radio[0].value == "c"


def test_a_click_back_to_the_first_value_counts(app):
    app.radio[0].set_value("b").run().radio[0].set_value("a").run()
    assert app.session_state["clicks"] == ["b", "a"]
