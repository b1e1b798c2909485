"""What a worktree gets of the user's environment, and what it will lack."""

from dwp_git.flows.doctor.findings import Findings, ok, warning
from dwp_git.git.objects.commits import resolved
from dwp_git.git.repository import Repository
from dwp_git.pool.environments.survey import survey_of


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
    if has_setup:
        yield ok("a worktree gets what dwp.setup makes")
    elif not survey.projects:
        yield ok("no known ecosystem, so a worktree gets no dependencies")
