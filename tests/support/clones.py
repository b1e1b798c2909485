"""Clones of a project that share a bare repository on disk."""

from copy import copy

WRITER = "echo done > src/writer.txt"
ROUTE = "echo done > src/route.txt"
DOCS = "mkdir -p docs && echo done > docs/export.txt"
NAME = "PLAN_001_csv_export"
CHECKPOINT = f"refs/dwp/plans/{NAME}"
NOTES = "refs/notes/dwp"


def beside(project, name):
    """A repository in a sibling folder, driven in the same way."""
    other = copy(project)
    other.root = project.root.with_name(name)
    return other


def publish(project, *init_options):
    """Gives the project an `origin` that has its branch, and returns that."""
    remote = beside(project, "remote.git")
    project.git("init", "--quiet", "--bare", *init_options, remote.root)
    project.git("remote", "add", "origin", remote.root)
    project.git("push", "--quiet", "--set-upstream", "origin", "main")
    return remote


def clone(remote, name, *options, sync=True):
    cloned = beside(remote, name)
    remote.git("clone", "--quiet", *options, f"file://{remote.root}", cloned.root)
    if sync:
        cloned.dwp("sync")
    return cloned


def refs(repository, *prefixes):
    listed = repository.git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
    return dict(line.split() for line in listed.splitlines())


def note(project, commit="HEAD"):
    return project.git("notes", "--ref=dwp", "show", commit)


def observe(project, text, *options):
    fields = f'{{"statement": "{text}"}}'
    project.dwp("append", "--type", "observation", "--json", fields, *options)


def journal(project):
    return (project.store / "journal.ndjson").read_bytes()


def with_files(repository, parent, files):
    """A child of a checkpoint with these files replaced, as a hand-made push would bring it."""
    index = {"GIT_INDEX_FILE": str(repository.root.with_name("scratch-index"))}
    repository.git("read-tree", parent, env=index)
    for name, text in files.items():
        blob = repository.git("hash-object", "-w", "--stdin", stdin=text)
        repository.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}", env=index)
    tree = repository.git("write-tree", env=index)
    return repository.git("commit-tree", "-p", parent, "-m", "By hand", tree)


def trailers(task, delegation, plan=NAME):
    return f"DWP-Plan: {plan}\nDWP-Task: {task}\nDWP-Delegation: {delegation}"
