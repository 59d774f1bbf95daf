"""One job at a time in a folder. A lock ends with its process, however that ends."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from ray_summ.errors import StorageError, UserError
from ray_summ.storage import Location

LOCK = "_lock"
BEAT_SECONDS = 2.0
MISSED_BEATS = 5


@contextmanager
def locked(folder: Location) -> Iterator[Callable[[], None]]:
    """Yields a check to call between pieces of work, which raises if the lock has been lost."""
    folder.make_folder()
    busy = UserError(f"Another job is using {folder}: wait for it, end it, or give --output another folder.")
    if not folder.is_local:
        with _leased(folder / LOCK, busy) as require_held:
            yield require_held
        return
    lock = FileLock((folder / LOCK).path)
    (folder / LOCK).attempt("write", _acquire, lock)
    if not lock.is_locked:
        raise busy
    try:
        yield lambda: None
    finally:
        lock.release()


def _acquire(lock: FileLock) -> None:
    with suppress(Timeout):
        lock.acquire(timeout=BEAT_SECONDS)  # a job that was just killed takes a moment to go


@contextmanager
def _leased(file: Location, busy: UserError) -> Iterator[Callable[[], None]]:
    """Object stores have no locks, so the holder keeps rewriting a file. Watching it change needs no common clock."""

    def content() -> bytes:
        return file.read_bytes() if file.exists() else b""

    def beat() -> None:
        while not stopping.wait(BEAT_SECONDS):
            with suppress(StorageError):
                if not content().startswith(own):  # after a long stall another job has taken over, so this one ends
                    lost.set()
                    return
                file.write_bytes(own + uuid.uuid4().hex.encode())

    def require_held() -> None:
        if lost.is_set():
            raise busy

    seen = content()
    for _ in range(MISSED_BEATS if seen else 0):
        time.sleep(BEAT_SECONDS)
        if content() not in (seen, b""):
            raise busy
    file.write_bytes(own := uuid.uuid4().hex.encode())
    time.sleep(BEAT_SECONDS / 2)  # of two jobs that start together, the later writer stays
    if content() != own:
        raise busy
    stopping, lost = threading.Event(), threading.Event()
    (beating := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield require_held
    finally:
        stopping.set()
        beating.join()
        require_held()
        file.remove()
