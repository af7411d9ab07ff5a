"""Our own processes: tuning one, and spreading tasks over several that end when we do."""

import ctypes
import functools
import multiprocessing
import os
import platform
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import connection, resource_tracker
from typing import Any, TypeVar

import cv2
from tqdm import tqdm

from vvad_ros.core.log import log_to_terminal
from vvad_ros.errors import VvadError

Task = TypeVar("Task")
Result = TypeVar("Result")

_PATIENCE = 5  # seconds for a job to clear up

_worker: Callable[[], Callable[[Any], Any]]


def tune_process() -> None:
    sys.unraisablehook = _interrupt_again
    cv2.setNumThreads(0)  # on pictures this small, its pool costs more than it saves
    if platform.libc_ver()[0] == "glibc":
        # By default it hands each image's memory back to the kernel, and faults it in again.
        m_trim_threshold, m_mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(m_mmap_threshold, 32 << 20)
        libc.mallopt(m_trim_threshold, 256 << 20)


def _interrupt_again(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a finaliser, so it is sent again a moment later."""
    if unraisable.exc_type is KeyboardInterrupt:
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.01)
    else:
        sys.__unraisablehook__(unraisable)


def map_in_processes(
    make_worker: Callable[[], Callable[[Task], Result]], tasks: Sequence[Task], jobs: int
) -> Generator[Result, None, None]:
    """Each process makes one worker. Results come in the order of `tasks`."""
    others = set(multiprocessing.active_children())
    # Neither CUDA nor a library's threads survive a fork.
    context = multiprocessing.get_context("spawn")
    if os.name == "posix":
        _start_resource_tracker()
    with ProcessPoolExecutor(jobs, context, _start, (make_worker,)) as pool:
        try:
            futures = deque(pool.submit(_do, task) for task in tasks)
            while futures:
                yield futures.popleft().result()
        except BrokenExecutor as error:
            message = "a job's process was killed, perhaps for lack of memory: lower --jobs"
            raise VvadError(message) from error
        finally:
            ours = set(multiprocessing.active_children()) - others
            for process in ours:
                process.terminate()
            for process in ours:
                if not connection.wait([process.sentinel], _PATIENCE):
                    process.kill()


def _start_resource_tracker() -> None:
    """Python's helper process must outlive a closed terminal, so it inherits SIGHUP blocked."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    resource_tracker.ensure_running()
    signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start(make_worker: Callable[[], Callable[[Any], Any]]) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's to handle,
    if os.name == "posix":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # and so is a closed terminal
    threading.Thread(target=_follow_parent, daemon=True).start()
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which an ended job would leak
    tune_process()
    log_to_terminal()
    # It is made at the first task, since the pool would swallow the cause of an error here.
    _worker = functools.cache(make_worker)


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _do(task: Any) -> Any:
    signal.signal(signal.SIGTERM, _unwind)
    try:
        return _worker()(task)
    except KeyboardInterrupt:
        os._exit(130)  # the pool would hand it the next task
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _unwind(*_: object) -> None:
    """Once: the pool sends the signal again when it sees another process end."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt
