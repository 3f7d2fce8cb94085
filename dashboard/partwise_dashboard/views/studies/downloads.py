"""The Export tab, and the private files. Each file is built at the click, for someone who is still signed in."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.export import FILES, PROLIFIC_FILE, STILL_PAID, prolific_file
from partwise.study.storage import backup, records, studies
from partwise.study.storage.database import connect
from partwise.study.storage.studies import Study
from partwise_dashboard.server import access

ICON = ":material/download:"
CONTENTS = {
    "answers.csv": "Every answer, under pseudonyms. `partwise study report` reads it.",
    "answers.json": "The same rows.",
    "protocol.json": "Wording, consent, seed, the checkpoint's hash, photos, counts and exclusions.",
    "report.html": "The method, the figures and the exclusions on one page, which needs no network.",
}


def render(study: Study) -> None:
    st.caption("These files identify nobody, and can be published. Prolific IDs and backups are on the Run tab.")
    for name, build in FILES.items():
        _offer(name, name, partial(_build, study.token, build), CONTENTS[name])


def offer_private(study: Study) -> None:
    ids = partial(_build, study.token, lambda _, gathered: prolific_file(gathered.participants))
    with st.expander("Private files: Prolific IDs and backups"):
        _offer(PROLIFIC_FILE, PROLIFIC_FILE, ids, f"Prolific IDs and failed checks, for paying people. {STILL_PAID}")
        contents = "Every study, with its links and Prolific IDs, for `partwise study restore`."
        _offer("Back up all studies", backup.default_name(), lambda: backup.back_up(connect()), contents)


def _offer(label: str, name: str, build: Callable[[], bytes], contents: str) -> None:
    button, text = st.columns([1, 4], vertical_alignment="center")
    button.download_button(label, access.owner_only(build), name, icon=ICON, on_click="ignore", width="stretch")
    text.markdown(contents)


def _build(token: str, build: Callable[[Study, records.Records], bytes]) -> bytes:
    if (study := studies.by_token(connect(), token)) is None:
        raise PartwiseError("A download was refused, because its study has been deleted.")
    return build(study, records.records(connect(), study))
