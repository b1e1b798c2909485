"""Landing a delegate's work: one commit, or a refusal that touches nothing."""

from concurrent.futures import ThreadPoolExecutor

from support.agents import ANY_TASK, WRITER, Latch, plan_of, task

INTEGRATE = ("delegate", "integrate", "-t")


def checkout(project):
    return [
        project.git(*each) for each in (("rev-parse", "HEAD"), ("status", "-s"), ("diff", "HEAD"))
    ]


def refused(project, name="writer", *flags):
    before = checkout(project)
    said = project.dwp(*INTEGRATE, name, *flags, expect=5).stderr
    assert checkout(project) == before
    assert project.events()[-1]["stage"] == "dispatch"
    return said


def test_the_users_staged_and_unstaged_changes_stay(planned):
    planned.delegate("writer", WRITER)
    planned.write("README.md", "staged\n")
    planned.git("add", "README.md")
    planned.write("src/app.txt", "unstaged\n")
    planned.dwp(*INTEGRATE, "writer")
    assert planned.git("status", "--porcelain") == "M  README.md\n M src/app.txt"
    assert planned.git("show", "--format=", "--name-only") == "src/writer.txt"


def test_work_lands_once_and_can_return_after_a_reset(planned):
    planned.delegate("writer", WRITER)
    planned.dwp(*INTEGRATE, "writer")
    landed = planned.git("rev-parse", "HEAD")
    assert "already landed" in planned.dwp(*INTEGRATE, "writer").stdout
    assert planned.git("rev-parse", "HEAD") == landed
    planned.git("reset", "--hard", "HEAD^")
    planned.dwp(*INTEGRATE, "writer")
    assert planned.read("src/writer.txt") == "done\n"
    planned.dwp("verify")


def test_a_conflict_is_refused_with_its_paths(planned):
    planned.delegate("writer", WRITER)
    planned.write("src/writer.txt", "mine\n")
    planned.commit()
    assert "src/writer.txt" in refused(planned)


def test_changes_outside_the_surface_are_refused_or_dropped(planned):
    planned.delegate("writer", f"{WRITER}; echo x > README.md; echo '{{}}' > .dwp/config.json")
    said = refused(planned)
    assert "README.md" in said
    assert ".dwp/config.json" in said
    assert planned.json(*INTEGRATE, "writer", "--drop-outside")["dropped"] == [
        ".dwp/config.json",
        "README.md",
    ]
    assert planned.git("show", "--format=", "--name-only") == "src/writer.txt"


def test_the_users_own_file_at_the_same_path_is_refused_until_it_is_gone(planned):
    planned.delegate("writer", WRITER)
    mine = planned.write("src/writer.txt", "mine\n")
    assert "src/writer.txt" in refused(planned)
    assert mine.read_text() == "mine\n"
    mine.unlink()
    planned.dwp(*INTEGRATE, "writer")


def test_another_branch_than_at_launch_is_refused(planned):
    planned.git("switch", "--create", "größe/1%")
    planned.delegate("writer", WRITER)
    planned.git("switch", "main")
    assert "größe/1%" in refused(planned)
    planned.git("switch", "größe/1%")
    planned.dwp(*INTEGRATE, "writer")


def test_an_uncollected_delegate_is_refused(planned):
    planned.launch("writer", WRITER)
    assert "delegate collect" in refused(planned)


def test_the_users_hooks_judge_the_commit_and_cannot_widen_it(planned):
    planned.delegate("writer", WRITER)
    hook = planned.write("../hooks/pre-commit", "#!/bin/sh\necho lint says no; exit 1\n", 0o755)
    planned.git("config", "core.hooksPath", hook.parent)
    assert "lint says no" in refused(planned)
    hook.write_text("#!/bin/sh\necho x > README.md; git add README.md\n")
    assert "README.md" in refused(planned)


def test_shared_paths_are_merged_and_generated_ones_dropped(project):
    project.write("CHANGELOG.md", "top\n\n\n\n\nbottom\n")
    project.commit()
    top = 'shared = ["CHANGELOG.md"]\ngenerated = ["dist/"]'
    project.create(plan_of(task("a"), task("b"), top=top))
    project.delegate(
        "a", f"{ANY_TASK}; sed -i.bak s/top/a/ CHANGELOG.md; mkdir dist; mv *.bak dist"
    )
    project.delegate("b", f"{ANY_TASK}; echo b >> CHANGELOG.md")
    project.dwp(*INTEGRATE, "a")
    project.dwp(*INTEGRATE, "b")
    assert project.read("CHANGELOG.md").split() == ["a", "bottom", "b"]
    assert not (project.root / "dist").exists()


def test_a_commit_subject_stays_text(project):
    project.create(plan_of(task("a", 'commit = "# $(touch x) --amend DWP-Task: T-other"')))
    project.delegate("a", ANY_TASK)
    project.dwp(*INTEGRATE, "a")
    assert project.git("log", "-1", "--format=%s") == "# $(touch x) --amend DWP-Task: T-other"
    assert project.git("log", "-1", "--format=%(trailers:key=DWP-Task,valueonly)").split() == [
        "T-a"
    ]


def test_a_slow_commit_hook_holds_up_no_other_delegate(planned, tmp_path):
    latch = Latch(tmp_path)
    planned.delegate("writer", WRITER)
    hook = planned.write("../hooks/pre-commit", f"#!/bin/sh\n{latch.script}\n", 0o755)
    planned.git("config", "core.hooksPath", hook.parent)
    with ThreadPoolExecutor() as threads:
        landing = threads.submit(planned.dwp, *INTEGRATE, "writer")
        latch.await_arrival()
        planned.delegate("docs", "mkdir docs; echo done > docs/export.txt")
        assert not landing.done()
        latch.open()
    assert "landed" in landing.result().stdout
