"""A record that has just been verified, for whoever must not trust a cache."""

from typing import NamedTuple

from dwp_git.errors import RecordInvalid
from dwp_git.git.repository import Repository
from dwp_git.git.streams import AS_STORED
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.rules.obstacles import record_statement
from dwp_git.record.store.checkpoints import Checkpoint
from dwp_git.record.store.files import Seal, Store
from dwp_git.record.verify.store import Verified, verify_store

_SIGNATURES = {
    "N": "it is not signed, or gpg.ssh.allowedSignersFile is not set",
    "U": "its key is not one that git trusts",
    "B": "its signature is bad",
    "X": "its signature has expired",
    "Y": "its key has expired",
    "R": "its key is revoked",
}


class VerifiedRecord(NamedTuple):
    store: Store
    verified: Verified

    @property
    def seal(self) -> Seal:
        return self.verified.seal

    @property
    def contract(self) -> Contract:
        return self.verified.contracts[-1]

    @property
    def state(self) -> State:
        return self.verified.state


def verified_record(store: Store) -> VerifiedRecord:
    return VerifiedRecord(store, verify_store(store))


def require_signed(repo: Repository, name: str, latest: Checkpoint | None) -> str:
    """Returns a remark on who signed the latest checkpoint, which vouches for all that it holds."""
    if latest is None:
        raise RecordInvalid(f"{name} has no checkpoint, so no signature", hint="git dwp sync")
    listing = ("log", "--no-show-signature", "--no-notes", "--format=%G? %GS", latest.commit)
    rows = repo.git.text(*listing, "--", env=AS_STORED).split("\n")
    status, _, signer = rows[0].partition(" ")
    if status != "G":
        problem = _SIGNATURES.get(status, "git cannot check its signature")
        vouch = f"{record_statement('Vouched for')} --plan {name} && git dwp sync"
        raise RecordInvalid(
            f"the latest checkpoint of {name} is not signed by a trusted key",
            details=[f"{latest.commit[:12]}: {problem}"],
            hint=f"somebody whose clone signs with a trusted key can vouch for it: {vouch}",
        )
    if unsigned := sum(not row.startswith("G") for row in rows):
        return f"signed by {signer}, over {unsigned} of {len(rows)} checkpoints that were not"
    return f"signed by {signer}"
