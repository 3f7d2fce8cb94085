"""The limits on uploads, and how a page takes a file that has passed them, or has not.

Streamlit holds every uploaded file in memory. `budget` keeps out what would pass the limits, and `sweeper` frees
what departed visitors left.
"""

from collections.abc import Callable, Iterable
from functools import partial

from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from partwise.images import PhotoError

MAX_UPLOAD_BYTES = 600_000_000  # what one visitor's files may hold at a time
MAX_TOTAL_BYTES = 650_000_000  # and all visitors' together
MAX_UPLOAD_FILES = 10_000
MAX_DECODER_BYTES = 600_000_000  # for the one large photo that is decoded at a time

REFUSED = "application/x-partwise-refused"  # the type of a stand-in, which holds the reason in place of the file


class UploadError(PhotoError):
    """The server did not take a file. The message names the cause; the caller adds which file."""


def contents(file: UploadedFile) -> bytes:
    if file.type == REFUSED:
        raise UploadError(file.getvalue()[:500].decode(errors="replace"))
    return file.getvalue()


def release(files: Iterable[UploadedFile]) -> None:
    """Give the files' bytes back to the budget, once nothing else holds them. Then swap their box for a new one."""
    done = releaser()
    for file in files:
        done(file.file_id)


def releaser() -> Callable[[str], None]:
    """`release` for one file's id, which another thread may call later."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        return partial(context.uploaded_file_mgr.remove_file, context.session_id)
    return lambda _: None
