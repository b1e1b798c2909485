#!/bin/sh
# Takes the plan beside this script to green in a temporary repository, with a scripted agent.
# It needs git, git-dwp and python3 on PATH.
set -eu

examples=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
scratch=$(mktemp -d "${TMPDIR:-/tmp}/git-dwp-demo.XXXXXX")
trap 'cd / && rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

# A home of its own: the user's identity, hooks and addons are neither needed nor touched.
# shellcheck disable=SC2046 # one argument for each variable
unset $(git rev-parse --local-env-vars) XDG_CONFIG_HOME XDG_STATE_HOME DWP_DELEGATION_ID
export HOME="$scratch" GIT_CONFIG_GLOBAL="$scratch/gitconfig" GIT_CONFIG_NOSYSTEM=1 GIT_PAGER=cat
git config --global user.name "Demo"
git config --global user.email demo@example.com

bold='' plain=''
if [ -t 1 ] && [ -z "${NO_COLOR:-}" ]; then
    bold=$(printf '\033[1m') plain=$(printf '\033[0m')
fi

say() {
    echo
    printf '# %s\n' "$@"
}

show() {
    printf '\n%s$ %s%s\n' "$bold" "$1" "$plain"
    eval "$1" </dev/null 2>&1
}

cp -R "$examples/shop" "$examples/answers" "$examples/agent.sh" "$scratch"
cp "$examples/plan.toml" "$scratch/shop"
chmod -R u+w "$scratch"
chmod +x "$scratch/agent.sh"
cd "$scratch/shop"
git init --quiet --initial-branch main
git add --all
git commit --quiet --message "Start the shop"

say "A small project, and a plan of five tasks. Each task has a check, its gate."
show 'git dwp init --enable local'
show 'git add --all && git commit --quiet --message "Set up git dwp"'
show 'git dwp create plan.toml'

say "The first task, step by step. The agent works in a worktree of its own."
show 'git dwp start -t price'
show 'git dwp delegate launch -t price -- ../agent.sh'
show 'git dwp delegate collect -t price --wait'
show 'git dwp delegate integrate -t price'
show 'git dwp gate -t price && git dwp complete -t price'

say "The other four in one command: three side by side, then one that needs them." \
    "The agent for T-csv says that all tests pass. Its gate finds otherwise, so" \
    "that commit is taken back, and the agent tries again."
show 'git dwp run -j 3 -- ../agent.sh'
show 'git log --oneline'
show 'python3 -m shop csv'
show 'git dwp verify'

say "Last, a forged line in the record. The next commit is refused."
show "echo '{\"exit_code\":0}' >> $(echo .dwp/plans/*/journal.ndjson)"
if show 'git commit --allow-empty --message "All done, honestly"'; then
    echo "error: the guard should have refused that commit" >&2
    exit 1
fi
