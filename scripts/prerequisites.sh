# shellcheck shell=sh
# What install.sh, the tests and the benchmarks all need: git, Python and a virtual environment.

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit "${3:-1}"
}

require_git() {
    version=$(git --version 2>/dev/null) ||
        fail "git is not on PATH" "install git 2.39 or newer"
    case ${version#git version } in
    [01].* | 2.[0-9].* | 2.[12][0-9].* | 2.3[0-8].*)
        fail "$version is too old" "install git 2.39 or newer" ;;
    esac
}

is_new_enough() {
    "$1" -I -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null
}

# Sets $python. A system's python3 is often older than another that stands beside it.
find_python() {
    found=
    if [ -n "${PYTHON:-}" ]; then
        set -- "$PYTHON"
    else
        set -- python3 python3.15 python
    fi
    for python; do
        if is_new_enough "$python"; then
            return
        fi
        found=${found:-$("$python" --version 2>/dev/null || true)}
    done
    way_out="install Python 3.15 or newer, or name one: PYTHON=/path/to/python3 $0"
    [ -z "$found" ] || fail "$found is too old" "$way_out"
    fail "no Python was found (tried: $*)" "$way_out"
}

# Makes a virtual environment at $1, unless one that works is there.
make_environment() {
    if is_new_enough "$1/bin/python" && "$1/bin/python" -I -c 'import pip' 2>/dev/null; then
        return
    fi
    # What is there is about to be deleted.
    if [ -d "$1" ] && [ ! -f "$1/pyvenv.cfg" ] && [ -n "$(ls -A "$1")" ]; then
        fail "$1 holds files, and is no virtual environment" "move that folder away, and try again"
    fi
    find_python
    "$python" -I -c 'import venv, ensurepip' 2>/dev/null ||
        fail "$python lacks its venv module" \
            "install it; on Debian and Ubuntu: sudo apt-get install python3-venv"
    "$python" -I -m venv --clear "$1" ||
        fail "cannot make a virtual environment in $1" "mend what is named above, and try again"
}

# Installs into the environment at $1, and shows pip's output only if it fails.
# Isolated, so that PYTHONPATH cannot make a dependency look installed.
pip_install() {
    environment=$1
    shift
    said=$("$environment/bin/python" -I -m pip install --no-user --no-input --compile \
        --disable-pip-version-check "$@" 2>&1) || {
        printf '%s\n' "$said" | tail -n 25 >&2
        fail "pip could not install git dwp and its libraries" \
            "check that pip reaches your package index, and try again"
    }
}
