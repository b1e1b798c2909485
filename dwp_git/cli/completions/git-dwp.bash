# shellcheck shell=bash
# Git's own completion calls this after `git dwp`, and sets the variables that it reads.
# shellcheck disable=SC2154
_git_dwp() {
    local before=() index found
    for ((index = ${__git_cmd_idx:-1} + 1; index < cword; index++)); do
        before+=("${words[index]}")
    done
    found=$(__git dwp completion bash --suggest -- "${before[@]}" "$cur")
    # With nothing to suggest, the shell offers file names.
    if [[ -n $found ]]; then
        __gitcomp_nl "$found" "" "${cur#--*=}"
    fi
}
