"""The form for a new study."""

from functools import partial

import streamlit as st
from PIL.Image import Image
from streamlit.runtime.uploaded_file_manager import UploadedFile

from partwise.disk.downloads import downloaded
from partwise.errors import PartwiseError
from partwise.images import load_photo
from partwise.study.design import MAX_IMAGES, PAPER_IMAGES, Design, Kind
from partwise.study.stimuli import Candidate, freeze, own_photos, sample_of
from partwise.study.storage import studies
from partwise.study.storage.database import connect
from partwise.study.storage.studies import Study
from partwise_dashboard import intake
from partwise_dashboard.server import models
from partwise_dashboard.server.settings import settings
from partwise_dashboard.views.studies import design_form, study_picker
from partwise_dashboard.widgets import plain

SAMPLE, UPLOAD = "A sample of the model's test photos", "My own photos"
KINDS = {
    Kind.AGREEMENT: "Do people weigh the parts as the model does?",
    Kind.USEFULNESS: "Which explanation helps people spot the model's mistakes among test photos?",
}
CREATED = "studies-created"

Images = int | list[UploadedFile]
"""How many to sample, or the files."""


def render() -> None:
    st.subheader("New study", anchor=False)
    left, right = st.columns(2, gap="large")
    choice = design_form.DesignForm("new", Design()).field("kind")
    kind = left.radio("Kind", list(KINDS), format_func=str.capitalize, captions=list(KINDS.values()), **choice)
    with right:
        images = _choose_images(kind)
    form = design_form.DesignForm("new", Design.of(kind=kind))
    left, right = st.columns(2, gap="large")
    with left:
        model_key = st.selectbox("Model", models.available())
        form.show_procedure()
        st.number_input("Seed", 0, help="Fixes the sample and every order.", **form.field("seed"))
        st.checkbox(design_form.SHARED_COMPUTER, help=design_form.SHARED_COMPUTER_HELP, **form.field("shared_computer"))
    with right:
        form.show_wording()
    if st.button("Create the study", type="primary", disabled=model_key is None):
        study, notes = _create(model_key, images, Design.of(kind=kind, **form.changes))
        form.forget()
        study_picker.open_study(study, f"Study {study.id} is created.", notes)


def _choose_images(kind: Kind) -> Images:
    has_data, judged = settings().data or downloaded(), kind == Kind.USEFULNESS
    if judged or st.radio("Photos", [SAMPLE, UPLOAD], int(not has_data)) == SAMPLE:
        return st.number_input("Photos in the study", 1, MAX_IMAGES, PAPER_IMAGES, 1 + judged, key="study-size")
    key = f"study-photos-{st.session_state.get(CREATED, 0)}"
    return st.file_uploader("Photos (the first is for practice)", accept_multiple_files=True, key=key)


def _create(model_key: str, images: Images, design: Design) -> tuple[Study, list[str]]:
    with st.spinner(f"Loading {plain(model_key)}…"):
        model = models.load(model_key)
        if isinstance(images, list):
            source = own_photos([Candidate(file.name, partial(_load, file)) for file in images])
        elif dataset := models.dataset(model):
            source = sample_of(dataset, images, design.seed)
        else:
            raise PartwiseError(
                "This model's test photos are not here. Give its data set to the dashboard with --data."
            )
    bar = st.progress(0.0)
    frozen, notes = freeze(model, source, design, lambda share: bar.progress(share, "Freezing the photos…"))
    study = studies.save(connect(), frozen)
    if isinstance(images, list):
        intake.release(images)
    st.session_state[CREATED] = st.session_state.get(CREATED, 0) + 1
    return study, notes


def _load(file: UploadedFile) -> Image:
    return load_photo(intake.contents(file))
