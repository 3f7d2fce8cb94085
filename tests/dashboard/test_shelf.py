import threading
from functools import partial

from partwise.images import PhotoError
from partwise_dashboard.server import turns
from partwise_dashboard.session import shelf
from partwise_dashboard.session.photos import Photo
from partwise_dashboard.session.shelf import Shelf, Upload

PATIENCE = 30


def photo(size=1):
    return Photo("key", "name", bytes(size), ())


def put(where, work):
    where.add(upload := Upload("name"), work)
    return upload


def test_another_visitor_waits_for_one_image_of_a_batch(monkeypatch):
    order, started, queued = [], threading.Event(), threading.Event()

    def read(name):
        started.set()
        assert queued.wait(PATIENCE)
        order.append(name)
        return photo()

    first, second = Shelf(), Shelf()
    batch = [put(first, partial(turns.in_turn, partial(read, number))) for number in range(5)]
    assert started.wait(PATIENCE)
    submit = turns._worker.submit
    monkeypatch.setattr(turns._worker, "submit", lambda work: (submit(work), queued.set())[0])
    other = put(second, partial(turns.in_turn, partial(read, "other")))
    assert batch[-1].done.wait(PATIENCE) and other.done.wait(PATIENCE)
    assert order == [0, "other", 1, 2, 3, 4]


def test_a_batch_gives_way_to_a_page_unless_that_page_waits_for_it(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_PAUSE", 10 * PATIENCE)
    batch, awaited = Shelf(), Shelf()
    awaited.unopened = True
    with turns.drawing_a_page():
        later = put(batch, photo)
        assert put(awaited, photo).done.wait(PATIENCE) and not later.done.wait(0.1)
    assert later.done.wait(PATIENCE)


def test_a_page_that_is_never_finished_does_not_stop_a_batch(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_PAUSE", 0.01)
    with turns.drawing_a_page():
        assert put(Shelf(), photo).done.wait(PATIENCE)


def test_a_failure_or_a_full_shelf_is_recorded_and_nothing_earlier_is_lost(monkeypatch):
    def refuse():
        raise PhotoError("The file is empty.")

    monkeypatch.setattr(shelf, "MAX_BYTES", 100)
    mine = Shelf()
    uploads = [put(mine, work) for work in (refuse, lambda: 1 / 0, partial(photo, 101), photo)]
    assert uploads[-1].done.wait(PATIENCE)
    assert [upload.problem[:17] for upload in uploads] == [
        "The file is empty",
        "The server failed",
        "",
        "Your uploads fill",
    ]
    assert list(mine.photos) == [uploads[2].key] and len(mine.uploads) == 4


def test_the_rest_of_a_batch_is_dropped_with_its_session():
    started, gone, workers = threading.Event(), threading.Event(), []

    def read():
        workers.append(threading.current_thread())
        started.set()
        assert gone.wait(PATIENCE)
        return photo()

    mine = Shelf()
    put(mine, read), put(mine, read)
    assert started.wait(PATIENCE)
    del mine
    gone.set()
    workers[0].join(PATIENCE)
    assert len(workers) == 1
