#!/bin/sh
# Installs git dwp for one user, in a virtual environment of its own.
set -eu

checkout=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
# shellcheck source=scripts/prerequisites.sh
. "$checkout/scripts/prerequisites.sh"

# Each is a link from the prefix to the same path in the environment.
linked="bin/git-dwp
share/man/man1/git-dwp.1
share/bash-completion/completions/git-dwp
share/zsh/site-functions/_git-dwp
share/fish/vendor_completions.d/git-dwp.fish"

usage() {
    cat <<'END'
usage: ./install.sh [--prefix DIR] [--demo | --uninstall]

  --prefix DIR   install below DIR instead of ~/.local
  --demo         install, then take a small plan to green in a temporary repository
  --uninstall    remove what was installed below the prefix

Set PYTHON to choose the Python (3.15 or newer) to use.
END
}

is_ours() {
    [ "$(readlink "$prefix/$1")" = "$environment/$1" ]
}

require_free_paths() {
    for path in $linked; do
        if [ -e "$prefix/$path" ] && ! is_ours "$path"; then
            fail "$prefix/$path is there already, and this script did not make it" \
                "remove that copy (with pipx or pip, if it is theirs), or use --prefix DIR"
        fi
    done
}

install_program() {
    require_git
    require_free_paths
    if ! mkdir -p "$prefix/lib" 2>/dev/null || [ ! -w "$prefix/lib" ]; then
        fail "cannot write to $prefix" "choose a folder of your own: $0 --prefix DIR"
    fi
    make_environment "$environment"
    echo "Installing git dwp and its libraries in $environment ..." >&2
    pip_install "$environment" "$checkout"
    for path in $linked; do
        mkdir -p "$(dirname "$prefix/$path")"
        ln -sf "$environment/$path" "$prefix/$path"
    done
    echo "Installed $("$prefix/bin/git-dwp" --version) as $prefix/bin/git-dwp"
}

advise_on_path() {
    found=$(command -v git-dwp || true)
    if [ -z "$found" ]; then
        echo "$prefix/bin is not on your PATH. Add to your profile:"
    elif [ "$(readlink "$found")" != "$environment/bin/git-dwp" ]; then
        echo "$found comes first on your PATH. To use the new copy instead:"
    else
        echo "Start in any repository with: git dwp init"
        return
    fi
    echo "  export PATH=\"$prefix/bin:\$PATH\""
}

uninstall_program() {
    if [ ! -f "$environment/pyvenv.cfg" ] && ! is_ours bin/git-dwp; then
        echo "git dwp is not installed in $prefix"
        return
    fi
    for path in $linked; do
        if is_ours "$path"; then
            rm "$prefix/$path"
        fi
    done
    rm -rf "$environment"
    echo "Removed git dwp from $prefix. Your repositories keep their plans and hooks."
}

action=install
prefix=~/.local
while [ $# -gt 0 ]; do
    case $1 in
    --prefix=*) prefix=${1#*=} ;;
    --prefix)
        prefix=${2:-}
        [ $# -lt 2 ] || shift
        ;;
    --demo | --uninstall) action=${1#--} ;;
    -h | --help) usage && exit ;;
    *) fail "there is no option $1" "see them all: $0 --help" 2 ;;
    esac
    shift
done
case $prefix in
'' | -*) fail "--prefix needs a folder" "for example: $0 --prefix ~/tools" 2 ;;
\~ | \~/*) prefix=$HOME${prefix#?} ;; # shells leave the tilde of --prefix=~/x alone
/*) ;;
*) prefix=$PWD/$prefix ;;
esac
# One spelling of the folder, so that a later run knows its own links.
if [ "$action" != uninstall ]; then
    mkdir -p "$prefix" 2>/dev/null || true
fi
prefix=$(cd "$prefix" 2>/dev/null && pwd -P || printf %s "$prefix")
environment=$prefix/lib/git-dwp

case $action in
install)
    install_program
    advise_on_path
    ;;
demo)
    install_program
    PATH=$environment/bin:$PATH sh "$checkout/examples/demo.sh"
    advise_on_path
    ;;
uninstall) uninstall_program ;;
esac
