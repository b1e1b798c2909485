"""Rust and Go: build caches are warm, and never mix two worktrees' code."""

import os
from pathlib import Path

import pytest

from support.checkouts import contents, require
from support.ecosystems import check, commit_aside
from support.project import MACHINE_ENVIRONMENT

GO_MAIN = 'package main\n\nimport "shop/tax"\n\nfunc main() { println("%s", tax.Rate) }\n'


def rust_main(word):
    return f'fn main() {{ println!("{word} {{}}", tax::RATE); }}\n'


@pytest.mark.parametrize("shared_target", [False, True])
def test_cargo_rebuilds_the_project_and_not_its_dependencies(
    repo, tmp_path, monkeypatch, shared_target
):
    require("cargo")
    toolchains = MACHINE_ENVIRONMENT.get("RUSTUP_HOME", f"{MACHINE_ENVIRONMENT['HOME']}/.rustup")
    monkeypatch.setenv("RUSTUP_HOME", toolchains)
    config = '[source.crates-io]\nreplace-with = "local"\n[source.local]\ndirectory = "crates"\n'
    repo.write(
        "../home/.cargo/config.toml", config + "[build]\ntarget-dir = 'all'\n" * shared_target
    )
    repo.write("../home/crates/tax/Cargo.toml", '[package]\nname = "tax"\nversion = "1.0.0"\n')
    repo.write("../home/crates/tax/src/lib.rs", "pub const RATE: u8 = 7;\n")
    repo.write("../home/crates/tax/.cargo-checksum.json", '{"files": {}}')
    repo.write(
        "Cargo.toml", '[package]\nname = "shop"\nversion = "1.0.0"\n[dependencies]\ntax = "1"'
    )
    repo.write("src/main.rs", rust_main("first"))
    repo.write(".gitignore", "" if shared_target else "target\n")
    repo.run("cargo", "build")
    repo.commit()
    target = tmp_path / "home/all" if shared_target else repo.root / "target"
    before = contents(target)
    # Sources that look older than the user's build must not pass for built.
    command = "touch -t 200001010000 src/main.rs && cargo run && git status --porcelain"
    said = check(repo, commit_aside(repo, {"src/main.rs": rust_main("second")}), command)
    assert said.endswith("second 7")
    assert "Compiling tax" not in said
    assert contents(target) == before


def test_go_installs_programs_for_one_check_only(repo):
    repo.write("go.mod", "module shop\n")
    repo.commit()
    programs = Path(check(repo, "HEAD", 'mkdir -p "$GOBIN"; touch "$GOBIN/shop"; echo "$GOBIN"'))
    assert not programs.is_relative_to(os.environ["HOME"])
    assert check(repo, "HEAD", 'test ! -e "$GOBIN/shop" && echo "${PATH%%:*}"') == str(programs)


def test_go_tests_each_worktrees_code_with_the_users_build_cache(repo):
    require("go")
    repo.write("go.mod", "module shop\n\ngo 1.18\n")
    repo.write("tax/tax.go", "package tax\n\nconst Rate = 7\n")
    repo.write("main.go", GO_MAIN % "first")
    first, second = repo.commit(), commit_aside(repo, {"main.go": GO_MAIN % "other"})
    cache = repo.run("go", "env", "GOCACHE").stdout.strip()
    command = "go install && shop && go env GOCACHE && git status --porcelain"
    for commit, word in (first, "first"), (second, "other"), (first, "first"):
        assert check(repo, commit, command).split() == [word, "7", cache]
    assert not Path.home().joinpath("go/bin").exists()
