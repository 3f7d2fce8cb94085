"""The form for a new study."""

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from partwise.disk.downloads import downloaded
from partwise.errors import PartwiseError
from partwise.images import MAX_FILES, PhotoError
from partwise.study.design import MAX_IMAGES, PAPER_IMAGES, Design, Kind
from partwise.study.stimuli import Source, freeze, own_photos, sample_of
from partwise.study.storage import studies
from partwise.study.storage.database import connect
from partwise.study.storage.studies import Study
from partwise_dashboard import intake
from partwise_dashboard.server import models
from partwise_dashboard.server.settings import settings
from partwise_dashboard.views.studies import design_form, study_picker
from partwise_dashboard.widgets.text import plain

SAMPLE, UPLOAD = "A sample of the test split", "My own photos"
KINDS = {
    Kind.AGREEMENT: "Do people weigh the parts as the model does?",
    Kind.USEFULNESS: "Does an explanation help people spot wrong verdicts?",
}
CREATED = "studies-created"

Images = int | list[UploadedFile]
"""How many to sample, or the files."""


def render() -> None:
    st.subheader("New study", anchor=False)
    left, right = st.columns(2, gap="large")
    kind = left.radio("Kind", list(KINDS), format_func=str.capitalize, captions=list(KINDS.values()))
    with right:
        origin = _choose_origin(kind)
    form = design_form.DesignForm("new", Design.of(kind=kind))
    left, right = st.columns(2, gap="large")
    with left:
        model_key = st.selectbox("Model", models.available())
        images = _choose_images(origin, kind)
        form.show_procedure()
        st.number_input("Seed", 0, help="Fixes the sample and every order.", **form.field("seed"))
        st.checkbox(design_form.SHARED_COMPUTER, help=design_form.SHARED_COMPUTER_HELP, **form.field("shared_computer"))
    with right:
        form.show_wording()
    if st.button("Create the study", type="primary", disabled=model_key is None):
        study, left_out = _create(model_key, images, Design.of(kind=kind, **form.changes))
        form.forget()
        study_picker.open_study(study, f"Study {study.id} is created.", left_out)


def _choose_origin(kind: Kind) -> str:
    if kind == Kind.USEFULNESS:
        st.caption(
            "The images are a sample of the test split, half of them the model's own mistakes. Finding those "
            "takes longer the better the model is."
        )
        return SAMPLE
    return st.radio("Images", [SAMPLE, UPLOAD], int(not (settings().data or downloaded("cub"))))


def _choose_images(origin: str, kind: Kind) -> Images:
    if origin == SAMPLE:
        step = 2 if kind == Kind.USEFULNESS else 1
        return st.number_input("Images in the study", 1, MAX_IMAGES, PAPER_IMAGES, step, key="study-images")
    key = f"study-photos-{st.session_state.get(CREATED, 0)}"
    return st.file_uploader("Photos (the first is for practice)", accept_multiple_files=True, key=key)


def _create(model_key: str, images: Images, design: Design) -> tuple[Study, list[str]]:
    with st.spinner(f"Loading {plain(model_key)}…"):
        model = models.load(model_key)
        source, refused = (_sample(model_key, images, design), []) if isinstance(images, int) else _uploads(images)
    bar = st.progress(0.0)
    frozen, skipped = freeze(model, source, design, lambda share: bar.progress(share, "Freezing the images…"))
    study = studies.save(connect(), frozen)
    if isinstance(images, list):
        intake.release(images)
    st.session_state[CREATED] = st.session_state.get(CREATED, 0) + 1
    return study, refused + skipped


def _sample(model_key: str, count: int, design: Design) -> Source:
    dataset = models.dataset(models.load(model_key))
    if dataset is None:
        raise PartwiseError("This model's test split is not here. Start the dashboard with --data and its data set.")
    return sample_of(dataset, count, design.seed)


def _uploads(files: list[UploadedFile]) -> tuple[Source, list[str]]:
    """The photos that arrived, and a sentence on each that did not."""
    if len(files) > MAX_FILES:
        raise PartwiseError(f"That is {len(files)} photos, and one upload takes up to {MAX_FILES}.")
    photos, refused = [], []
    for file in files:
        try:
            photos.append((file.name, intake.contents(file)))
        except PhotoError as error:
            refused.append(f"{file.name}: {error}")
    if refused and len(photos) < 2:
        raise PartwiseError(f"Fewer than two photos arrived. {refused[0]}")
    return own_photos(photos), refused
