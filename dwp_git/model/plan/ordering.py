"""Putting tasks whose surfaces overlap one after the other.

Sets are integers with one bit for each pattern of each task, so that thousands of tasks need no
comparison of every pair.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from graphlib import TopologicalSorter

from dwp_git.model.paths.patterns import ANY_DEPTH, Names, Surface, names_meet


def order_overlapping(
    surfaces: Mapping[str, Surface], prerequisites: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Returns the earlier tasks that each must also wait for, so that no two overlap in time.

    Two tasks that are already in an order, either way round, keep it. `prerequisites` has no cycle.
    """
    tasks = _Tasks(surfaces)
    before, behind = tasks.transitive_order(prerequisites)
    added: dict[str, list[str]] = {}
    earlier = 0
    for task, bits in tasks.bits.items():
        rivals = tasks.overlapping[task] & earlier & ~behind[task]
        gained = 0
        while rivals := rivals & ~(before[task] | gained):
            rival = tasks.last_in(rivals)
            while followers := rivals & behind[rival]:  # waiting for one of these implies it
                rival = tasks.last_in(followers & -followers)
            added.setdefault(task, []).insert(0, rival)
            gained |= tasks.bits[rival] | before[rival]
        if gained:
            for follower in tasks.all_in(bits | behind[task]):
                before[follower] |= gained
            for later in tasks.all_in(gained & ~earlier):
                behind[later] |= bits | behind[task]
        earlier |= bits
    return added


def unordered_overlaps(
    surfaces: Mapping[str, Surface], prerequisites: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """Returns each task that could run at the same time as one that it overlaps, with that task."""
    tasks = _Tasks(surfaces)
    before, behind = tasks.transitive_order(prerequisites)
    return {
        task: tasks.last_in(rivals)
        for task, bits in tasks.bits.items()
        if (rivals := tasks.overlapping[task] & ~(bits | before[task] | behind[task]))
    }


class _Tasks:
    """Each task as a set of bits, one for each of its patterns."""

    def __init__(self, surfaces: Mapping[str, Surface]):
        self._owners = [task for task, surface in surfaces.items() for _ in surface.patterns]
        self.bits = dict.fromkeys(surfaces, 0)
        self.overlapping = dict.fromkeys(surfaces, 0)
        patterns = [names for surface in surfaces.values() for names in surface.patterns]
        for bit, (task, met) in enumerate(
            zip(self._owners, _overlapping_patterns(patterns), strict=True)
        ):
            self.bits[task] |= 1 << bit
            self.overlapping[task] |= met

    def last_in(self, bits: int) -> str:
        return self._owners[bits.bit_length() - 1]

    def all_in(self, bits: int) -> Iterator[str]:
        while bits:
            task = self.last_in(bits)
            bits &= ~self.bits[task]
            yield task

    def transitive_order(
        self, prerequisites: Mapping[str, Sequence[str]]
    ) -> tuple[dict[str, int], dict[str, int]]:
        """Returns, for each task, all that it waits for and all that wait for it."""
        before, behind = dict.fromkeys(self.bits, 0), dict.fromkeys(self.bits, 0)
        order = list(TopologicalSorter(prerequisites).static_order())
        for task in order:
            for other in prerequisites[task]:
                before[task] |= self.bits[other] | before[other]
        for task in reversed(order):
            for other in prerequisites[task]:
                behind[other] |= self.bits[task] | behind[task]
        return before, behind


def _overlapping_patterns(patterns: list[Names]) -> list[int]:
    """Returns, for each pattern, the patterns that cover some path in common with it."""
    met = [(1 << len(patterns)) - 1] * len(patterns)
    undecided = list(range(len(patterns)))
    depth = open_ended = 0
    while undecided:
        holders: dict[str, list[int]] = defaultdict(list)
        for bit in undecided:
            if patterns[bit][depth : depth + 1] in ((), (ANY_DEPTH,)):
                open_ended |= 1 << bit
            else:
                holders[patterns[bit][depth]].append(bit)
        for name, agreeing in _agreeing(holders).items():
            for bit in holders[name]:
                met[bit] &= agreeing | open_ended
        undecided = [bit for bits in holders.values() for bit in bits]
        depth += 1
    return met


def _agreeing(holders: Mapping[str, list[int]]) -> dict[str, int]:
    """Returns, for each name at one depth, the patterns whose name there can be the same."""
    own = {name: sum(1 << bit for bit in bits) for name, bits in holders.items()}
    name_at = {bit: name for name, bits in holders.items() for bit in bits}
    starts, ends = _alike_at_one_end(own, 1), _alike_at_one_end(own, -1)
    agreeing = dict(own)
    for name in own:
        likely = starts[name] & ends[name]
        if "*" in name:  # between two wildcard names only the ends decide
            agreeing[name] |= likely
            continue
        while likely:
            wild = name_at[likely.bit_length() - 1]
            likely &= ~own[wild]
            if names_meet(name, wild):
                agreeing[name] |= own[wild]
                agreeing[wild] |= own[name]
    return agreeing


def _alike_at_one_end(own: Mapping[str, int], step: int) -> dict[str, int]:
    """Returns for each name the wildcard names that start like it; with `step` -1, that end so."""
    fixed = {name: name[::step].partition("*")[0] for name in own}
    exactly: dict[str, int] = defaultdict(int)
    longer: dict[str, int] = defaultdict(int)
    for name in own:
        if "*" in name:
            exactly[fixed[name]] |= own[name]
    lengths = set(map(len, exactly))
    alike = dict.fromkeys(own, 0)
    for name in own:
        for start in {fixed[name][:length] for length in lengths} & exactly.keys():
            alike[name] |= exactly[start]
            if "*" in name:
                longer[start] |= own[name]
    return {name: alike[name] | (longer[fixed[name]] if "*" in name else 0) for name in own}
