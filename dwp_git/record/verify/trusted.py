"""A record that has just been verified, for whoever must not trust a cache."""

from typing import NamedTuple

from dwp_git.errors import RecordInvalid
from dwp_git.git.repository import Repository
from dwp_git.git.streams import AS_STORED
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract
from dwp_git.record.store.checkpoints import REFS, Checkpoint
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


def require_signed(repo: Repository, name: str, latest: Checkpoint | None) -> list[str]:
    """The signers. Each checkpoint must be signed, or an honest one could cover a forged one."""
    if latest is None:
        raise RecordInvalid(f"{name} has no checkpoint, so no signature", hint="git dwp sync")
    listing = ("log", "--no-show-signature", "--no-notes", "--format=%H %G? %GS", latest.commit)
    rows = [row.split(" ", 2) for row in repo.git.text(*listing, "--", env=AS_STORED).split("\n")]
    if faults := [(commit, status) for commit, status, _ in rows if status != "G"]:
        raise RecordInvalid(
            f"{name} has checkpoints that are not signed by a trusted key",
            details=[
                f"{commit[:12]}: {_SIGNATURES.get(status, 'git cannot check its signature')}"
                for commit, status in faults[:10]
            ],
            hint=f"see what git makes of them: git log --show-signature {REFS}{name}",
        )
    return sorted({signer for _, _, signer in rows})
