import os

from dwp_git.forked import Forked


def where_and_what(value):
    return os.getpid(), type(value).__name__


def test_the_child_answers_call_after_call():
    forked = Forked(where_and_what, warm_up=list)
    assert [forked([]), forked("x")] == [(forked.pid, "list"), (forked.pid, "str")]
    forked.end()


def test_without_the_child_the_answer_comes_from_here():
    forked = Forked(where_and_what, warm_up=lambda: os._exit(1))
    assert [forked([]), forked("x")] == [(os.getpid(), "list"), (os.getpid(), "str")]
    forked.end()


def test_what_cannot_be_sent_is_answered_here():
    deep = []
    for _ in range(5000):
        deep = [deep]
    forked = Forked(where_and_what, warm_up=list)
    assert forked(deep) == (os.getpid(), "list")
    assert forked(1) == (forked.pid, "int")
    forked.end()
