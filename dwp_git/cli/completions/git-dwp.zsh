#compdef git-dwp
#description hand a plan's tasks to coding agents

_git-dwp() {
    local -a found
    found=(${(f)"$(git dwp completion zsh --suggest -- \
        "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
    compset -P '--[^=]#='
    if (( $#found )); then
        _describe 'git dwp' found
    else
        _files
    fi
}

# Loaded from fpath, this file is the function's body; sourced, it only defines the function.
if [[ $funcstack[1] == _git-dwp ]]; then
    _git-dwp "$@"
fi
