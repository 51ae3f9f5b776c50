import multiprocessing
import threading

import pytest

from mvpipe.stats import passes
from mvpipe.stats.passes import each, summarise


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr(passes, "cores", lambda: 2)


def total(count):
    return summarise(int, range(count))


def test_many_passes_share_their_threads():
    threads = {t for _ in range(20) for t in each(lambda _: threading.current_thread(), range(9))}
    assert len(threads) <= 2


def test_a_pass_may_hold_another():
    assert list(each(total, range(2, 8))) == [1, 3, 6, 10, 15, 21]


def test_a_failure_is_raised_and_the_next_pass_works():
    with pytest.raises(ZeroDivisionError):
        summarise(lambda n: 1 / n, range(9))
    assert total(9) == 36


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_gets_threads_of_its_own():
    assert total(9) == 36
    child = multiprocessing.get_context("fork").Process(target=total, args=[9], daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
