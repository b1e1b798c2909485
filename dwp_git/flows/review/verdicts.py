"""`review`: getting a verdict on a plan's change from an agent or a person, and recording it."""

import os
from typing import NamedTuple

from dwp_git.agents.agent import Agent
from dwp_git.agents.outcome import Outcome
from dwp_git.errors import DwpError, WrongUsage, listed
from dwp_git.files import read_if_present
from dwp_git.flows import actions, budget
from dwp_git.flows.ask_agent import AgentAnswer, AgentChoice, Question, ask, read_only_agent
from dwp_git.flows.authority import Authority, add_with_consent
from dwp_git.flows.review.change import PlanChange, plan_change
from dwp_git.git.objects.diffs import readable_diff
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import digest
from dwp_git.model.journal.events import human, observation
from dwp_git.model.journal.pairs import marked_pairs
from dwp_git.model.journal.statements import Kind, statement_of
from dwp_git.model.review.files import review_file
from dwp_git.model.review.prompt import PATCH_FILE, ReviewRequest, review_prompt
from dwp_git.model.review.verdict import Review, ReviewVerdict, critical, review_in
from dwp_git.model.rules import obstacles
from dwp_git.process.masking import current_masker
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import require, writing

REVIEWER = "dwp.reviewer"
# The AI Diff Reviewer's skill, and the places of a repository's rules, of which it takes the first.
_SKILL = ".agents/skills/ai-diff-reviewer/SKILL.md"
_RULES = (
    ".review/extension.md",
    ".github/ai-diff-reviewer/extension.md",
    ".github/ai-pr-reviewer/extension.md",
)
# About 50,000 tokens. A longer diff would crowd the code itself out of the agent's context.
_LONGEST_QUOTED_PATCH = 200_000
_MOST_LISTED = 500
_ACTION = actions.authorizing("record a review")


class Reviewed(NamedTuple):
    review: Review
    commit: str
    reviewer: str
    outcome: Outcome | None = None  # None for a person's verdict
    reply_file: str | None = None  # within the plan's folder


def choose_reviewer(repo: Repository, choice: AgentChoice) -> Agent:
    """Returns the agent that the command line names, else `dwp.reviewer`, else `dwp.agent`."""
    return read_only_agent(repo, choice, REVIEWER if repo.setting(REVIEWER) else "dwp.agent")


def review_by_agent(
    plan: Plan, agent: Agent, commit: str, timeout: float | None = None
) -> Reviewed:
    """Has the agent review the plan's change up to `commit`, and records what came of it."""
    state = plan.state
    require(plan, _ACTION, [*obstacles.abandoned(state), *obstacles.exhausted_limits(state)])
    change = plan_change(plan, commit)
    if not change.paths:
        raise DwpError(
            f"{commit[:12]} holds no change of {plan.name}, so there is nothing to review",
            hint="commit the work, or switch to the branch that has it",
        )
    answer = ask(plan.repo, agent, _question(plan, change), timeout)
    review, outcome = _judged(plan, answer), answer.outcome
    reply = outcome.text.encode()
    prompt_digest, reply_digest = digest(answer.prompt), digest(reply)
    reply_file = review_file(reply_digest, "reply")
    note = marked_pairs(commit=commit, base=change.base, prompt=prompt_digest, reply=reply_digest)
    actor = {"kind": "agent", "identity": agent.kind[:100]}
    with writing(plan, _ACTION, checkpoint=True) as batch:
        batch.attach(review_file(prompt_digest, "prompt"), answer.prompt)
        batch.attach(reply_file, reply)
        batch.add(observation(review.statement, actor, evidence_path=reply_file, note=note))
        for unit, amount in ("USD", outcome.cost_usd), ("tokens", outcome.tokens):
            budget.record_usage(batch, unit, amount, "the report of the reviewer", reply_file)
    return Reviewed(review, commit, agent.kind, outcome, reply_file)


def review_by_person(plan: Plan, who: Authority, finding: str | None) -> Reviewed:
    """Records a person's verdict on HEAD: critical with `finding`, and otherwise clean."""
    review = Review(ReviewVerdict.CLEAN)
    if finding is not None:
        review = critical(plan.contract, actions.masked(finding))
        if not review.detail:
            raise WrongUsage("the finding is empty", hint='say what is wrong: --critical "TEXT"')
    commit = plan.repo.head()
    verdict = observation(review.statement, human(who.name), note=marked_pairs(commit=commit))
    with writing(plan, _ACTION, checkpoint=True) as batch:
        add_with_consent(batch, verdict, who)
    return Reviewed(review, commit, who.name)


def _judged(plan: Plan, answer: AgentAnswer) -> Review:
    if error := answer.outcome.error:
        return Review(ReviewVerdict.ERROR, " ".join(error.split()))
    review = review_in(plan.contract, answer.outcome.text)
    if (
        answer.edited and review.verdict is ReviewVerdict.CLEAN
    ):  # it passed other code than the commit's
        return Review(ReviewVerdict.INCOMPLETE, f"the reviewer changed {listed(answer.edited, 5)}")
    return review


def _question(plan: Plan, change: PlanChange) -> Question:
    repo = plan.repo
    diff = readable_diff(repo.git, change.base, change.tree)
    patch = current_masker().mask(diff.decode(errors="replace"))
    with change.diff(repo, f"--stat=200,160,{_MOST_LISTED}") as file:
        stat = file.read().decode(errors="replace")
    fits = len(patch) <= _LONGEST_QUOTED_PATCH
    request = ReviewRequest(
        base=change.base,
        commit=change.commit,
        commits=[f"{each.id[:12]} {each.subject}" for each in change.commits[-_MOST_LISTED:]],
        stat=stat,
        patch=patch if fits else None,
        rules=_review_rules(repo, change),
        answers=_answers(plan),
    )
    prompt = review_prompt(plan.contract, plan.state, request)
    files = {} if fits else {PATCH_FILE: patch.encode()}
    return Question("review", change.commit, prompt, plan.name, files)


def _answers(plan: Plan) -> dict[str, list[str]]:
    answers: dict[str, list[str]] = {}
    for event in plan.events():
        if event["type"] == "observation" and event["actor"]["kind"] == "human":
            said = statement_of(event)
            if said and said.kind is Kind.RETRY and said.detail:
                answers.setdefault(said.subject, []).append(said.detail)
    return answers


def _review_rules(repo: Repository, change: PlanChange) -> dict[str, str]:
    """Returns the skill and the rules as they were before the plan, which must not set them."""

    def text_of(path: str) -> str | None:
        committed = repo.git.query("cat-file", "blob", f"{change.base}:{path}")
        if committed is not None or path in change.paths:
            return committed
        installed = read_if_present(os.path.join(repo.root, path))
        return installed.decode("utf-8-sig", "replace") if installed else None

    found = {path: text for path in (_SKILL, *_RULES) if (text := text_of(path))}
    first = next((path for path in _RULES if path in found), None)
    return {path: text for path, text in found.items() if path in (_SKILL, first)}
