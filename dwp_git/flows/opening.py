"""Choosing and opening the plan that a command is about."""

import os
from contextlib import suppress

from dwp_git import notices
from dwp_git.errors import (
    DwpError,
    RecordInvalid,
    SeveralPlans,
    WrongUsage,
    did_you_mean,
)
from dwp_git.files import list_folder
from dwp_git.git.refs import refs_under
from dwp_git.git.repository import Repository, find_repository
from dwp_git.model.plan.generations import Unsupported
from dwp_git.record.folder.generation import unsupported_generation
from dwp_git.record.folder.raw_writes import raw_write_error
from dwp_git.record.store import layout
from dwp_git.record.store.files import plan_lock, plan_names
from dwp_git.record.store.layout import REFS
from dwp_git.record.store.plan import Plan, Summary, cached_summary


def unsealed_folders(repo: Repository) -> list[str]:
    """Returns plan folders with no store: another tool's, or another clone's before `sync`."""
    sealed = plan_names(repo)
    found = list_folder(os.path.join(repo.root, layout.PLANS))
    return [name for name in found if name.startswith("PLAN_") and name not in sealed]


def unsupported_folders(repo: Repository) -> dict[str, str]:
    """Returns the plan folders of generations that we do not run, each with its generation."""
    plans = os.path.join(repo.root, layout.PLANS)
    found = {name: unsupported_generation(f"{plans}/{name}") for name in unsealed_folders(repo)}
    return {name: generation for name, generation in found.items() if generation}


def summary_of(repo: Repository, name: str, *, for_writing: bool = False) -> Summary:
    if summary := cached_summary(repo, name):
        return summary
    if not for_writing:
        return Plan(repo, name).summary()
    with plan_lock(repo, name):  # nobody writes to a finished plan, so others mend its cache
        plan = Plan(repo, name)
        plan.save_cache()
        return plan.summary()


def _default_plan(repo: Repository, names: list[str], for_writing: bool) -> str:
    """Returns the only unfinished plan, or else the latest. An abandoned one is never chosen."""
    summaries = dict.fromkeys(names, Summary(finished=False, abandoned=False, writers={}))
    for name in names:
        with suppress(RecordInvalid):  # a damaged plan counts as unfinished
            summaries[name] = summary_of(repo, name, for_writing=for_writing)
    kept = [name for name in names if not summaries[name].abandoned]
    if not kept:
        raise DwpError(
            "every plan of this repository is abandoned",
            hint=f'draft a new one: git dwp plan "WISH", or look back: '
            f"git dwp status --plan {names[-1]}",
        )
    unfinished = [name for name in kept if not summaries[name].finished]
    if len(unfinished) > 1:
        raise SeveralPlans("several plans are unfinished", details=unfinished)
    return (unfinished or kept)[-1]


def lost_stores(repo: Repository) -> list[str]:
    """Returns the plans of which this repository has a checkpoint, and no store."""
    names = (ref.removeprefix(REFS) for ref in refs_under(repo, REFS))
    return sorted(set(filter(layout.PLAN_NAME.fullmatch, names)) - set(plan_names(repo)))


def _not_sealed(repo: Repository, name: str) -> DwpError:
    folder = f"{layout.PLANS}/{name}"
    if name in lost_stores(repo):
        return RecordInvalid(
            f"the sealed store of {name} is missing",
            hint=f"rebuild it from its checkpoint: git dwp repair --plan {name}",
        )
    if generation := unsupported_folders(repo).get(name):
        return Unsupported(folder, generation)
    return DwpError(
        f"{folder} is not sealed in this repository",
        hint=f"if it came from another clone: git dwp sync; otherwise: git dwp adopt {folder}",
    )


def _named(repo: Repository, names: list[str], given: str) -> str:
    """Returns the plan that `given` names: by folder, name, number, or the words of its name."""
    wanted = os.path.basename(os.path.abspath(given))
    wanted = wanted.zfill(3) if wanted.isdecimal() else wanted
    matches = [name for name in names if wanted == name] or [
        name for name in names if wanted in (name.removeprefix("PLAN_"), *name.split("_", 2)[1:])
    ]
    if len(matches) == 1:
        return matches[0]
    if wanted in unsealed_folders(repo):
        raise _not_sealed(repo, wanted)
    problem = "names several plans" if matches else f"is no plan here{did_you_mean(wanted, names)}"
    raise WrongUsage(f"{given} {problem}", details=matches, hint="see the plans: git dwp list")


def _shortest_name(names: list[str], name: str) -> str:
    """Returns a plan's number, or its whole name if another plan has the same number."""
    number = name.split("_")[1]
    return number if sum(number in each.split("_", 2)[1:] for each in names) == 1 else name


def _no_plan(repo: Repository) -> DwpError:
    hint = 'draft one: git dwp plan "WISH", then: git dwp create plan.toml'
    if any(key.startswith("remote.") for key in repo.config):
        hint += "; or fetch those of a remote: git dwp sync"
    unsupported = unsupported_folders(repo).items()
    details = [Unsupported(f"{layout.PLANS}/{name}", each).message for name, each in unsupported]
    return DwpError("this repository has no plan", details=details, hint=hint)


def choose_plan(repo: Repository, given: str | None, *, for_writing: bool = False) -> str:
    names = plan_names(repo)
    if given is not None:
        name = _named(repo, names, given)
        if names[1:]:
            notices.plan_named(_shortest_name(names, name))
        return name
    if not names:
        for name in sorted(set(unsealed_folders(repo)).difference(unsupported_folders(repo))):
            raise _not_sealed(repo, name)
        raise _no_plan(repo)
    return _default_plan(repo, names, for_writing)


def warn_of_raw_writes(plan: Plan) -> None:
    if plan.raw_writes:
        error = raw_write_error(plan.repo, plan.name, plan.raw_writes)
        notices.warn(f"{error}\n  {error.hint}")


def open_for_reading(given: str | None) -> Plan:
    repo = find_repository()
    plan = Plan(repo, choose_plan(repo, given))
    warn_of_raw_writes(plan)
    return plan


def chosen_or_all(repo: Repository, given: str | None) -> list[str]:
    """Returns the plan that was named, or else all plans."""
    return (given is None and plan_names(repo)) or [choose_plan(repo, given)]
