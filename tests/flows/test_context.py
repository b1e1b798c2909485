"""`context` and `project`: the views that are derived from the record."""

import json
import shutil
from hashlib import sha256

import pytest

from support.history import DELEGATE, invariant, limit
from support.plan_files import task
from support.project import Project
from support.published import THEIR_MANIFEST_NAMES, published_problems

TABLES = (
    DELEGATE
    + task("a", ["src/", "later.txt"], title="Café ☕", gate="grep -q done src/a")
    + task("b")
    + invariant("lint", "true")
    + limit("spend", 20, "USD")
)


@pytest.fixture
def worked(here):
    here.plan(TABLES, "a", "b")
    here.write("src/é.txt", "accents\n")
    here.dwp("gate", "-t", "a", expect=1)
    here.dwp("complete", "-t", "a", expect=4)
    here.write("b", "done\n")
    here.dwp("gate", "-t", "b")
    here.dwp("complete", "-t", "b")
    here.say("HANDOFF: to Zoë")
    return here


def files(project):
    return project.json("context", "-t", "a")["touched_surface"]["files"]


def test_the_manifest_is_the_published_one_and_is_never_stored(worked):
    before = {path: path.read_bytes() for path in worked.root.rglob("*") if path.is_file()}
    manifests = [worked.json("context", "-t", name) for name in "ab"]
    assert before == {path: path.read_bytes() for path in worked.root.rglob("*") if path.is_file()}
    assert manifests[1]["evidence"][0]["pointer_resolves"]
    assert manifests[0]["touched_surface"]["files"] == {
        "later.txt": None,
        "src/app.txt": sha256(b"app\n").hexdigest(),
        "src/é.txt": sha256(b"accents\n").hexdigest(),
    }
    for manifest in manifests:
        assert not published_problems("context-manifest-v6", manifest | THEIR_MANIFEST_NAMES)


@pytest.mark.parametrize("form", ["text", "json"])
def test_the_bytes_are_the_same_in_any_folder_locale_time_zone_and_hash_seed(worked, form):
    line = ("context", "-t", "a", "--format", form)
    moved = Project(shutil.copytree(worked.root, worked.root.parent / "else where"))
    shutil.rmtree(moved.store / "cache")
    first = Project(worked.root).dwp(*line, env={"TZ": "UTC", "PYTHONHASHSEED": "1"}).stdout
    other = {"TZ": "Pacific/Chatham", "LC_ALL": "POSIX", "PYTHONHASHSEED": "2"}
    assert moved.dwp(*line, cwd="src", env=other).stdout == first
    assert "grep -q done src/a" in first


def test_nothing_outside_the_repository_is_read(here):
    here.plan(task("a", ["src/", "linked/secret", "file"]))
    secret = here.write("../outside/secret", "Not ours.\n")
    (here.root / "linked").symlink_to(secret.parent)
    (here.root / "file").symlink_to(secret)
    (here.root / "src/link").symlink_to("../../outside/secret")
    assert {path for path, digest in files(here).items() if digest} == {"src/app.txt"}


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_saved_summary_is_stale_once_the_files_or_the_contract_change(here, form):
    here.plan(TABLES)
    here.say(f"HANDOFF: it had inputs_fingerprint: {'0' * 64}")
    said = here.dwp("context", "-t", "a", "--format", form).stdout
    saved = here.write("../summary", "\ufeff" + said.replace("\n", "\r\n"))
    here.write("README.md", "Off the surface.\n")
    assert "is fresh" in here.dwp("context", "--check", saved).stdout
    later = here.write("later.txt", "")
    assert here.json("context", "--check", saved, expect=1)["stale"]
    later.unlink()
    here.dwp("context", "--check", saved)
    here.amend(TABLES + task("c"))
    here.dwp("context", "--check", saved, expect=1)


def test_a_summary_without_a_fingerprint_is_stale(here):
    here.plan(TABLES)
    for content in (b"Some notes.", b"\xff\x00", b"[]", b'{"task": "T-a"}'):
        said = here.dwp("context", "--check", here.write("../summary", content), expect=1).stdout
        assert "holds no inputs_fingerprint" in said
    here.rejected("context", "--check", "missing.json")
    here.rejected("context")


def test_a_second_delegate_is_told_the_first_ones_dead_ends(here):
    here.plan(DELEGATE + task("a", gate="cat a && grep -q done a"))
    here.delegate("a", "echo nearly > a")
    here.dwp("delegate", "integrate", "-t", "a")
    here.dwp("gate", "-t", "a", expect=1)
    name = here.delegate("a", "echo done > a")
    prompt = (here.folder / "analysis_results/delegations" / name / "prompt.md").read_text()
    assert "`cat a && grep -q done a` exited 1" in prompt.partition("## Earlier tries")[2]
    assert "nearly" in prompt


def test_the_projection_is_the_published_snapshot_and_is_never_read(worked):
    worked.append(
        "resource_sample", {"source": "me", "limit_id": "spend", "value": 3, "unit": "USD"}
    )
    events, file = worked.events(), worked.folder / "state.json"
    worked.dwp("project")
    snapshot = json.loads(file.read_text())
    assert file.read_text() == json.dumps(snapshot, sort_keys=True, indent=2) + "\n"
    assert {each["id"]: each["status"] for each in snapshot["tasks"]} == worked.statuses()
    assert snapshot["resources"]["latest_samples"]["spend"]["value"] == 3
    file.write_text(file.read_text().replace("in_progress", "completed"))
    assert worked.statuses()["T-a"] == "in_progress"
    assert (worked.json("project"), worked.events()) == (snapshot, events)
    assert not published_problems("plan-snapshot-v6", snapshot)
