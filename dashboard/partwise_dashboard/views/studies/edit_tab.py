"""The Edit tab: change a draft, and copy or delete any study."""

import io
import zipfile
from functools import partial

import streamlit as st

from partwise.study import own_pictures
from partwise.study.arms import OwnPictures
from partwise.study.design import DEFAULT_ARMS, PRACTICE, Kind
from partwise.study.storage import records, studies
from partwise.study.storage.database import connect
from partwise.study.storage.studies import Status, Study
from partwise_dashboard import intake
from partwise_dashboard.server import access
from partwise_dashboard.views.studies import study_picker
from partwise_dashboard.views.studies.design_form import DesignForm
from partwise_dashboard.visitor import showing_failure


def form_of(study: Study) -> DesignForm:
    return DesignForm(f"{study.status}-{study.token}", study.protocol.design)


def render(study: Study) -> None:
    form = form_of(study)
    if study.status == Status.DRAFT:
        item, pictures = studies.stimulus(connect(), study, PRACTICE)
        left, right = st.columns(2, gap="large")
        with left:
            form.show_procedure(item.bars, list(dict.fromkeys([*DEFAULT_ARMS, *pictures.panels])))
        with right:
            form.show_wording()
        _offer_saving(study, form, "draft")
        if study.protocol.design.kind == Kind.USEFULNESS:
            _offer_own_arm(study, form)
    else:
        st.write("This study has been opened, so only its completion code can change. For all else, edit a copy.")
        with st.container(width=440):
            form.show_completion()
        _offer_saving(study, form, "code")
    st.divider()
    with st.container(horizontal=True):
        if st.button("Copy as a new draft", key=f"copy-{study.token}"):
            draft = studies.copy(connect(), study)
            study_picker.open_study(
                draft, f"This is a copy of study {study.id}, with a link of its own and no answers."
            )
        _offer_deletion(study)


def _offer_saving(study: Study, form: DesignForm, noun: str) -> None:
    with st.container(horizontal=True):
        saving = st.button(f"Save the {noun}", type="primary", key=f"save-{study.token}")
        st.button("Discard changes", type="tertiary", on_click=form.forget, disabled=not form.changes)
    if not saving:
        return
    with showing_failure():
        saved = studies.edit(connect(), study, **form.changes)
        form.forget()
        study_picker.open_study(saved, f"The {noun} is saved.")


def _offer_own_arm(study: Study, form: DesignForm) -> None:
    with st.expander("Add an arm of your own pictures"):
        st.write("Explain each verdict with your method. Name each picture after its photo, as in `photo-007.png`.")
        photos = access.owner_only(partial(_zipped_photos, study))
        st.download_button("Download the photos and verdicts", photos, f"photos-{study.id}.zip", on_click="ignore")
        with st.form(f"own-arm-{study.token}-{len(study.protocol.design.legends)}", border=False):
            name = st.text_input("The arm's name", placeholder="Participants never see it")
            legend = st.text_input("How to read the pictures", placeholder=OwnPictures.legend)
            files = st.file_uploader("One picture for each photo", accept_multiple_files=True)
            if not st.form_submit_button("Add the arm"):
                return
        with showing_failure():
            own_pictures.add_arm(connect(), study, name, legend, [(file.name, intake.contents(file)) for file in files])
            form.forget("arms")
            study_picker.open_study(study, "The arm is added. See it on the Preview tab.")


def _zipped_photos(study: Study) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, contents in own_pictures.photo_files(connect(), study).items():
            archive.writestr(name, contents)
    return buffer.getvalue()


def _offer_deletion(study: Study) -> None:
    """The popover is this study's own. Left open for the next study, it would take the second of two clicks."""
    with st.popover("Delete", key=f"deleting-{study.token}", on_change="rerun"):
        if study.status == Status.OPEN:
            st.write("Close the study first.")
            return
        people = sum(not person.withdrawn for person in records.people(connect(), study))
        st.write(f"Deleting cannot be undone. People whose answers would go with it: {people}.")
        sure = not people or st.checkbox("I have exported what I need", key=f"sure-{study.token}")
        if st.button(f"Delete study {study.id}", disabled=not sure, key=f"delete-{study.token}"):
            studies.delete(connect(), study)
            study_picker.open_study(None, f"Study {study.id} is deleted.")
