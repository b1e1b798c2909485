"""Real projects from the registries, one for each installer, and three changes to each."""

from typing import NamedTuple


class RealProject(NamedTuple):
    installer: str
    fetch: str  # fills the current folder
    install: str  # as the project's README says; it also makes any lock file
    reinstall: str  # the same in a new worktree, from the lock file
    test: str
    right: str
    wrong: str
    add_dependency: str
    use_dependency: str
    environment: str = "."  # the user's environment as a shell word, if it lies outside the project
    activate: str = "true"
    build: str = ""  # the part of `reinstall` that our worktree has yet to do, and is timed with


def _sdist(name: str, version: str) -> str:
    return (
        f"python -m pip download -q --no-deps --no-binary {name} {name}=={version} && "
        "tar xzf *.tar.gz --no-same-owner --strip-components 1 && "
        "rm -rf *.tar.gz PKG-INFO src/*.egg-info"
    )


def _npm_package(spec: str, folder: str = ".", members: str = "") -> str:
    return (
        f"npm pack --silent {spec} && mkdir -p {folder} && echo node_modules >.gitignore && "
        f"tar xzf *.tgz --no-same-owner --strip-components 1 -C {folder} {members} && rm *.tgz"
    )


def _replace(old: str, new: str, file: str) -> str:
    return f"grep -q '{old}' {file} && perl -pi -e 's/{old}/{new}/' {file}"


# zod's package has its sources and tests, without the workspace that they come from.
_ZOD_WORKSPACE = """
echo 'packages: [packages/*]' >pnpm-workspace.yaml
echo '{"private": true, "type": "module", "devDependencies":
  {"vitest": "5", "typescript": "7", "@types/node": "26"}}' >package.json
echo '{"include": ["packages/app"], "compilerOptions": {"strict": true, "noEmit": true,
  "module": "nodenext", "target": "es2022", "skipLibCheck": true}}' >tsconfig.json
echo '{"name": "zod", "version": "4.0.0", "type": "module",
  "exports": {"./v3": "./src/v3/index.ts"}}' >packages/zod/package.json
mkdir packages/app
echo '{"name": "app", "type": "module", "dependencies": {"zod": "workspace:*"}}' \
  >packages/app/package.json
cp packages/zod/src/v3/tests/nan.test.ts packages/app/
"""
_DEBIAN_CRATE = """
cp -R /usr/share/cargo/registry/serde_urlencoded-*/. . && rm .cargo-checksum.json && mkdir .cargo
printf '[source.crates-io]\\nreplace-with = "debian"\\n[source.debian]\\n' >.cargo/config.toml
echo 'directory = "/usr/share/cargo/registry"' >>.cargo/config.toml
echo target >.gitignore
"""

PROJECTS = {
    "humanize": RealProject(
        installer="uv",
        fetch=_sdist("humanize", "4.17.0"),
        install="uv sync -q --extra tests",
        reinstall="uv sync -q --frozen --extra tests",
        test="uv run pytest -q tests/test_filesize.py tests/test_i18n.py",
        right="echo '# Sizes.' >>src/humanize/filesize.py",
        wrong=_replace("Bytes", "Octets", "src/humanize/filesize.py"),
        add_dependency="uv add -q iniparse",
        use_dependency="uv run python -c 'import iniparse'",
    ),
    "markupsafe": RealProject(
        installer="pip",
        fetch=_sdist("markupsafe", "3.0.4")
        + " && rm uv.lock && printf '%s\\n' __pycache__ '*.so' '*.egg-info' >.gitignore",
        install='python -m venv "$PWD-env" && "$PWD-env/bin/pip" install -q -e . pytest',
        reinstall="python -m venv .venv && .venv/bin/pip install -q -e . pytest",
        test="python -c 'import markupsafe._speedups' && pytest -q",
        right="echo '# Safe.' >>src/markupsafe/__init__.py",
        wrong=_replace("= .g.;", "= 120;", "src/markupsafe/_speedups.c"),
        add_dependency=_replace("^.project.$", '$&\\ndependencies = ["six"]', "pyproject.toml"),
        use_dependency="python -c 'import six'",
        environment='"$PWD-env"',
        activate='. "$PWD-env/bin/activate"',
    ),
    "tomlkit": RealProject(
        installer="Poetry",
        fetch=_sdist("tomlkit", "0.15.3") + " && echo __pycache__ >.gitignore",
        install="poetry install -q",
        reinstall="POETRY_VIRTUALENVS_IN_PROJECT=true poetry install -q",
        test="poetry run pytest -q tests/test_api.py",
        right="echo '# Items.' >>tomlkit/api.py",
        wrong=_replace("return Table", "return str", "tomlkit/api.py"),
        add_dependency="poetry add -q iniparse",
        use_dependency="poetry run python -c 'import iniparse'",
        environment='"$(poetry env info --path)"',
    ),
    "fast-uri": RealProject(
        installer="npm",
        fetch=_npm_package("fast-uri@4.2.4") + " && echo ignore-scripts=true >.npmrc",
        install="npm install --silent --no-audit",
        reinstall="npm ci --silent --no-audit --prefer-offline",
        test="npm test",
        right="echo '// URIs.' >>index.js",
        wrong=_replace("toLowerCase", "toUpperCase", "index.js"),
        add_dependency="npm install --silent --no-audit left-pad",
        use_dependency="node -r left-pad -e 0",
    ),
    "zod": RealProject(
        installer="pnpm",
        fetch=_npm_package("zod@4.6.7", "packages/zod", "package/src") + _ZOD_WORKSPACE,
        install="pnpm install --silent",
        reinstall="pnpm install --silent --frozen-lockfile --prefer-offline",
        test="pnpm exec vitest run packages/app && pnpm exec tsc",
        right="echo '// Types.' >>packages/zod/src/v3/types.ts",
        wrong=_replace(
            "!== ZodParsedType.nan", "=== ZodParsedType.nan", "packages/zod/src/v3/types.ts"
        ),
        add_dependency="pnpm --silent --filter app add left-pad",
        use_dependency="cd packages/app && node -r left-pad -e 0",
    ),
    "serde_urlencoded": RealProject(
        installer="cargo",
        fetch=_DEBIAN_CRATE,
        install="cargo test -q --no-run",
        reinstall="cargo test -q --no-run",
        build="cargo test -q --no-run",
        test="cargo test -q --test test_serialize",
        right="echo '// Forms.' >>src/lib.rs",
        wrong=_replace('"true"', '"yes"', "src/ser/part.rs"),
        add_dependency="printf '[dependencies.semver]\\nversion = \"1\"\\n' >>Cargo.toml && "
        "echo 'pub use semver;' >>src/lib.rs && cargo metadata >/dev/null",
        use_dependency="grep -q semver src/lib.rs",
    ),
}
# The workspace around zod is ours and has three dependencies, so pnpm also gets a whole project.
PROJECTS["fast-uri-pnpm"] = PROJECTS["fast-uri"]._replace(
    installer="pnpm",
    fetch=_npm_package("fast-uri@4.2.4") + " && echo 'ignoreScripts: true' >pnpm-workspace.yaml",
    install="pnpm install --silent",
    reinstall="pnpm install --silent --frozen-lockfile --prefer-offline",
    test="pnpm test",
    add_dependency="pnpm --silent add left-pad",
)
