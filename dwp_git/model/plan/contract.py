"""A contract, with the extras that it pins, indexed for the questions that the rules ask."""

from collections.abc import Mapping
from functools import cached_property

from dwp_git.errors import WrongUsage, did_you_mean
from dwp_git.model.canonical import Json, canonical, hex_digest
from dwp_git.model.plan.generations import GENERATIONS

CONTROLS = ("regression", "discrimination")
SIGNOFF_COMMAND = "signoff (asserted, not executed)"
GATE_SECONDS = 600
AGENT_SECONDS = 3600
# What follows `T-`, `AC-` or `INV-` in an id.
ID_WORDS = r"[a-z0-9]+(?:-[a-z0-9]+)*"
_CLAIM_LENGTH = 32
DEFAULT_SCHEDULING = {
    "starvation_threshold_events": 50,
    "max_adaptations_per_task": 3,
    "max_retries_per_gate": 2,
}


def schema_url(kind: str, generation: str) -> str:
    return f"https://deepworkplan.com/schema/{kind}/{generation}.json"


def generation_of(document: Json) -> str:
    """Returns the version in a document's `schema` URL, such as `v7`."""
    return str(document.get("schema", "")).rpartition("/")[2].removesuffix(".json")


def contract_id(document: Json) -> str:
    return hex_digest(canonical({k: v for k, v in document.items() if k != "contract_id"}))


def extras_name(revision: int) -> str:
    return f"extras.r{revision}.json"


def plan_digest(texts: Mapping[str, bytes]) -> str:
    """Returns the digest of a plan's Markdown files, which an approval pins."""
    return hex_digest(b"".join(texts[name] for name in sorted(texts)))


def full_id(prefix: str, name: str) -> str:
    """Returns the id with its prefix, since users may leave out `T-`, `AC-` and `INV-`."""
    return name if name.startswith(prefix) else prefix + name


class Contract:
    """One revision of a plan. `document` must be valid.

    `extras` holds the plan file's keys that have no field in the standard's contract:
    `shared`, `generated`, `protect` and `exclusive`, and a table by id for each of `tasks`,
    `criteria` and `invariants`. Every key is optional; `drafts._extras` writes them.
    """

    def __init__(self, document: Json, extras: Json | None = None):
        self.document = document
        self.extras = extras or {}
        self.plan: str = document["plan"]
        self.revision = int(document["revision"])
        self.generation = generation_of(document)
        self.features = GENERATIONS[self.generation]
        self.tasks: dict[str, Json] = {task["id"]: task for task in document["tasks"]}
        self.criteria: dict[str, Json] = {c["id"]: c for c in document["acceptance"]["criteria"]}
        self.invariants: dict[str, Json] = {each["id"]: each for each in document["invariants"]}
        self.limits: dict[str, Json] = {
            limit["id"]: limit for limit in document["resource_envelope"]["limits"]
        }
        self.grants: list[str] = document["permissions"]["granted"]
        self.shared: list[str] = self.extras.get("shared", [])
        self.exclusive: bool = self.extras.get("exclusive", False)
        self.generated: list[str] = self.extras.get("generated", [])
        self.scheduling: Json = DEFAULT_SCHEDULING | document.get("scheduling", {})

    @cached_property
    def id(self) -> str:
        return contract_id(self.document)

    @cached_property
    def owners(self) -> dict[str, list[str]]:
        """Returns the tasks that each criterion gates."""
        owners: dict[str, list[str]] = {criterion: [] for criterion in self.criteria}
        for task in self.tasks:
            for criterion in self.checks(task):
                owners.setdefault(criterion, []).append(task)
        return owners

    @property
    def extras_digest(self) -> str | None:
        """Returns the `sha256:` digest of the extras file, which a dependency of that name pins."""
        for dependency in self.document["dependencies"]:
            if dependency["name"] == extras_name(self.revision):
                return str(dependency["detail"])
        return None

    def checks(self, task: str) -> dict[str, str]:
        """Returns the check of each of the task's criteria."""
        return {gate["criterion"]: gate["check"] for gate in self.tasks[task]["gate_intent"]}

    def surface(self, task: str) -> list[str]:
        """Returns the patterns of the task's paths, which the plan file calls `touches`."""
        return list(self.tasks[task]["touched_surface"])

    def retried_criteria(self, adaptation: Json) -> list[str]:
        """Returns the criteria that a retry names, or else all of its tasks' criteria."""
        tasks = [task for task in adaptation["affected_tasks"] if task in self.tasks]
        implied = (criterion for task in tasks for criterion in self.checks(task))
        return sorted(set(adaptation["affected_criteria"] or implied))

    def claims(self, task: str) -> dict[str, str]:
        """Returns, for each of the task's criteria, a digest of all that its evidence stands for.

        That includes the task's paths, since a gate vouches for them.
        """
        surface = sorted(set(self.surface(task)))
        return {
            name: hex_digest(
                canonical([self.criteria[name], self.extra("criteria", name), check, surface])
            )[:_CLAIM_LENGTH]
            for name, check in self.checks(task).items()
        }

    def control(self, criterion: str) -> str | None:
        """Returns the kind of the criterion's control, if it has one that we can run."""
        kind = self.criteria[criterion].get("control", {}).get("kind")
        return kind if kind in CONTROLS else None

    def accepts(self, criterion: str, trust: str) -> bool:
        return trust in self.criteria[criterion]["accepted_evidence"]

    def needs_signoff(self, criterion: str) -> bool:
        return not (self.accepts(criterion, "observed") or self.control(criterion))

    def extra(self, section: str, key: str) -> Json:
        """Returns what the plan file said about one of its `tasks`, `criteria` or `invariants`."""
        found: Json = self.extras.get(section, {}).get(key, {})
        return found

    def agent_timeout(self, task: str) -> float:
        seconds: float = self.extra("tasks", task).get("agent_timeout", AGENT_SECONDS)
        return seconds

    def invariant_check(self, invariant: str) -> str | None:
        return self.extra("invariants", invariant).get("check")

    def check_artifacts(self, criterion: str) -> list[str]:
        return list(self.extra("criteria", criterion).get("check_artifacts", ()))

    def task_named(self, name: str) -> str:
        """Returns the id of the task that a user named, with or without its `T-`."""
        task = full_id("T-", name)
        if task not in self.tasks:
            raise WrongUsage(
                f"{self.plan} has no task {task}{did_you_mean(task, self.tasks)}",
                hint="see its tasks: git dwp status",
            )
        return task

    def criterion_named(self, name: str) -> str:
        criterion = full_id("AC-", name)
        if criterion not in self.criteria:
            raise WrongUsage(
                f"{self.plan} has no criterion {criterion}{did_you_mean(criterion, self.criteria)}",
                hint="see a task's criteria: git dwp context -t TASK",
            )
        return criterion
