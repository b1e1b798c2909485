import os
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Barrier

from dwp_git.git import locks
from dwp_git.git.locks import hold


def test_threads_that_meet_at_a_new_lock_can_each_take_it_twice(tmp_path, monkeypatch):
    path, met, makedirs = str(tmp_path / "lock"), Barrier(2), os.makedirs
    monkeypatch.setattr(os, "makedirs", lambda *to, **how: (met.wait(30), makedirs(*to, **how)))

    def take_twice(_):
        with hold(path, "it"), hold(path, "it", wait=False):
            return True

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(take_twice, range(2))) == [True, True]


def test_a_wait_for_our_own_thread_is_not_blamed_on_another_command(tmp_path, monkeypatch):
    path, told = str(tmp_path / "lock"), []
    monkeypatch.setattr(locks, "_QUIET_SECONDS", 0.001)
    monkeypatch.setattr(locks.notices, "inform", told.append)

    def take():
        with hold(path, "it"):
            return told

    with ThreadPoolExecutor(1) as threads:
        with hold(path, "it"):
            waiter = threads.submit(take)
            assert wait([waiter], timeout=0.1).not_done
        assert waiter.result() == []
