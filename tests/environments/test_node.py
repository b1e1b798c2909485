import json

import pytest

from support.checkouts import contents, require
from support.ecosystems import check, commit_aside, write_tarball


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_a_workspace_tests_its_own_packages_with_the_declared_dependencies(
    repo, tmp_path, monkeypatch, manager
):
    require(manager)
    monkeypatch.setenv("npm_config_offline", "true")
    monkeypatch.setenv("npm_config_update_notifier", "false")
    tool, extra = (write_tarball(tmp_path / f"{name}.tgz", name) for name in ("tool", "extra"))
    needs = {"core": "*" if manager == "npm" else "workspace:*"}
    root = {"name": "root", "workspaces": ["packages/*"], "devDependencies": {"tool": tool}}
    repo.write("package.json", json.dumps(root))
    if manager == "pnpm":
        repo.write("pnpm-workspace.yaml", "packages: [packages/*]\n")
    repo.write("packages/core/package.json", '{"name": "core", "version": "1.0.0"}')
    repo.write("packages/core/index.js", "module.exports = 'first'")
    repo.write("packages/app/package.json", json.dumps({"name": "app", "dependencies": needs}))
    repo.write(".gitignore", "node_modules\n")
    repo.run(manager, "install")
    repo.commit()
    before = contents(repo.root)

    changed = commit_aside(repo, {"packages/core/index.js": "module.exports = 'second'"})
    test = "node_modules/.bin/tool && cd packages/app && node -p 'require(\"core\")'"
    assert check(repo, changed, test) == "tool\nsecond"
    check(repo, changed, f"! grep -r {repo.root}/ node_modules/.bin/")
    check(repo, changed, f"echo broken >node_modules/tool/run.sh && {manager} remove tool")
    assert check(repo, "HEAD", test) == "tool\nfirst"

    more = json.dumps({"name": "app", "dependencies": needs | {"extra": extra}})
    added = commit_aside(repo, {"packages/app/package.json": more})
    test = "git status --porcelain && cd packages/app && node -p 'require(\"extra\")'"
    assert check(repo, added, test) == "extra"
    check(repo, "HEAD", test, expect=1)
    assert contents(repo.root) == before
