"""The `local` transport: a known agent's CLI, a command from git config, or any command."""

import os
import re
import shlex

from dwp_git.agents.agent import Agent, AgentPlace, Request, Shell
from dwp_git.agents.output.formats import FORMATS
from dwp_git.agents.permissions import READ_ONLY, Permissions, writer_permissions
from dwp_git.agents.presets import PRESETS
from dwp_git.errors import DwpError, WrongUsage, did_you_mean
from dwp_git.git.repository import Repository
from dwp_git.process.environment import shell_command
from dwp_git.process.programs import on_path, require_program

ANY_COMMAND = "command"

_SHELL_WORD = (
    r"\.|case|cd|command|echo|eval|exec|exit|export|for|if|printf|read|set|source|trap|ulimit"
    r"|umask|unset|until|while"
)


def local_agent(repo: Repository, request: Request) -> Agent:
    kind, script = _kind_and_script(repo, request)
    permissions = READ_ONLY if request.read_only else writer_permissions(repo, request.allow)
    format = _format(repo, kind)
    if request.command:
        hint = "name a program that exists after `--`, such as: -- ./agent.sh"
        command = [require_program(request.command[0], hint=hint), *request.command[1:]]
    elif script:
        command = shell_command(_anchored(repo, script), os.environ)
    else:
        return _preset_agent(repo, request, kind, permissions)
    environment = {
        "DWP_MODEL": request.model or "",
        "DWP_PROFILE": request.profile or "",
        "DWP_READ_ONLY": "1" if request.read_only else "",
        "DWP_ALLOW": "\n".join(permissions.programs),
    }
    shell = Shell.NONE if request.read_only else Shell.OUR_PATH
    return Agent(kind, lambda _: command, format, permissions, shell, environment)


def configured_kinds(repo: Repository) -> list[str]:
    keys = (re.fullmatch(r"dwp\.agent\.(.+)\.command", key) for key in repo.config)
    return [key[1] for key in keys if key]


def _kind_and_script(repo: Repository, request: Request) -> tuple[str, str | None]:
    if request.command:
        return request.kind or ANY_COMMAND, None
    kind = request.kind or repo.setting(request.setting)
    if not kind:
        raise _no_agent(repo)
    script = repo.setting(f"dwp.agent.{kind}.command")
    if request.read_only:
        script = repo.setting(f"dwp.agent.{kind}.readonlycommand") or script
    if script or kind in PRESETS:
        return kind, script
    if not request.kind and re.search(r"[\s/]", kind):
        return ANY_COMMAND, kind
    known = list(dict.fromkeys([*PRESETS, *configured_kinds(repo)]))
    raise WrongUsage(
        f"there is no agent called {kind}{did_you_mean(kind, known)}",
        details=[f"known agents: {', '.join(known)}"],
        hint=f"define it: git config {shlex.quote(f'dwp.agent.{kind}.command')} 'COMMAND'",
    )


def _no_agent(repo: Repository) -> DwpError:
    found = list(dict.fromkeys([*filter(on_path, PRESETS), *configured_kinds(repo)]))
    listed = f"found: {', '.join(found)}" if found else f"none is on PATH of: {', '.join(PRESETS)}"
    return WrongUsage(
        "no agent is chosen",
        details=[listed, "--kind AGENT or `-- COMMAND` chooses one for this command only"],
        hint=f"git config dwp.agent {shlex.quote(found[0]) if found else './your-agent.sh'}",
    )


def _format(repo: Repository, kind: str) -> str:
    key = f"dwp.agent.{kind}.format"
    format = repo.setting(key) or (kind if kind in PRESETS else "text")
    if format not in FORMATS:
        raise DwpError(
            f"{key} names the unknown format {format}{did_you_mean(format, FORMATS)}",
            details=[f"known formats: text, json, {', '.join(PRESETS)}"],
            hint=f"git config {shlex.quote(key)} text",
        )
    return format


def _anchored(repo: Repository, script: str) -> str:
    """Checks the script's program, where it plainly has one, and makes its path absolute."""
    plain = re.match(r"\s*([\w./~+@-]+)(?=\s|$)(?!\s*\()", script)
    if not plain or re.fullmatch(_SHELL_WORD, plain[1]):
        return script
    hint = "install it, or mend the setting: git config --get-regexp '^dwp.agent'"
    path = require_program(plain[1], hint=hint, relative_to=repo.root)
    return shlex.quote(path) + script[plain.end() :] if "/" in plain[1] else script


def _preset_agent(repo: Repository, request: Request, kind: str, permissions: Permissions) -> Agent:
    preset = PRESETS[kind]
    program = require_program(kind, hint=f"install it: {preset.install}")
    chosen = _extra_arguments(repo, kind)
    if request.model:
        chosen += ["--model", request.model]
    if request.profile:
        if preset.profile is None:
            raise WrongUsage(f"{kind} has no profiles", hint="leave out --profile")
        chosen += preset.profile(request.profile)

    def command(place: AgentPlace) -> list[str]:
        permitted = preset.permit(permissions, place.cwd)
        # The last option wins, and the user's may widen only a writer's permissions.
        options = [*permitted, *chosen] if permissions.edits else [*chosen, *permitted]
        return [program, *preset.headless, *options]

    shell = Shell.OUR_PATH if permissions.edits and preset.runs_commands else Shell.NONE
    return Agent(kind, command, kind, permissions, shell, preset.environment(permissions))


def _extra_arguments(repo: Repository, kind: str) -> list[str]:
    key = f"dwp.agent.{kind}.args"
    try:
        return shlex.split(repo.setting(key) or "")
    except ValueError as error:
        raise DwpError(
            f"{key} cannot be split into words: {error}", hint=f"git config --unset-all {key}"
        ) from None
