"""`why` follows a delegate's work through rewritten history, and nothing else."""

import pytest

from support.clones import DOCS, ROUTE, WRITER, clone, publish, trailers
from support.plan_files import HEAD, task


def told(project, subject="HEAD", **options):
    stories = project.json("why", subject, **options)["stories"]
    return [(story["task"], story["relation"]) for story in stories]


@pytest.fixture
def written(planned):
    planned.delegation = planned.finish("writer", f"{WRITER}; echo second >> src/writer.txt")
    return planned


def test_it_tells_the_prompt_the_gates_and_what_failed_first(planned):
    tries = planned.root.with_name("tries")
    agent = f"""echo >> {tries}; case $(($(wc -l < {tries}))) in
        1) echo out of ideas >&2; exit 3;; 2) echo wrong > src/writer.txt;; *) {WRITER};; esac
        printf 'my \\033[31mreply\\n'"""
    planned.create(HEAD.replace("csv", "one") + "delegate = true\n" + task(
        "writer", ["src/writer.txt"], gate="grep -q done src/writer.txt"
    ))  # fmt: skip
    planned.dwp("run", "--plan", "002", "--", "sh", "-c", agent)
    before = planned.events()

    (story,) = planned.json("why", "writer.txt:1", cwd="src")["stories"]
    failed, rejected = story["earlier_attempts"]
    assert (failed["outcome"], rejected["outcome"]) == ("failed", "rejected")
    assert [gate["passed"] for gate in rejected["gates"] + story["gates"]] == [False, True]
    assert story["gates"][0]["same_tree"] and story["relation"] == "original"
    prompt = planned.store / f"analysis_results/delegations/{story['delegation']}/prompt.md"
    assert story["prompt"] == prompt.read_text()
    text = planned.dwp("why", "HEAD").stdout
    assert "rejected" in text and "Proof:      proved" in text
    assert "| " + story["prompt"].splitlines()[0] in text
    assert "no longer" not in text and "\x1b" not in text
    assert planned.events() == before


def test_it_answers_after_amend_rebase_and_cherry_pick(written):
    original = written.git("rev-parse", "HEAD")
    written.git("commit", "--amend", "--message", "No trailers")
    assert told(written) == [("T-writer", "rewritten")]
    assert f"no longer the one that landed and was gated, {original[:12]}" in (
        written.dwp("why", "HEAD").stdout
    )

    written.git("switch", "--create", "other", f"{original}^")
    written.write("other.txt", "other\n")
    base = written.commit("Other")
    written.git("cherry-pick", original)
    assert told(written) == [("T-writer", "rewritten")]
    written.git("rebase", base, "main")
    assert told(written, "src/writer.txt:2") == [("T-writer", "rewritten")]


def test_a_rebase_over_a_rename_is_followed_and_an_edit_of_another_file_is_not(project):
    project.create(HEAD + "delegate = true\n" + task("work", ["src/"]))
    delegation = project.finish("work", "echo more >> src/app.txt")
    project.git("switch", "--detach", "HEAD^")
    project.write("README.md", "A project.\nmore\n")
    project.commit(f"Typed\n\n{trailers('T-work', delegation)}")
    project.dwp("why", "HEAD", expect=1)
    project.git("mv", "src/app.txt", "src/main.txt")
    project.git("rebase", project.commit("Rename"), "main")
    assert told(project, "src/main.txt:2") == [("T-work", "rewritten")]


def test_lines_that_an_amend_brought_are_not_the_delegates(written):
    written.write("src/writer.txt", "done\nmine\n")
    written.write("src/mine.txt", "done\n")
    written.git("add", "--all")
    written.git("commit", "--amend", "--no-edit")
    assert told(written) == told(written, "src/writer.txt:1") == [("T-writer", "altered")]
    for line in ("src/writer.txt:2", "src/mine.txt:1"):
        assert "cannot tell" in written.dwp("why", line, expect=1).stderr


def test_reworked_lines_are_never_said_to_be_nobodys(written):
    written.write("README.md", "Mine.\n")
    written.write("src/writer.txt", "done\nsecond\nmine\n")
    written.commit("Mine")
    for subject in ("README.md:1", "src/writer.txt:3", "HEAD"):
        assert "no change on the record matches" in written.dwp("why", subject, expect=1).stderr
    written.git("reset", "--soft", "HEAD~2")
    written.write("src/writer.txt", "done\n  second\n")
    written.commit("Squashed and tidied")
    for subject in ("src/writer.txt:1", "src/writer.txt:2", "HEAD"):
        said = written.dwp("why", subject, expect=1).stderr
        assert "cannot tell" in said and "T-writer" in said


@pytest.mark.parametrize("how", ["fixup", "squash", "own message"])
def test_a_squash_keeps_each_line_with_its_task_in_a_clone_without_the_originals(written, how):
    written.finish("route", ROUTE)
    written.finish("docs", DOCS)
    if how == "own message":
        written.git("reset", "--soft", "HEAD~3")
        written.commit("All of it")
    else:
        editor = f'sh -c \'sed "2,3s/^pick/{how}/" "$0" > "$0.new" && mv "$0.new" "$0"\''
        editors = {"GIT_SEQUENCE_EDITOR": editor, "GIT_EDITOR": "true"}
        written.git("rebase", "--interactive", "HEAD~3", env=editors)
    remote = publish(written)
    written.dwp("sync")
    reviewer = clone(remote, "reviewer")
    assert told(reviewer) == [(f"T-{name}", "squashed") for name in ("writer", "route", "docs")]
    assert told(reviewer, "src/route.txt:1") == [("T-route", "squashed")]
    reviewer.dwp("verify", "--range", "HEAD~..HEAD")
    reviewer.dwp("why", "HEAD~", expect=1)


def test_it_never_answers_for_an_unrelated_commit(written):
    original, claim = written.git("rev-parse", "HEAD"), trailers("T-writer", written.delegation)
    written.write("src/other.txt", "done\nsecond\n")
    written.commit(f"Typed\n\n{claim}")
    assert "does not back" in written.dwp("why", "HEAD", expect=1).stderr
    written.git("notes", "--ref=dwp", "copy", original, "HEAD")
    written.dwp("why", "HEAD", expect=1)

    written.write("src/writer.txt", "done\nsecond\nthird\n")
    written.commit(f"Typed, in the delegate's file\n\n{claim}")
    written.dwp("why", "HEAD", expect=1)

    written.git("rm", "src/writer.txt")
    written.commit("Remove")
    written.write("src/writer.txt", "done\nsecond\n")
    written.commit("The same again, by hand")
    written.dwp("why", "HEAD", expect=1)

    written.git("switch", "--detach", f"{original}^")
    written.git("merge", "--no-ff", "--message", "Merge", original)
    written.dwp("why", "HEAD", expect=1)


def test_odd_paths_modes_links_and_binary_files_are_known_again(project):
    project.create(HEAD + "delegate = true\n" + task("work", ["src/"]))
    project.finish(
        "work",
        """cd src; rm app.txt; ln -s elsewhere app.txt; printf '\\0\\1\\n\\377' > data.bin
        : > empty; printf 'diff --git a b\\r\\n@@\\n' > 'é "q"
x'; seq 60000 > long; chmod +x long""",
    )
    project.git("config", "core.quotePath", "false")
    project.write(".git/info/attributes", "* -diff\n")
    project.git("commit", "--amend", "--message", "Reworded")
    for subject in ("HEAD", 'src/é "q"\nx:2', "src/long:59999"):
        assert told(project, subject) == [("T-work", "rewritten")]


def test_bad_subjects_and_shallow_clones_get_a_way_out(written):
    assert "neither a commit" in written.dwp("why", "nothing", expect=2).stderr
    assert "neither a commit" in written.dwp("why", "--", "--all", expect=2).stderr
    for place in ("missing.txt:1", "src/writer.txt:9", "src/writer.txt:0", "../plan.toml:1"):
        assert "cannot follow" in written.dwp("why", place, expect=1).stderr
    remote = publish(written)
    written.dwp("sync")
    shallow = clone(remote, "shallow", "--depth=1")
    assert told(shallow) == [("T-writer", "original")]
    assert "--unshallow" in shallow.dwp("why", "README.md:1", expect=1).stderr
    written.write("src/writer.txt", "edited\n")
    assert "not committed" in written.dwp("why", "src/writer.txt:1", expect=1).stderr


def test_the_journal_of_a_plan_that_is_not_concerned_is_not_opened(written):
    written.create(HEAD.replace("csv", "other") + task("other"))
    written.git("commit", "--amend", "--message", "No trailers")
    (written.store / "journal.ndjson").write_text("unreadable")
    assert told(written) == [("T-writer", "rewritten")]
