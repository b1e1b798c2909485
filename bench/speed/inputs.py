"""Building a shape's repository from the seed, and keeping it for later runs."""

import hashlib
import re
import shutil
from pathlib import Path
from random import Random

import click

from dwp_git.model.journal.events import observation
from speed import journals, shapes, trees
from speed.calls import git
from speed.journals import History, write_to
from speed.shapes import SIGNED_TASK, Shape, plan_file, prerequisites_of
from speed.sites import Site, current_task, keep_pristine


def _recipe() -> str:
    """Returns a digest of the code that builds the inputs. Any later version opens their plans."""
    files = [Path(str(module.__file__)) for module in (journals, shapes, trees)] + [Path(__file__)]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def _build(folder: Path, shape: Shape, random: Random) -> None:
    root, file = folder / "project", folder / "plan.toml"
    trees.make_repository(root, random, shape.files, shape.commits)
    trees.set_up_dwp(root)
    git(root, "tag", "before-plans").run()
    for number in range(1, shape.plans):
        file.write_text(plan_file(random, f"earlier work {number}", [[]]))
        history = History(root, random, file)
        history.work(["T-t0"], shape.earlier_events, commits=False)
        with write_to(history.plan) as batch:
            batch.add(observation("REVIEW: clean"))
    prerequisites = prerequisites_of(random, shape.tasks - 1, chain=shape.chain)
    file.write_text(plan_file(random, "present work", prerequisites) + SIGNED_TASK)
    history = History(root, random, file)
    history.work([f"T-t{n}" for n in range(shape.tasks // 2)], shape.events, commits=True)
    git(root, "dwp", "start", "-t", current_task(shape)).run()
    keep_pristine(folder, history.plan.name)


class Inputs:
    def __init__(self, folder: Path, seed: int):
        self.folder, self.seed = folder, seed
        self._sites: dict[Shape, Site] = {}

    def site(self, shape: Shape) -> Site:
        if shape not in self._sites:
            self._sites[shape] = Site(self._built(shape), shape)
        return self._sites[shape]

    def rewind(self) -> None:
        for site in self._sites.values():
            site.rewind()

    def _built(self, shape: Shape) -> Path:
        folder = self.folder / re.sub(r"\W+", "-", shape.name)
        stamp, wanted = folder / "built", f"{self.seed} {_recipe()}"
        if not stamp.exists() or stamp.read_text() != wanted:
            click.echo(f"building the input '{shape.name}': {shape.describe()}", err=True)
            shutil.rmtree(folder, ignore_errors=True)
            _build(folder, shape, Random(self.seed))
            stamp.write_text(wanted)
        return folder
