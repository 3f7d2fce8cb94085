"""The classes as they were understood, before any work is done on them."""

import html
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from partwise.checkpoint import library
from partwise.data import SPLITS, AmbiguousData, DataError, Dataset
from partwise.data.copies import describe_copies
from partwise.data.splits import by_class
from partwise.recipes.loader import load_recipe
from partwise.training.projects import project, runs
from partwise.training.projects.project import LastModel, Project
from partwise_dashboard.server import models
from partwise_dashboard.views import actions
from partwise_dashboard.views.train import thumbnails
from partwise_dashboard.widgets import blocks, plain

LISTED_CLASSES, LISTED_FILES = 30, 200
UNEQUAL = 5  # times as many photos in the largest class as in the smallest


class Understood(NamedTuple):
    dataset: Dataset
    copies: list[str]
    last: LastModel | None


def understand(gathered: Project) -> Understood | DataError | None:
    return None if gathered.is_empty else _understand((gathered.revision, gathered.trained, *library.kept()), gathered)


def show(gathered: Project, understood: Understood | DataError) -> None:
    st.subheader("2. Check the classes", anchor=False)
    if isinstance(understood, AmbiguousData):
        _ask(understood, gathered)
    elif isinstance(understood, DataError):
        st.warning(plain(_in_users_terms(str(understood), gathered)))
    else:
        _show_classes(understood.dataset)
        _list("Duplicates", understood.copies)
        _list("Skipped", understood.dataset.skipped)
        concepts = load_recipe(runs.RECIPE).partition.concepts
        if understood.last:
            _tell_of(understood.last)
            concepts = models.card(models.key_of(understood.last.folder)).recipe.partition.clusters
        with st.container(horizontal=True):
            title = actions.on_change("train-title", gathered.title, _set, "title")
            st.text_input("Name of the model", placeholder=project.UNTITLED, max_chars=60, width=400, **title)
            st.number_input("Number of parts", runs.FEWEST, runs.MOST, concepts, key="train-parts", width=160)
    with st.container(horizontal=True, vertical_alignment="center"):
        if isinstance(understood, Understood):
            st.button("Start training", type="primary", **actions.on_click(_start))
        if gathered.classes_from:
            st.button("Change my answer", type="tertiary", **actions.on_click(_set, "classes_from", None))
        if not (isinstance(understood, Understood) and understood.last):
            start_afresh("Start afresh")


def start_afresh(label: str) -> None:
    loss = "This deletes every photo that was uploaded here, and the labels given here."
    kept = "Your models stay, and so does a folder of your own."
    actions.destructive_button(label, f"{loss} {kept}", "train-afresh", _discard)


@st.cache_resource(show_spinner="Looking at every photo…", max_entries=1)
def _understand(identity: tuple[object, ...], _gathered: Project) -> Understood | DataError:
    try:
        dataset = _gathered.open()
        return Understood(dataset, describe_copies(dataset), _gathered.last_model(dataset))
    except DataError as error:
        return error


def _start() -> None:
    _set("title", st.session_state["train-title"])  # the click can overtake the field's own callback
    runs.start(st.session_state["train-parts"])


def _tell_of(last: LastModel) -> None:
    name = last.folder.name
    if last.added:
        added = thumbnails.count(last.added)
        st.info(plain(f"You have added {added} since the model {name} was trained. The next model keeps its parts."))
    else:
        st.info(plain(f"The model {name} was trained on these photos."))


def _ask(doubt: AmbiguousData, gathered: Project) -> None:
    st.info(plain(_in_users_terms(doubt.question, gathered)))
    for answer, meaning in doubt.choices.items():
        st.button(plain(meaning), key=f"train-answer-{answer}", **actions.on_click(_set, "classes_from", answer))


def _show_classes(dataset: Dataset) -> None:
    members = by_class([sample for split in SPLITS for sample in dataset.split(split)])
    tested = Counter(sample.label for sample in dataset.test)
    total = thumbnails.count(sum(map(len, members.values())))
    blocks.note(f"{len(dataset.classes):,} classes, {total}. {dataset.reading}")
    rows = (
        f"<li><p><b>{html.escape(name)}</b><br>"
        f"{thumbnails.count(len(members[label]))}, {tested[label]:,} for testing</p>"
        + thumbnails.strip([sample.source for sample in members[label]])
        for label, name in enumerate(dataset.labels[:LISTED_CLASSES])
    )
    st.html(f'<ul class="train-classes">{"".join(rows)}</ul>')
    more = list(enumerate(dataset.labels))[LISTED_CLASSES:]
    _list("More classes", [f"{name}: {thumbnails.count(len(members[label]))}" for label, name in more])
    smallest, *_, largest = sorted(members, key=lambda label: len(members[label]))
    if len(members[largest]) >= UNEQUAL * len(members[smallest]):
        sizes = [f"{dataset.labels[label]} has {len(members[label]):,}" for label in (largest, smallest)]
        st.warning(plain(f"{sizes[0]} photos, and {sizes[1]}. Classes weigh the same, but the small one needs more."))


def _list(title: str, lines: Sequence[str]) -> None:
    if lines:
        with st.expander(f"{title} ({len(lines):,})"):
            text = "\n".join([*lines[:LISTED_FILES], *["…"] * (len(lines) > LISTED_FILES)])
            st.text(text.encode(errors="backslashreplace").decode())


def _in_users_terms(message: str, gathered: Project) -> str:
    """A zip is called by its own name, not by where it was unpacked."""
    return message.replace(str(gathered.source), gathered.source_name) if isinstance(gathered.source, Path) else message


def _set(field: str, value: str | None) -> None:
    with project.editing(photos_change=field != "title") as gathered:
        setattr(gathered, field, value)


def _discard() -> None:
    if runs.request() is None:  # another tab may have started on these photos
        project.discard()
