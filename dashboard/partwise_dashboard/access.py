"""Who may see what. Only a password opens a locked page: an address never does.

The database's modules are imported on first need, so a dashboard without studies never loads them.
"""

from urllib.parse import urlsplit

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage.location import may_hold_studies
from partwise_dashboard.visitor import LINK_PARAMETER, explain_failure, may_be_remote


def admit() -> bool:
    """Whether this visitor may see the dashboard's pages. If not, what they may see has been drawn."""
    try:
        if LINK_PARAMETER in st.query_params:
            from partwise_dashboard.study import participant

            participant.render(st.query_params[LINK_PARAMETER])
            return False
        return not may_hold_studies() or _admit_beside_studies()
    except PartwiseError as error:  # without the database nobody can be told apart, so nobody gets in
        st.error(explain_failure(error))
        st.button("Try again")
        return False


def require_researcher(reason: str) -> bool:
    """For a page that can change the server's files: asks for the password if others can reach this server.

    Returns whether to go on. If not, the way in has been drawn, with `reason`.
    """
    if not may_be_remote():
        return True
    from partwise_dashboard.study.sign_in import require_sign_in

    return require_sign_in(reason)


def _admit_beside_studies() -> bool:
    from partwise.study.storage.database import connect
    from partwise.study.storage.studies import any_open
    from partwise_dashboard.study.sign_in import may_manage, remember, require_sign_in

    remember()
    if not any_open(connect()) or may_manage():
        return True
    _keep_address()
    return require_sign_in("A study is running here. To take part, use the link that you were sent.")


def _keep_address() -> None:
    """Streamlit drops a path that no page claims. An empty page holds it until the visitor has signed in."""
    path = urlsplit(st.context.url or "").path.rpartition("/")[2]
    if path.isidentifier():
        home = st.Page(lambda: None, title="Partwise", url_path=f"not-{path}", default=True)
        st.navigation([home, st.Page(lambda: None, title="Partwise", url_path=path)], position="hidden")
