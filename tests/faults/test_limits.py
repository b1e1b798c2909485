"""The stated limits, met through the commands. Whatever is past one changes nothing."""

import json
import os
import tracemalloc

import pytest

from dwp_git.cli.output import output
from dwp_git.errors import DwpError
from dwp_git.git.objects import diffs
from dwp_git.git.process import Git
from dwp_git.model.canonical import canonical
from dwp_git.record.store import batch
from support.crash_jobs import LAUNCH, NOTE, WRITE
from support.in_process import here  # noqa: F401
from support.plan_files import HEAD, task
from support.project import PLAN, Project
from support.records import contents, note, opened

DEEP = "[" * 100_000
# As 5 GB would, this passes the cap and the 100 MB that are kept. It is only quicker.
FLOOD = (
    "yes 'a line of output, and then another one just like it' | head -c 600000000; echo the end"
)
# glibc reserves 64 MB of addresses for each thread that overlaps another, which is no memory.
CAPPED = ("sh", "-c", 'ulimit -v 350000 2>/dev/null; MALLOC_ARENA_MAX=1 exec git dwp "$@"', "sh")


def refused(project, *command, expect):
    before = contents(project.store, project.folder)
    said = project.dwp(*command, expect=expect).stderr
    assert contents(project.store, project.folder) == before
    assert "hint: " in said and len(said) < 2000
    return said


def test_a_plan_has_at_most_2000_tasks(planned):
    tasks = [task(f"t{number}") for number in range(2001)]
    file = planned.write("../big.toml", HEAD + "".join(tasks))
    assert "2,000" in refused(planned, "create", file, expect=1)
    planned.create(HEAD.replace("csv", "big") + "".join(tasks[:-1]))
    assert len(planned.json("status", "--plan", "002")["tasks"]) == 2000


def test_a_plan_file_has_at_most_16_mb(planned):
    file = planned.write("../big.toml", PLAN + "#" * (16 << 20))
    assert "16 MB" in refused(planned, "create", file, expect=1)


def test_a_prompt_has_at_most_1_mb(planned):
    assert "limit" in refused(
        planned, *LAUNCH[:5], "--prompt", "x " * (1 << 19), *LAUNCH[5:], WRITE, expect=1
    )
    planned.delegate("writer", "wc -c > src/writer.txt", "--prompt", "x " * 500_000)
    [prompt] = planned.store.glob("analysis_results/*/*/prompt.md")
    assert str(prompt.stat().st_size) in planned.dwp("delegate", "diff", "-t", "writer").stdout


def test_an_event_has_at_most_1_mb(planned):
    fields = json.dumps({"statement": "x " * (1 << 19)})
    assert "limit" in refused(planned, *NOTE[:-1], fields, expect=2)


def test_a_full_journal_takes_no_more(planned):
    plan = opened(planned)
    plan.state.count = batch.MOST_EVENTS - 1
    note(plan, "the last")
    with pytest.raises(DwpError, match="1,000,000 events"):
        note(plan, "one more")
    assert planned.statements() == ["the last"]


def test_a_journal_of_too_many_lines_is_refused_before_any_is_checked(planned, tmp_path):
    (planned.folder / "journal.ndjson").write_bytes(b"{}\n" * 1_000_001)
    other = Project.with_first_commit(tmp_path / "other")
    assert "1,000,000" in other.dwp("adopt", planned.folder, expect=6).stderr


@pytest.mark.parametrize(("place", "code"), [("folder", 6), ("store", 0)])
def test_a_journal_grown_to_3_gb_is_never_read_into_memory(planned, place, code):
    os.truncate(getattr(planned, place) / "journal.ndjson", 3 << 30)
    planned.run(*CAPPED, "status")
    planned.run(*CAPPED, "verify", expect=code)


def test_repair_holds_no_damaged_file_in_memory(planned):
    planned.delegate("writer", WRITE)
    for folder in (planned.store, planned.folder):
        [prompt] = folder.glob("analysis_results/*/*/prompt.md")
        os.truncate(prompt if folder == planned.folder else folder / "journal.ndjson", 200 << 20)
    (planned.store / "format").write_text("?")
    planned.run(*CAPPED, "repair")
    planned.dwp("verify")


def test_a_file_too_large_for_memory_lands_and_is_known_after_a_rebase(planned):
    agent = "mkdir docs; echo done >docs/export.txt; truncate -s 130M docs/big"
    planned.run(*CAPPED, "run", "-t", "docs", "--", "sh", "-c", agent)
    planned.git("commit", "--amend", "--message", "Reworded, and without its trailers")
    said = planned.run(*CAPPED, "why", "HEAD", "--format", "json").stdout
    assert json.loads(said)["stories"][0]["relation"] == "rewritten"


@pytest.mark.parametrize("command", [("diff",), ("delegate", "diff", "-t", "docs")], ids=" ".join)
def test_a_patch_is_not_held_in_memory(here, command, monkeypatch):  # noqa: F811
    here.create(PLAN)
    write = "mkdir docs; echo done > docs/export.txt; yes | tr -d '\\n' | head -c 7000000 >docs/big"
    here.delegate("docs", write)
    here.dwp("delegate", "integrate", "-t", "docs")
    assert "y" * 7_000_000 in here.json(*command)["diff"]  # This also loads the modules.
    peaks = []

    def count(*arguments):
        peaks.append((sum(map(len, arguments[-1])), tracemalloc.get_traced_memory()[1]))

    monkeypatch.setattr(output, "verbatim", count)
    monkeypatch.setattr(output, "json_with_text", count)
    tracemalloc.start()
    try:
        here.dwp(*command)
        here.dwp(*command, "--format", "json")
    finally:
        tracemalloc.stop()
    assert [peak < 3_000_000 < size for size, peak in peaks] == [True, True]


def test_a_diff_for_reading_names_what_does_not_fit_and_shows_the_rest(repo, monkeypatch):
    monkeypatch.setattr(diffs, "_MOST_BYTES", 1000)
    for name, size in ("a", 600), ("b", 600), ("c", 2000), ("d", 10):
        repo.write(name, name * size)
    repo.commit()
    sections = diffs.readable_diff(Git(str(repo.root)), "HEAD^", "HEAD").split(b"diff --git a/")
    left_out = {section[:1]: b"too large to show" in section for section in sections[1:]}
    assert left_out == {b"a": False, b"b": True, b"c": True, b"d": False}


def test_deeply_nested_json_is_refused_wherever_it_is_given(planned):
    closed = canonical({"statement": "x"}).decode()[:-1] + ',"note":' + "[" * 900 + "]" * 900 + "}"
    for text in (DEEP, closed):
        refused(planned, *NOTE[:-1], text, expect=2)
        refused(planned, "delegate", "launch", "-t", "writer", "--caps", text, expect=2)
        refused(planned, "create", planned.write("../deep.json", text), expect=1)
    refused(planned, "create", planned.write("../deep.toml", "name = " + DEEP), expect=1)
    planned.write(".dwp/config.json", DEEP)
    assert "config.json" in planned.dwp("abilities").stderr


def test_a_checks_log_is_not_held_in_memory(here):  # noqa: F811
    here.create(PLAN.replace("grep -q done src/writer.txt", "yes | head -c 20000000; echo end"))
    here.dwp("start", "-t", "writer")
    tracemalloc.start()
    try:
        here.dwp("gate", "-t", "writer")
        assert tracemalloc.get_traced_memory()[1] < 12_000_000
    finally:
        tracemalloc.stop()
    here.dwp("verify")
    assert [log.stat().st_size for log in here.store.glob("gates/*/*")] == [20_000_004]


def test_floods_of_output_are_cut_with_a_mark_under_a_memory_cap(project):
    project.write("flood.sh", FLOOD)
    project.write("deep.json", DEEP + "\n")
    project.commit()
    project.create(PLAN.replace("grep -q done src/writer.txt", "sh flood.sh"))
    project.run(*CAPPED, "run", "-j", "1", "--", "sh", "-c", f"""
        case $DWP_TASK in
        T-writer) cat deep.json; sh flood.sh; {WRITE} ;;
        T-route) cat deep.json; echo done > src/route.txt ;;
        T-docs) mkdir docs; echo done > docs/export.txt ;;
        esac""")  # fmt: skip
    for command in ("verify", "status", "repair", "log"):
        project.run(*CAPPED, command)
    [log] = project.store.glob("gates/T-writer/*")
    kept = log.read_bytes()
    assert 99_000_000 < len(kept) < 100_200_000
    assert b"[git dwp cut about" in kept and kept.endswith(b"the end\n")
    assert max(file.stat().st_size for file in project.store.glob("*/*/*/result.json")) < 1 << 20
