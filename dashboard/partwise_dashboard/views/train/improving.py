"""Making the last model better: new labels, doubtful old ones, and marks or parts that it should never read."""

from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Literal

import streamlit as st

from partwise.checkpoint.folder import MARK_SHEET, picture_path
from partwise.data import Dataset, Sample
from partwise.data.listing import tidy
from partwise.evaluation.report import Report, Shortcut, image_key
from partwise.explain.story import percent
from partwise.images import PhotoError, data_url, load_photo
from partwise.runtime import progress
from partwise.training.projects import project, rounds, runs
from partwise.training.projects.project import LastModel, Project
from partwise_dashboard.server import access, models, turns
from partwise_dashboard.views import actions
from partwise_dashboard.views.train import shelf, thumbnails
from partwise_dashboard.widgets import blocks, plain

LABEL, CHECK, PARTS = "Label new photos", "Check old labels", "Ignore a part"
OFFERS = "train-offers"
PER_ROUND = 10  # labels, after which training again is advised
KEYS = 9  # classes that can have a button, and a digit, each
SIDE = 640


def show(gathered: Project, dataset: Dataset, last: LastModel) -> None:
    key, answers = models.key_of(last.folder), len(gathered.pending)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(plain(f"Improve {models.title(key)}"), anchor=False)
        if st.button("Try it", key="train-open-last"):
            shelf.open_model(last.folder)
    if gathered.gains:
        st.info("  \n".join(map(plain, gathered.gains)))
    _show_marks(gathered, key, has_changed := bool(answers or last.added))
    task = st.segmented_control(
        "Task", [LABEL, CHECK, PARTS], default=LABEL, required=True, label_visibility="collapsed"
    )
    if task == PARTS:
        _ignore_parts(key)
        return
    (_label if task == LABEL else _check)(gathered, dataset, key)
    with st.container(horizontal=True, vertical_alignment="center"):
        kind: Literal["primary", "secondary"] = "primary" if answers >= PER_ROUND else "secondary"
        st.button("Train again", type=kind, disabled=not has_changed, **actions.on_click(runs.start_round))
        st.button("Undo", type="tertiary", shortcut="U", disabled=not answers, **actions.on_click(rounds.undo))
        if gathered.labels:
            table = access.owner_only(rounds.labels_table)
            st.download_button("Save the labels", table, "labels.csv", "text/csv", type="tertiary", on_click="ignore")
    blocks.note(f"New answers: {answers:,}. Train again after about {PER_ROUND}. Your own files are never changed.")


def _label(gathered: Project, dataset: Dataset, key: str) -> None:
    if sample := next((each for each in _offers(gathered, dataset, key) if each.name not in gathered.labels), None):
        try:
            explanation = turns.in_turn(partial(models.load(key).explain, sample.source))
        except PhotoError as error:  # the file has gone since it was read
            _ask(sample, dataset, str(error), [])
        else:
            said = f"The model's guess: {explanation.story.brief}. {explanation.story.summary}"
            _ask(sample, dataset, said, [explanation.class_name], data_url(explanation.overlay()))
    with st.expander("Add photos that have no label", expanded=sample is None):
        blocks.note("Drop photos, or a zip of them. The model offers those that would teach it most, one by one.")
        actions.drop_box("Photos with no label", "train-pool", partial(project.add_photo, project.POOL), several=True)


def _offers(gathered: Project, dataset: Dataset, key: str) -> list[Sample]:
    """Ranked once for each model and set of photos. Answers do not change that order."""

    def draw(event: progress.Progress) -> None:
        bar.progress(event.done / max(event.total, 1), f"{event.stage}…")

    identity = gathered.trained, gathered.revision, len(gathered.photos(project.POOL))
    if st.session_state.get(OFFERS, (None,))[0] != identity:
        offered, bar = [], st.empty()
        unanswered = {photo: label for photo, label in gathered.labels.items() if photo not in gathered.pending}
        if samples := rounds.candidates(gathered.model_copy(update={"labels": unanswered}).listing(), dataset):
            from partwise.training.labelling import offers  # torch loads only now

            with progress.listening(draw):
                offered = offers(models.available()[key], samples)
        bar.empty()
        st.session_state[OFFERS] = identity, offered
    return st.session_state[OFFERS][1]


def _check(gathered: Project, dataset: Dataset, key: str) -> None:
    card, by_name = models.card(key), {sample.name: sample for sample in dataset.train + dataset.val}
    suspects = [s for s in models.report(key).suspects if s.photo in by_name and s.photo not in gathered.labels]
    if not suspects:
        blocks.note("No label is in doubt.")
        return
    sample, guess = by_name[suspects[0].photo], suspects[0].guess
    said = (
        f"It is labelled {dataset.labels[sample.label]}, but a model that never saw it says {card.labels[guess]} "
        f"({percent(suspects[0].probability)}). In doubt: {thumbnails.count(len(suspects))}, the clearest cases first."
    )
    _ask(sample, dataset, said, [dataset.classes[sample.label], card.classes[guess]])


def _ask(sample: Sample, dataset: Dataset, said: str, likely: Sequence[str | None], painted: str = "") -> None:
    """With many classes, only the `likely` ones have buttons. A widget's key ties its answer to this very photo."""
    label_of, token = dict(zip(dataset.classes, dataset.labels, strict=True)), image_key(sample.name)
    try:
        pictures = {"The photo to label": data_url(sample.image(SIDE)), "The parts that the model read": painted}
    except PhotoError:
        pictures = {}
    figures = "".join(f'<img src="{url}" alt="{text}">' for text, url in pictures.items() if url)
    st.html(f'<div class="train-asked">{figures}</div>')
    with st.container(horizontal=True, vertical_alignment="center", key="train-answers"):
        for digit, name in enumerate((c for c in label_of if len(label_of) <= KEYS or c in likely), start=1):
            answering = actions.on_click(rounds.answer, sample.name, name)
            st.button(plain(label_of[name]), key=f"train-as-{token}-{digit}", shortcut=str(digit), **answering)
        if len(label_of) > KEYS:
            other = actions.on_change(f"train-other-{token}", None, rounds.answer, sample.name)
            st.selectbox("Another class", list(label_of), None, label_of.__getitem__, width=240, **other)
        leaving = actions.on_click(rounds.answer, sample.name, project.LEFT_OUT)
        st.button("Leave it out", key=f"train-out-{token}", type="tertiary", shortcut="X", **leaving)
    st.markdown(plain(said))
    blocks.note(PurePosixPath(tidy(sample.name)).name)


def open_marks(report: Report, gathered: Project) -> list[Shortcut]:
    return [s for s in report.shortcuts if s.kind == "mark" and not s.mended and s.sentence not in gathered.fair_marks]


def _show_marks(gathered: Project, key: str, has_changed: bool) -> None:
    """Marks are numbered on the photos that the model was trained on, so none can be named once those have changed."""
    report, sheet = models.report(key), picture_path(models.available()[key], MARK_SHEET)
    for shortcut in report.shortcuts:
        if shortcut.mended:
            st.success(plain(shortcut.sentence), icon=":material/healing:")
    if not (marks := open_marks(report, gathered)):
        return
    with st.container(border=True, key="train-marks"):
        if sheet.is_file():
            blocks.picture(data_url(load_photo(sheet, 1600)), "Crops of each mark", "40vh")
        for mark in marks:
            st.markdown(plain(mark.sentence))
            with st.container(horizontal=True):
                ignoring = actions.on_click(runs.start_round, [mark.number])
                st.button(
                    "Ignore this", f"train-ignore-{mark.number}", type="primary", disabled=has_changed, **ignoring
                )
                st.button("It is part of the subject", f"train-fair-{mark.number}", **actions.on_click(_accept, mark))
        if has_changed:
            blocks.note("The photos or their labels have changed. Train again first, and you are asked again.")


def _accept(mark: Shortcut) -> None:
    with project.editing(photos_change=False) as gathered:
        gathered.fair_marks.append(mark.sentence)


def _ignore_parts(key: str) -> None:
    card, report = models.card(key), models.report(key)
    ignored, chosen = set(card.recipe.partition.ignored), set()
    blocks.note(f"Tick the parts that must have no say. Now {report.accuracy:.0%} of the held-out photos are right.")
    for number, (name, figures) in enumerate(zip(card.concepts, report.concepts, strict=True), start=1):
        cost = f" ({figures.without.accuracy:.0%} without it)" if figures.without and number not in ignored else ""
        if st.checkbox(plain(f"Never read the {name}{cost}"), number in ignored, f"train-never-{key}-{number}"):
            chosen.add(number)
    is_idle = chosen == ignored or len(chosen) == len(card.concepts)
    st.button("Train with that choice", disabled=is_idle, **actions.on_click(runs.start_round, [], sorted(chosen)))
