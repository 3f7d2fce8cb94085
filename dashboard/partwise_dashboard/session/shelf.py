"""One visitor's uploads for one model. They stay in that visitor's session, in memory.

A thread of the shelf's own reads them, so a batch goes on while its visitor is on another page. It asks for one
image's turn at a time, so other visitors wait for one image of a batch, never for the batch.
"""

import logging
import secrets
import threading
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from partwise.errors import PartwiseError
from partwise_dashboard.server.turns import give_way
from partwise_dashboard.session.address import Correction, Subject

if TYPE_CHECKING:
    from partwise_dashboard.session.photos import Photo

Work = Callable[[], "Photo"]

PREFIX = "upload-"
NOT_READ = "Not read yet."
FULL_BYTES = 60_000_000  # of one shelf's full-size copies; past that, a closer look uses the small copy
MAX_BYTES = 200_000_000  # of all its copies
MAX_TOTAL_BYTES = 500_000_000  # and of all visitors'

log = logging.getLogger(__name__)
_shelves: "weakref.WeakSet[Shelf]" = weakref.WeakSet()
_registering = threading.Lock()


@dataclass
class Upload:
    name: str
    key: str = field(default_factory=lambda: PREFIX + secrets.token_hex(8))
    photo: "Photo | None" = None
    problem: str = ""
    done: threading.Event = field(default_factory=threading.Event)

    @property
    def failure(self) -> str:
        """For an upload with nothing to explain: why."""
        return "No face was found." if self.photo else self.problem or NOT_READ


class Shelf:
    def __init__(self) -> None:
        self.uploads: dict[str, Upload] = {}
        self.corrections: dict[Subject, Correction] = {}  # of uploads and of samples
        self.latest: list[Upload] = []  # the last batch, whose problems are shown
        self.unopened = False  # whether its first photo has yet to be shown
        self._jobs: deque[tuple[Upload, Work, Callable[[], None]]] = deque()  # the first is being worked on
        self._lock = threading.Lock()
        with _registering:
            _shelves.add(self)

    @property
    def waiting(self) -> int:
        return len(self._jobs)

    @property
    def photos(self) -> dict[str, "Photo"]:
        return {key: upload.photo for key, upload in list(self.uploads.items()) if upload.photo}

    @property
    def size_in_bytes(self) -> int:
        return sum(photo.size_in_bytes for photo in self.photos.values())

    def add(self, upload: Upload, work: Work, finish: Callable[[], None] = lambda: None) -> None:
        with self._lock:
            self.uploads[upload.key] = upload
            self._jobs.append((upload, work, finish))
            if len(self._jobs) == 1:
                threading.Thread(target=_work_through, args=[weakref.ref(self)], daemon=True).start()

    def framed_faces(self, photo: str) -> list[Subject]:
        """Those of a photo that were framed by hand, the earliest first."""
        return sorted(each for each, correction in self.corrections.items() if each.photo == photo and correction.box)

    def clear(self) -> None:
        self.uploads, self.corrections, self.latest = {}, {}, []

    def _step(self) -> bool:
        """Does one job, and says whether there are more."""
        upload, work, finish = self._jobs[0]
        try:
            if upload.key in self.uploads:
                if not self.unopened:
                    give_way()
                self._check_room()
                upload.photo = work()
                self._drop_full_copies()
        except PartwiseError as error:
            upload.problem = str(error)
        except Exception:  # the rest of the batch must go on
            log.exception("A photo could not be read.")
            upload.problem = "The server failed to read this photo."
        finish()
        with self._lock:
            self._jobs.popleft()
            upload.done.set()
            return bool(self._jobs)

    def _drop_full_copies(self) -> None:
        """Group photos, whose faces are still to be read, keep theirs longest; then the start of the latest batch."""
        uploads = [*self.latest, *reversed(list(self.uploads.values()))]
        photos = dict.fromkeys(upload.photo for upload in uploads if upload.photo)
        room = FULL_BYTES
        for photo in sorted(photos, key=lambda photo: len(photo.readings) >= len(photo.subjects)):
            if (room := room - len(photo.full)) < 0:
                photo.full = b""

    def _check_room(self) -> None:
        if self.size_in_bytes > MAX_BYTES:
            raise PartwiseError("Your uploads fill their room. Download their CSV, clear them, and upload this again.")
        with _registering:
            everyone = list(_shelves)
        if sum(shelf.size_in_bytes for shelf in everyone) > MAX_TOTAL_BYTES:
            raise PartwiseError("The server has no room for more photos just now. Try again in a few minutes.")


def _work_through(reference: "weakref.ref[Shelf]") -> None:
    """Ends with the jobs, or with the session that holds the shelf."""
    while (shelf := reference()) is not None and shelf._step():
        del shelf
