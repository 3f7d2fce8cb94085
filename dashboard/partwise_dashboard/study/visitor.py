"""Where a visitor may be, and so how much of a failure they are told."""

import logging

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage.location import StorageError
from partwise_dashboard.settings import settings
from partwise_dashboard.text import plain

LINK_PARAMETER = "study"
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip")

log = logging.getLogger(__name__)


def may_be_remote() -> bool:
    """A no proves nothing, since a proxy need not announce itself. So this only ever adds restrictions."""
    return settings().public or any(header in st.context.headers for header in PROXY_HEADERS)


def explain_failure(error: PartwiseError) -> str:
    """As Markdown. What is wrong with the database goes to the server's log, and to no stranger."""
    if isinstance(error, StorageError):
        log.error("%s", error)
        if may_be_remote() or LINK_PARAMETER in st.query_params:
            return "The server cannot save or load just now. Earlier answers are safe. Please try again."
    return plain(str(error))
