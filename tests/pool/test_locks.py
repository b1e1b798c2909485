import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from dwp_git.git.locks import hold


def test_threads_that_meet_at_a_new_lock_can_each_take_it_twice(tmp_path, monkeypatch):
    path, met, makedirs = str(tmp_path / "lock"), Barrier(2), os.makedirs
    monkeypatch.setattr(os, "makedirs", lambda *to, **how: (met.wait(30), makedirs(*to, **how)))

    def take_twice(_):
        with hold(path, "it"), hold(path, "it", wait=False):
            return True

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(take_twice, range(2))) == [True, True]
