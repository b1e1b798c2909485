#!/bin/sh
# Takes a wish to a verified branch in a temporary repository, with a scripted agent.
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

cp -R "$examples/shop" "$examples/answers" "$examples/agent.sh" "$examples/plan.toml" "$scratch"
chmod -R u+w "$scratch"
chmod +x "$scratch/agent.sh"
cd "$scratch/shop"
git init --quiet --initial-branch main
git add --all
git commit --quiet --message "Start the shop"

agent=$scratch/agent.sh
git config --global dwp.agent scripted
git config --global dwp.agent.scripted.command "'$agent'"
git config --global dwp.reviewer scripted

say "A small project, and a wish. A script stands in for the coding agent."
show 'git dwp init --enable local'
show 'git add --all && git commit --quiet --message "Set up git dwp"'
show 'git dwp plan "Export the orders from the command line"'
show 'git dwp create plan.toml'

say "Three tasks run, and are checked, side by side. The agent of T-csv says that" \
    "all tests pass. Its gate finds otherwise, so that candidate is rejected, and" \
    "the agent tries again. The agent of T-total asks a question."
show 'git dwp run --checks 3' || [ $? = 4 ]

say "Answer it, and run again. The run ends with a review of the whole change."
show 'git dwp retry -t total -m "No tax"'
show 'git dwp run'

say "The branch has only ever held commits that passed."
show 'git reflog --format=%s main'
show 'python3 -m shop csv'
show 'git dwp verify --range HEAD~5..HEAD --require-proof'
show 'git dwp report | head -n 14'

say "Last, a forged line in the record. The next commit is refused."
show "echo '{\"exit_code\":0}' >> $(echo .dwp/plans/*/journal.ndjson)"
if show 'git commit --allow-empty --message "All done, honestly"'; then
    echo "error: the guard should have refused that commit" >&2
    exit 1
fi
