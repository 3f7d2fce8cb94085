"""The Export tab, and the backup. Each file is built at the click, for someone who is still signed in."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.export import FILES, PROLIFIC_FILE, STILL_PAID, file_names
from partwise.study.storage import backup, records, studies
from partwise.study.storage.database import connect
from partwise.study.storage.studies import Study
from partwise_dashboard.server import access
from partwise_dashboard.views.studies.auto_refresh import follow

CONTENTS = {
    "answers.csv": "Every answer, under pseudonyms. `partwise study report` reads it.",
    "answers.json": "The same rows.",
    "protocol.json": "Wording, consent, seed, the checkpoint's hash, images, counts and exclusions.",
    "report.html": "The method, the figures and the exclusions on one page, which needs no network.",
    PROLIFIC_FILE: f"Prolific IDs and failed checks, for paying people. **Do not publish it.** {STILL_PAID}",
}
BACKUP = "Every study, with links and Prolific IDs, for `partwise study restore`. **Keep it private.**"


def render(study: Study) -> None:
    names = file_names(records.people(connect(), study))
    for name in names:
        _offer(name, name, partial(_build, study.token, name), CONTENTS[name])
    st.divider()
    _offer("Back up all studies", backup.default_name(), lambda: backup.back_up(connect()), BACKUP)
    follow(study, lambda people: file_names(people) == names or st.rerun())


def _offer(label: str, name: str, build: Callable[[], bytes], contents: str) -> None:
    button, text = st.columns([1, 4], vertical_alignment="center")
    button.download_button(
        label,
        access.owner_only(build),
        name,
        icon=":material/download:",
        on_click="ignore",
        width="stretch",
        key=f"download-{label}",
    )
    text.markdown(contents)


def _build(token: str, name: str) -> bytes:
    if (study := studies.by_token(connect(), token)) is None:
        raise PartwiseError("A download was refused, because its study has been deleted.")
    return FILES[name](study, records.records(connect(), study))
