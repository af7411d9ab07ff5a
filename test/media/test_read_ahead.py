import itertools
import threading

import pytest

from vvad_ros.media.source import read_ahead


def test_items_and_then_the_fault_come_in_order():
    def items():
        yield from range(10)
        raise ValueError("the eleventh")

    ahead = read_ahead(items())
    assert list(itertools.islice(ahead, 10)) == list(range(10))
    with pytest.raises(ValueError, match="eleventh"):
        next(ahead)


def test_it_reads_a_few_ahead_in_one_thread_which_also_closes_the_source():
    threads, closed = [], threading.Event()

    def endless():
        try:
            while True:
                threads.append(threading.current_thread())
                yield True
        finally:
            threads.append(threading.current_thread())
            closed.set()

    ahead = read_ahead(endless())
    next(ahead)
    ahead.close()
    assert closed.wait(10)
    assert 3 <= len(threads) <= 8
    assert set(threads) == {threads[0]} != {threading.current_thread()}
