# shellcheck shell=sh disable=SC2154,SC3013
# Do the plan folders of all checkouts hold only sealed bytes? Sourced by `guard`.
#
# Reading every journal would take too long. So the file `stamp` stands for "all was equal at a
# moment after my mtime", and only files with a later ctime are read again. Every write, rename
# and utime call sets the ctime, and no call sets it back.

cache=$common/dwp/guard-cache

# Runs a command with one more argument for each of the user's checkouts that has plans.
with_checkouts() {
	case $common in */.git) main_checkout=${common%/.git} ;; esac
	[ -f "$git_dir/commondir" ] || main_checkout=$top
	if [ -n "$main_checkout" ] && [ -d "$main_checkout/.dwp/plans" ]; then
		set -- "$@" "$main_checkout/.dwp"
	fi
	for admin in "$common"/worktrees/*; do
		# What a delegate does to its own copy never lands, and must not block the user.
		[ ! -e "$common/dwp/pool/${admin##*/}.json" ] || continue
		if [ "$admin" -ef "$git_dir" ]; then
			checkout=$top
		else
			{ IFS= read -r checkout <"$admin/gitdir"; } 2>/dev/null || continue
			case $checkout in /*) ;; *) checkout=$admin/$checkout ;; esac
			checkout=${checkout%/.git}
		fi
		if [ -d "$checkout/.dwp/plans" ]; then set -- "$@" "$checkout/.dwp"; fi
	done
	"$@"
}

# Sets changes to what changed after the stamp, one path a line: folders and record files below
# the arguments, and the stores and their journals. Opening a folder costs most, so few are opened.
list_changes() {
	changes=$(LC_ALL=C exec find -L "$@" "$stores"/*/. "$stores"/*/journal.ndjson \
		\( -name '*json' -o -name 'PLAN_*' -o -name contracts -o -name plans -o -name .dwp -o \
		-prune -name . \) -cnewer "$cache/stamp" -print 2>/dev/null)
}

# Whether the stamp was made for these checkouts, and the clock has not been set back since.
stamp_applies() {
	{ IFS= read -r known <"$cache/checkouts" && echo 1<>"$cache/now"; } 2>/dev/null &&
		[ "$known" = "$*" ] && [ -e "$cache/stamp" ] && ! [ "$cache/stamp" -nt "$cache/now" ]
}

# Starts again when a plans folder is no longer the same one, since moving a folder leaves the
# ctime of its files alone. Fails across file systems: another may have a coarser or slower clock.
prepare_cache() {
	case $changes$newline in everything* | */.dwp"$newline"* | */plans"$newline"*) ;; *) return 0 ;; esac
	# shellcheck disable=SC2012 # Only the inode numbers matter.
	inodes=$(for each; do set -- "$@" "$each/plans" && shift; done && ls -diL "$@" "$stores")
	[ "$(cat "$cache/checkouts")" = "$*$newline$inodes" ] && ! [ "$cache/stamp" -nt "$cache/now" ] &&
		return
	rm -rf "$cache" && mkdir "$cache" &&
		[ "$(df -P "$cache" "$@" | awk 'NR > 1 { print $1, $NF }' | uniq | wc -l)" -eq 1 ] &&
		printf '%s\n' "$*" "$inodes" >"$cache/checkouts"
} 2>/dev/null

# Sets next_stamp to a file whose clock tick is over, if there is one. Whatever is written from
# now on then has a later ctime. A file that is still too young waits for the next commit.
choose_next_stamp() {
	set -- "$cache"/pending.*
	[ -e "$1" ] || { set -- "$cache/pending.$$" && true >"$1"; } || return
	echo 1<>"$cache/now" || return
	# Some shells compare whole seconds only.
	if [ "$cache/now" -nt "$1" ] || {
		ticked=$(find "$cache/now" -newer "$1") && echo 1<>"$cache/now" &&
			{ [ -n "$ticked" ] || [ "$cache/now" -nt "$1" ]; }
	}; then next_stamp=$1; fi
} 2>/dev/null

has_changed() {
	case $changes$newline in everything* | *"/plans/$1$newline"*) return 0 ;; esac
	return 1
}

# Compares what changed in the folder $1 with plan $2's store.
folder_is_sealed() {
	[ ! -L "$1" ] && [ ! -L "$1/contracts" ] || return 1
	case $changes in everything | *"/plans/$2"*) ;; *) return 0 ;; esac
	for file in "$1"/*json "$1"/contracts/*.json; do
		name=${file#"$1"/}
		if { [ -e "$file" ] || [ -L "$file" ]; } && is_record_file "$name" && {
			has_changed "$2" || has_changed "$2/." || has_changed "$2/$name" ||
				has_changed "$2/${name%/*}"
		}; then
			is_sealed "$file" "$2" "$name" || return 1
		fi
	done
}

folders_are_sealed() {
	[ $# -gt 0 ] && [ -d "$stores" ] || return 0
	stamp_applies "$@" && list_changes "$@" || changes=everything
	[ -n "$changes" ] || return 0
	next_stamp=''
	if prepare_cache "$@"; then choose_next_stamp; fi
	# The next stamp may be newer than the first list.
	stamp_applies "$@" && list_changes "$@" || changes=everything
	for dwp_folder; do
		for store in "$stores"/*; do
			plan=${store##*/}
			folder_is_sealed "$dwp_folder/plans/$plan" "$plan" || return 1
		done
	done
	[ -z "$next_stamp" ] || mv -f "$next_stamp" "$cache/stamp" 2>/dev/null || true
}
