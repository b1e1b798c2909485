"""What a worktree gets of the user's environment, and what it will lack."""

import os

from dwp_git.errors import listed
from dwp_git.flows.doctor.findings import Findings, ok, warning
from dwp_git.git.objects.commits import resolved
from dwp_git.git.repository import Repository
from dwp_git.pool.environments.survey import survey_of
from dwp_git.pool.includes import included_files
from dwp_git.pool.private_files import private_files


def check_environments(repo: Repository) -> Findings:
    if not resolved(repo, "HEAD"):
        return  # `check_git` tells
    survey = survey_of(repo)
    has_setup = bool(repo.setting("dwp.setup"))
    for project in survey.projects:
        yield ok(f"{project.title}: a worktree gets {project.describe()}")
        for lack in () if has_setup else project.lacks(survey.manifests):
            yield warning(f"{project.title}: a worktree will lack {lack.text}", lack.fix)
        declared = project.declared(survey.manifests)
        if declared != survey.installed[project]:
            text = f"{project.title}: the dependencies have changed since you installed them"
            yield warning(text, project.advice(declared))
    included = set(included_files(repo))
    if dotenvs := [os.path.relpath(p, repo.root) for p in private_files(repo) if p not in included]:
        yield ok(f"a check's worktree has no {listed(dotenvs, 3)}; .worktreeinclude can name them")
    if has_setup:
        yield ok("a worktree gets what dwp.setup makes")
    elif not survey.projects:
        yield ok("no known ecosystem, so a worktree gets no dependencies")
