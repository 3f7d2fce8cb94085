"""What a page says when a model lacks photos or figures: a command that gives them, or a button that fetches CUB."""

import shlex

import streamlit as st

from partwise.checkpoint.folder import SHEET, picture_path
from partwise.disk.downloads import SIZE, TERMS, TITLE, BackgroundDownload, downloaded
from partwise.disk.folders import shipped_models
from partwise_dashboard.server import access, models
from partwise_dashboard.session import examples
from partwise_dashboard.session.state import View
from partwise_dashboard.widgets import blocks, plain

_download = BackgroundDownload()  # the server's one, which every tab follows


def have_data(view: View) -> bool:
    """If not, says how the owner can get some."""
    if examples.test_images(view.key):
        return True
    if not access.is_owner():
        blocks.note("This server has no test photos to show for this model.")
    elif not _offer_cub(view):
        st.caption("To see its training and test photos, start with `partwise dashboard --data DIR`.")
    if cause := models.why_no_data(view.model):
        blocks.note(f"The --data that was given does not fit this model. {cause}")
    return False


def show_sheet(view: View) -> None:
    if (sheet := picture_path(view.model.folder, SHEET)).is_file():
        st.image(sheet, "How this model cuts up test photos")


def _offer_cub(view: View) -> bool:
    """For a model of CUB that has none of its photos. Says whether anything was drawn."""
    if view.model.card.dataset != "cub" or downloaded():
        return False
    with st.container(border=True, width=640, key="download"):
        st.markdown(plain(f"This model learnt from {TITLE}, a public set of photos. Fetch it to see them."))
        blocks.note(f"{TERMS} Unpacking needs as much room again for a while.")
        if _download.is_running:
            _follow()
            return True
        if _download.error:
            st.error(plain(_download.error))
        start = access.owner_only(_download.start)
        st.button(f"Fetch CUB ({SIZE})", icon=":material/download:", on_click=start, type="primary")
    return True


@st.fragment(run_every=1)
def _follow() -> None:
    if not access.is_owner() or not _download.is_running:
        st.rerun()
    stage, done, total = _download.progress
    amount = f": {done / 1e6:,.0f} of {total / 1e6:,.0f} MB" if total else "…"
    st.progress(min(done / total, 1) if total else 0, f"{stage}{amount}")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Cancel", on_click=access.owner_only(_download.cancel))
        st.caption("You may leave this page. If you cancel, the next try goes on from here.", width="content")


def evaluate_command(view: View, *options: str, model_key: str | None = None) -> str:
    """On the view's data, for its model or another. Only the owner is told where the server keeps its files."""
    key = model_key or view.key
    model = key if key in shipped_models() else str(models.available()[key])
    data = str((access.is_owner() and models.data_path(view.model)) or "DIR")
    return shlex.join(["partwise", "evaluate", "--model", model, "--data", data, *options])
