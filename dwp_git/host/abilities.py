"""What this host can do: its own abilities, and those of each addon that is on and usable."""

from typing import NamedTuple

from dwp_git import notices
from dwp_git.errors import WrongUsage
from dwp_git.host.config import Config, load_config
from dwp_git.host.descriptors import Descriptor, load_descriptor
from dwp_git.host.detection import Undetected, Unusable, detect
from dwp_git.host.names import ABILITIES, require_known
from dwp_git.model.canonical import Json


class Addon(NamedTuple):
    """An enabled addon. `state` is `active`, `deferred` or `failed`."""

    key: str
    state: str
    reason: str | None
    descriptor: Descriptor | None

    @property
    def problem(self) -> str | None:
        failed = self.state == "failed"
        return f"the addon {self.key} is enabled but not usable: {self.reason}" if failed else None


class Abilities:
    def __init__(self, host: dict[str, bool], addons: list[Addon]):
        self.addons = addons
        self.enabled = [addon.key for addon in addons]
        self.sources = {name: ["host"] if host.get(name) else [] for name in ABILITIES}
        self._transports: dict[str, str] = {}
        for key, state, _, descriptor in addons:
            if descriptor and descriptor.transport:
                self._transports[key] = descriptor.transport
            if descriptor and state == "active":
                for name in descriptor.abilities:
                    self.sources[name].append(f"addon:{key}")
        self.enabled_transports = list(self._transports)

    def has(self, name: str) -> bool:
        return bool(self.sources[name])

    def warn_of_failures(self, ability: str | None = None) -> None:
        """Warns of each failed addon, or only of those that would have provided `ability`."""
        for addon in self.addons:
            provides = addon.descriptor and ability in addon.descriptor.abilities
            if addon.problem and (ability is None or provides):
                notices.warn(addon.problem)

    def transport_of(self, key: str) -> str | None:
        return self._transports.get(key)


def effective_abilities(root: str, caps: Json | None = None) -> Abilities:
    """Returns the abilities after running each enabled addon's detection command.

    It warns of no failed addon: that is for the caller which needs the addon.
    """
    config = load_config(root)
    return Abilities(_host(config, caps), examine_addons(config, root))


def declared_abilities(root: str, caps: Json | None = None) -> Abilities:
    """Returns the abilities as if every enabled addon were detected. Admit no write on these."""
    config = load_config(root)
    return Abilities(_host(config, caps), declared_addons(config))


def declared_addons(config: Config) -> list[Addon]:
    addons = []
    for key in config.enabled:
        try:
            addons.append(Addon(key, "active", None, load_descriptor(key)))
        except ValueError as error:
            notices.warn(str(error))
    return addons


def enabled_transports(root: str) -> list[str]:
    """Returns the enabled addons that have a transport, without running any of them."""
    return declared_abilities(root).enabled_transports


def examine_addons(config: Config, root: str) -> list[Addon]:
    return [_examine(key, config.addons[key].value.get("note"), root) for key in config.enabled]


def _examine(key: str, note: str | None, root: str) -> Addon:
    try:
        descriptor = load_descriptor(key)
    except ValueError as error:
        return Addon(key, "failed", str(error), None)
    try:
        detect(descriptor, root)
    except Unusable as error:
        if note and isinstance(error, Undetected):
            return Addon(key, "deferred", note, descriptor)
        return Addon(key, "failed", str(error), descriptor)
    return Addon(key, "active", None, descriptor)


def _host(config: Config, caps: Json | None) -> dict[str, bool]:
    for name, value in (caps or {}).items():
        require_known("ability", name, ABILITIES)
        if not isinstance(value, bool):
            raise WrongUsage(
                f"in --caps, {name} must be true or false",
                hint=f"""for example: --caps '{{"{name}": true}}'""",
            )
    return {name: decision.value for name, decision in config.host.items()} | (caps or {})
