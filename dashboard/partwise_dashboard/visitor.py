"""Where a visitor may be, and what follows from that: their links, and how much of a failure they are told."""

import ipaddress
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage.location import StorageError
from partwise_dashboard import navigation
from partwise_dashboard.server import access
from partwise_dashboard.widgets import plain

LINK_PARAMETER = "study"

log = logging.getLogger(__name__)


def link_to(study_token: str) -> str:
    """At the address by which this visitor reached the server, with its base path."""
    url = (st.context.url or "").rstrip("/")
    parent, _, last = url.rpartition("/")
    is_base = urlsplit(url).path.strip("/") in ("", st.get_option("server.baseUrlPath").strip("/"))
    is_page = not is_base and last in map(str.lower, navigation.MODULES)
    return f"{parent if is_page else url}/?{LINK_PARAMETER}={study_token}"


def link_problem(link: str) -> str | None:
    """Why the link should not be sent to people on the internet, if there is a reason."""
    parts = urlsplit(link)
    host = parts.hostname or "localhost"
    try:
        address = ipaddress.ip_address(host)
        own, private = address.is_loopback or address.is_unspecified, not address.is_global
    except ValueError:
        ending = host.rpartition(".")[2]
        own, private = ending == "localhost", ending in (host, "local", "lan", "internal")
    remedy = "For Prolific, put an HTTPS proxy in front of the server, and open this page at its public address."
    if own or private:
        return f"This link works only {'on this computer' if own else 'inside your own network'}. {remedy}"
    if parts.scheme != "https":
        return f"This link is not encrypted, so others could read the answers and your password. {remedy}"
    return None


def explain_failure(error: PartwiseError) -> str:
    """As Markdown. What is wrong with the database goes to the server's log, and to no stranger."""
    if isinstance(error, StorageError):
        log.error("%s", error)
        if not access.is_local() or LINK_PARAMETER in st.query_params:
            return "The server cannot save or load just now. Earlier answers are safe. Please try again."
    return plain(str(error))


@contextmanager
def showing_failure() -> Iterator[None]:
    """A failure ends this block, and the rest of the page is still drawn."""
    try:
        yield
    except PartwiseError as error:
        st.error(explain_failure(error))
