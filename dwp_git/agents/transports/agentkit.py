"""The `agentkit` transport: `ak run`, which starts an agent under the user's own profiles."""

from dwp_git.agents.agent import Agent, AgentPlace, Request, Shell
from dwp_git.agents.permissions import READ_ONLY, Permissions
from dwp_git.agents.presets import PRESETS
from dwp_git.errors import WrongUsage
from dwp_git.git.repository import Repository
from dwp_git.process.programs import require_program

# ak reads the prompt from stdin but hands it on as one argument, which Linux caps at 128 KiB.
LONGEST_PROMPT = 128 * 1024 - 1
_NOT_IN_AGENTKIT = ("gemini", "aider")


def agentkit_agent(repo: Repository, request: Request) -> Agent:
    program = require_program("ak", hint="install coding-agents-kit, or launch with --via local")
    kind = request.named_kind(repo)
    if kind in _NOT_IN_AGENTKIT:
        raise WrongUsage(f"agentkit cannot run {kind}", hint=f"use --via local --kind {kind}")
    profile = ["@" + request.profile.removeprefix("@")] if request.profile else []
    # Without --ask the user's own agentkit setting decides. We never widen it with --auto.
    asking = ["--ask"] if request.read_only else []

    def command(place: AgentPlace) -> list[str]:
        options = ["--cwd", place.cwd, "--timeout", str(place.timeout), "--output-format", "json"]
        return [program, "run", kind, *profile, *options, *asking, "--", "-"]

    if not request.read_only:
        permissions = Permissions(edits=True, programs=(), repository_settings=True)
        return Agent(kind, command, "agentkit", permissions, Shell.OWN_PATH, {}, _prompt_problem)
    # ak passes no arguments on, but it does pass variables, by which opencode is restricted.
    environment = PRESETS[kind].environment(READ_ONLY) if kind in PRESETS else {}
    return Agent(kind, command, "agentkit", READ_ONLY, Shell.NONE, environment, _prompt_problem)


def _prompt_problem(text: str) -> str | None:
    size = len(text.encode(errors="replace"))
    if size > LONGEST_PROMPT:
        return f"the prompt is {size:,} bytes, and agentkit takes at most {LONGEST_PROMPT:,}"
    if "\0" in text:
        return "the prompt holds a NUL character, which agentkit cannot pass on"
    return None
