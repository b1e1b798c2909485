import json
import os
import shlex
import shutil

import pytest

from dwp_git.agents import runs
from dwp_git.agents.agent import AgentPlace
from dwp_git.agents.permissions import LOOKING_AROUND
from dwp_git.agents.presets import PRESETS
from dwp_git.errors import DwpError
from support.agent_output import CAPTURED
from support.runs import choose


@pytest.fixture
def install(repo, tmp_path, monkeypatch):
    """PATH holds no agent but those that a test installs."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for program in "git", "sh", "mkdir":
        (folder / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(folder))
    return lambda name, script="": repo.write(f"../bin/{name}", f"#!/bin/sh\n{script}\n", 0o755)


def refusal(project, *command, **options):
    with pytest.raises(DwpError) as raised:
        choose(project, *command, **options)
    return f"{raised.value} / {raised.value.hint}"


def test_a_relative_program_is_found_from_the_callers_folder(agents, tmp_path):
    agents.project.write("../agent.sh", 'echo "$1|$(pwd)"', 0o755)
    agent = choose(agents.project, "./agent.sh", "a $b; c")
    assert agents.finish(agent).text == f"a $b; c|{agents.project.root}"
    assert (agent.kind, agent.reports_cost) == ("command", False)


def test_a_program_that_cannot_start_is_refused_with_the_way_out(repo, install):
    repo.write("../agent.sh", "true")
    assert "chmod +x" in refusal(repo, "./agent.sh")
    assert "./gone.sh does not exist" in refusal(repo, "./gone.sh")
    assert "npm install -g @openai/codex" in refusal(repo, kind="codex")
    repo.git("config", "dwp.agent.mine.command", "my-agent --fast")
    assert "my-agent is not on PATH" in refusal(repo, kind="mine")


def test_a_script_whose_interpreter_is_missing_is_refused(repo):
    repo.write("../windows.sh", "#!/bin/sh\r\ntrue\r\n", 0o755)
    assert "CRLF" in refusal(repo, "./windows.sh")
    repo.write("../other.sh", "#!/no/such/shell\n", 0o755)
    assert "/no/such/shell" in refusal(repo, "./other.sh")


def test_with_no_agent_chosen_those_on_path_are_listed_and_none_is_run(repo, install, tmp_path):
    assert "none is on PATH" in refusal(repo)
    for name in "codex", "aider":
        install(name, f"mkdir {tmp_path}/ran")
    said = refusal(repo)
    assert "found: codex, aider" in said and said.endswith("git config dwp.agent codex")
    assert not (tmp_path / "ran").exists()


def test_mistakes_are_named(repo):
    assert "did you mean claude?" in refusal(repo, kind="cluade")
    assert "does not take --target" in refusal(repo, "true", target="local:w1:p2")
    repo.git("config", "dwp.agent.command.format", "jsno")
    assert "did you mean json?" in refusal(repo, "true")


def test_a_user_preset_is_told_the_request_and_can_report_cost(agents):
    project = agents.project
    script = """printf '{"text": "%s", "cost_usd": 0.5}' "$1 $DWP_MODEL $DWP_READ_ONLY" """
    project.write("../agent.sh", script, 0o755)
    project.git("config", "dwp.agent", "Mine")
    project.git("config", "dwp.agent.Mine.command", "../agent.sh writes")
    project.git("config", "dwp.agent.Mine.readOnlyCommand", "../agent.sh reads")
    project.git("config", "dwp.agent.Mine.format", "json")
    writer = choose(project, model="big")
    outcome = agents.finish(writer, cwd=project.root / "src")
    assert (outcome.text, outcome.cost_usd, writer.reports_cost) == ("writes big", 0.5, True)
    assert agents.finish(choose(project, read_only=True)).text == "reads  1"


@pytest.mark.parametrize(
    "script", ["echo hi", "X=hi; echo $X", "cd src && echo hi", "/bin/echo hi"]
)
def test_dwp_agent_may_itself_be_a_command(agents, install, script):
    agents.project.git("config", "dwp.agent", script)
    assert agents.finish(choose(agents.project)).text == "hi"


@pytest.mark.parametrize("kind", PRESETS)
@pytest.mark.parametrize("read_only", [False, True])
def test_no_preset_switches_off_permissions(repo, install, kind, read_only):
    install(kind)
    repo.git("config", f"dwp.agent.{kind}.args", "--extra 'two words'")
    allow = ("pytest", "*", "x) Bash(*")
    agent = choose(repo, kind=kind, read_only=read_only, model="big", allow=allow)
    command = agent.command(AgentPlace("/worktree", os.devnull, 1))
    place = 1 + len(PRESETS[kind].headless) if read_only else len(command) - 4  # the last wins
    assert command[place : place + 4] == ["--extra", "two words", "--model", "big"]
    assert not {"--auto", "--yolo", "yolo", "Bash", "bypassPermissions"} & set(command)
    said = " ".join([*command[1:], *agent.environment.values()])
    assert "danger" not in said and "(*" not in said
    assert ("pytest" in said) == (not read_only and kind in ("claude", "gemini", "opencode"))


def test_opencode_may_run_only_the_allowed_programs(repo, install):
    install("opencode")
    repo.git("config", "dwp.allow", "make, npm test")
    rules = choose(repo, kind="opencode", allow=("pytest",)).environment["OPENCODE_PERMISSION"]
    programs = ["pytest", "make", "npm test", "dwp-check", *LOOKING_AROUND]
    allowed = {f"{program} *": "allow" for program in programs}
    assert list(json.loads(rules)["bash"].items()) == [("*", "deny"), *allowed.items()]


def test_aiders_cache_is_not_left_in_the_worktree(agents, install):
    install("aider", "mkdir .aider.tags.cache.v4 work")
    agents.finish(choose(agents.project, kind="aider"))
    assert sorted(os.listdir(agents.project.root)) == [".git", "README.md", "src", "work"]


def test_what_opencode_adds_for_itself_is_undone_and_the_agents_edit_stays(agents, install):
    project = agents.project
    project.write("opencode.json", '{"model": "a"}\n')
    project.write(".opencode/opencode.jsonc", "\n{ // mine\n}\n")
    project.commit()
    opening = '{\\n  "$schema": "https://opencode.ai/config.json",'  # as opencode 1.19.5 writes it
    script = f"""printf '{opening}"model": "b"}}\\n' > opencode.json
    printf '{opening} // mine\\n}}\\n' > .opencode/opencode.jsonc
    mkdir .opencode/node_modules; echo > .opencode/node_modules/a.js; echo > .opencode/.gitignore"""
    install("opencode", script)
    agents.finish(choose(project, kind="opencode"))
    assert project.git("status", "--porcelain", "--ignored") == " M opencode.json"
    assert project.read("opencode.json") == '{"model": "b"}\n'


@pytest.mark.parametrize(("read_only", "seen"), [(True, ""), (False, "seen")])
@pytest.mark.parametrize(
    ("kind", "file"), [("gemini", ".gemini/settings.json"), ("opencode", ".opencode/plugin/a.js")]
)
def test_a_read_only_agent_does_not_find_the_repositorys_settings(
    agents, install, kind, file, read_only, seen
):
    agents.project.write(file, "{}")
    agents.project.commit()
    install(kind, f"[ ! -e {file} ] || echo seen")
    assert agents.finish(choose(agents.project, kind=kind, read_only=read_only)).text == seen
    assert agents.project.git("status", "--porcelain") == ""


def test_opencode_is_not_left_to_sleep_through_a_limit(agents, install, monkeypatch):
    monkeypatch.setattr(runs, "SLEEP_SECONDS", 0.1)
    logged = shlex.quote((CAPTURED / "opencode-limit.stderr").read_text())
    install("opencode", f"echo {logged} >&2; /bin/sleep 300")
    outcome = agents.finish(choose(agents.project, kind="opencode"), timeout=400)
    assert (outcome.transient, outcome.error) == (True, "AI_APICallError: Rate limit reached")


def test_a_read_only_opencode_ignores_the_repositorys_settings_and_has_no_mcp_tool(repo, install):
    install("opencode")
    variables = choose(repo, kind="opencode", read_only=True).environment
    assert variables["OPENCODE_DISABLE_PROJECT_CONFIG"] == "1"
    denied = dict.fromkeys(["edit", "bash", "*_*"], "deny")
    assert json.loads(variables["OPENCODE_PERMISSION"]) == denied
