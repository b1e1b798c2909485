"""`template` and `create`, through `git dwp`."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest

from support.plan_files import EVERY_KEY, HEAD, compiled, task
from support.project import PLAN, Project
from support.published import published_problems


def plans(project):
    return sorted(path.name for path in project.root.glob(".git/dwp/plans/*"))


def dry_run(project, content, name="plan.toml", **options):
    return project.json("create", project.write(f"../{name}", content), "--dry-run", **options)


def test_creates_a_sealed_approved_plan_whose_files_the_standard_accepts(project):
    project.write("plans/my plan.toml", EVERY_KEY)
    said = project.dwp("create", "my plan.toml", cwd="plans").stdout
    assert "T-route is not parallel_safe: the plan file sets parallel = false" in said
    assert ".git/dwp/plans/PLAN_001_csv_export" in said
    (approval,) = project.events()
    assert approval["actor"] == {"kind": "human", "identity": "Test User <test@example.com>"}
    assert approval["note"] == "source=plans/my%20plan.toml rules=2 consent=no_terminal"
    readme = (project.folder / "README.md").read_bytes()
    assert approval["plan_digest"] == sha256(readme).hexdigest()
    project.dwp("verify")
    assert published_problems("journal-event-v7", approval) == []
    for kind in ("contract", "manifest"):
        document = json.loads((project.folder / f"{kind}.json").read_bytes())
        assert published_problems(f"plan-{kind}-v7", document) == []


def test_the_template_is_accepted_with_or_without_a_transport(repo):
    for delegates in (False, True):
        made = dry_run(repo, repo.dwp("template").stdout)
        assert ("agent_delegation" in made["contract"]["permissions"]["granted"]) is delegates
        repo.dwp("init", "--enable", "local")


def test_a_dry_run_tells_the_order_and_writes_nothing(project):
    before = set(project.root.rglob("*"))
    file = project.write("../plan.toml", HEAD + task("a", ["src"]) + task("b", ["src/b"]))
    said = project.dwp("create", file, "--dry-run").stdout
    assert "T-b is ordered after T-a: their paths overlap" in said
    assert set(project.root.rglob("*")) == before


def test_the_same_content_makes_one_plan_and_finishes_what_a_crash_left(planned):
    shutil.rmtree(planned.folder)
    planned.git("update-ref", "-d", "refs/dwp/plans/PLAN_001_csv_export")
    assert "before" in planned.create("# again\n" + PLAN).stdout
    assert plans(planned) == ["PLAN_001_csv_export"]
    assert len(planned.events()) == 1
    assert (planned.folder / "contract.json").exists()
    planned.git("rev-parse", "--verify", "refs/dwp/plans/PLAN_001_csv_export")


def test_the_same_content_makes_a_new_plan_once_the_first_is_finished(project):
    project.create(HEAD + task("a"))
    project.dwp("start", "-t", "a")
    project.dwp("gate", "-t", "a")
    project.dwp("complete", "-t", "a", "--allow-unchanged")
    project.create(HEAD + task("a"))
    assert plans(project) == ["PLAN_001_csv_export", "PLAN_002_csv_export"]


def test_racing_creates_get_different_numbers_and_twins_one_plan(project):
    heads = [HEAD.replace('name = "', f'name = "p{n % 3} ') for n in range(6)]
    files = [project.write(f"../{n}.toml", head + task("t")) for n, head in enumerate(heads)]
    with ThreadPoolExecutor(6) as pool:
        made = list(pool.map(lambda file: project.json("create", file), files))
    assert [name[:8] for name in plans(project)] == ["PLAN_001", "PLAN_002", "PLAN_003"]
    assert sum(each["created"] for each in made) == 3


def test_another_tools_folder_keeps_its_number(project):
    project.write(".dwp/plans/PLAN_007_their_plan/README.md", "Theirs.\n")
    assert dry_run(project, PLAN)["plan"] == "PLAN_008_csv_export"


def test_a_file_as_windows_saves_it_gives_the_same_plan(project):
    project.create(EVERY_KEY)
    saved = "\N{BYTE ORDER MARK}" + EVERY_KEY.rstrip().replace("\n", "\r\n")
    assert dry_run(project, saved)["existed"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (EVERY_KEY.encode("latin-1"), "plan.toml:14: this is not UTF-8 text"),
        (EVERY_KEY.encode("utf-16"), "plan.toml:1: this is not UTF-8 text"),
        ("", "plan.toml:1: the plan lacks name"),
        ('{"plan":\n1,}', "plan.toml:2: this is not valid JSON"),
        ('{"schema": "https://deepworkplan.com/schema/plan-contract/v9.json"}', "unsupported"),
        (" " * (16 << 20) + PLAN, "larger than the limit of 16 MB"),
    ],
    ids=range(6),
)
def test_what_is_no_plan_file_is_refused(project, content, message):
    assert message in project.create(content, expect=1).stderr
    assert plans(project) == []


def test_a_missing_file_identity_or_commit_is_named(project, home, tmp_path):
    assert "cannot read nothing.toml" in project.dwp("create", "nothing.toml", expect=1).stderr
    project.git("init", "--quiet", tmp_path / "empty")
    assert "no commit yet" in Project(tmp_path / "empty").create(HEAD + task("a"), expect=1).stderr
    (home / ".gitconfig").unlink()
    assert "who you are" in project.create(expect=1).stderr
    assert plans(project) == []


def test_no_link_leads_a_surface_out_of_the_repository_or_into_git(project, tmp_path):
    (project.root / "out").symlink_to(tmp_path)
    (project.root / "hooks").symlink_to(".git/hooks")
    text = HEAD + 'generated = ["out"]\n' + task("a", ["src", "out/*.txt", "hooks/pre-commit"])
    said = project.create(text, expect=1).stderr
    assert "has 2 problems" in said
    assert "leads out of the repository" in said
    assert "leads into .git" in said


def test_a_secret_from_the_environment_is_never_sealed(project):
    secret = "q8Zr3Lm0Vx7Tn2Kp"
    done = project.create(HEAD + task("a", brief=secret), env={"API_TOKEN": secret}, expect=1)
    assert secret not in done.stderr
    assert plans(project) == []


def test_a_task_in_a_submodule_or_a_nested_repository_is_not_parallel_safe(project, tmp_path):
    child = Project.with_first_commit(tmp_path / "child")
    project.git("submodule", "--quiet", "add", child.root, "vendor/lib")
    project.commit()
    project.git("submodule", "--quiet", "deinit", "--all")
    project.git("init", "--quiet", "tools")
    tasks = task("a", ["src", "vendor/lib/x"]) + task("b", ["tools/**"]) + task("c")
    a, b, c = dry_run(project, HEAD + tasks)["tasks"]
    assert "nested repository vendor/lib" in a["why_not_parallel"]
    assert "nested repository tools" in b["why_not_parallel"]
    assert [each["parallel_safe"] for each in (a, b, c)] == [False, False, True]


def test_a_finished_contract_is_sealed_as_it_is_and_only_once(project):
    draft = compiled(EVERY_KEY).with_fields(plan="PLAN_by_hand")
    file = project.write("../contract.json", json.dumps(draft.document))
    assert "extras.r1.json, which is missing" in project.dwp("create", file, expect=1).stderr
    project.write("../extras.r1.json", json.dumps(draft.extras))
    assert project.json("create", file)["contract_id"] == draft.document["contract_id"]
    assert project.json("create", file)["existed"]
    project.dwp("verify")
    file.write_text(json.dumps(draft.with_fields(title="Another").document))
    assert "named PLAN_by_hand already" in project.dwp("create", file, expect=1).stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"touched_surface": ["a/x"]}, "T-b is marked parallel_safe, but its paths overlap"),
        ({"touched_surface": ["../x"]}, 'the path "../x" of T-b must be a path from'),
        ({"gate_intent": []}, "T-b has no gate"),
        ({"gate_intent": [{"criterion": "AC-b", "check": "true " * 200}]}, "at most 500"),
        ({"prerequisites": ["T-x"]}, "T-x, which is no task"),
        ({"title": 1}, "tasks[1].title must be text"),
        ({"title": "ghp_" + "a1" * 18}, "tasks[1].title holds what looks like a secret"),
    ],
)
def test_a_finished_contract_is_held_to_the_same_rules(project, change, message):
    draft = compiled(HEAD + task("a") + task("b"))
    first, second = draft.document["tasks"]
    document = draft.with_fields(tasks=[first, second | change]).document
    assert message in project.create(json.dumps(document), expect=1).stderr
    assert plans(project) == []


def test_an_edited_plan_file_makes_no_second_plan_of_its_name(planned):
    said = planned.create(PLAN.replace("Serve the CSV", "Serve it"), expect=1).stderr
    assert "git dwp amend" in said
    assert len(planned.json("list")["plans"]) == 1
