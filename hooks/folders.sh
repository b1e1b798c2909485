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

# Prints each argument that changed after the stamp, and what changed in one named `contracts`.
# The shell's patterns pick the files, since find would look at every other one on its way.
print_changed() {
	find "$@" \( -name contracts -o -prune \) -cnewer "$cache/stamp"
}

print_changed_stores() {
	cd -- "$stores" && print_changed "$stores" PLAN_* PLAN_*/journal.ndjson
}

# One pattern for both `*json` and `contracts`, so that each plan's folder is opened once.
print_changed_folders() {
	for dwp_folder; do
		cd -- "$dwp_folder/plans" || return
		set -- PLAN_*/*[sc][ot][ns]
		[ -e "$1" ] || [ -L "$1" ] || shift # a pattern that matches nothing stays as it is
		set -- PLAN_* "$@"
		[ -e "$1" ] || [ -L "$1" ] || shift
		print_changed "$dwp_folder" "$dwp_folder/plans" "$@" || return
	done
}

# Sets changes, one path a line: a plan's relative to its plans folder, any other absolute. Both
# sides are searched at once, the slower one first. They print in turn, so that no line is torn.
list_changes() {
	changes=$({ print_changed_folders "$@" || echo "${newline}failed"; } | {
		print_changed_stores || exit
		while IFS= read -r line; do [ "$line" != failed ] && printf '%s\n' "$line" || exit; done
	})
} 2>/dev/null

has_changed() {
	case $newline$changes$newline in *"$newline$1$newline"*) return 0 ;; esac
	return 1
}

clock_is_past() {
	echo 1<>"$cache/now" && [ "$cache/now" -nt "$1" ]
}

# Whether the stamp was made for these checkouts, and the clock has not been set back since.
stamp_applies() {
	{ IFS= read -r known <"$cache/checkouts" && echo 1<>"$cache/now"; } 2>/dev/null &&
		[ "$known" = "$*" ] && [ -e "$cache/stamp" ] && ! [ "$cache/stamp" -nt "$cache/now" ]
}

# Tells these checkouts' plans folders from any others, since moving a folder leaves the ctime of
# its files alone.
identify() {
	printf '%s\n' "$*"
	for each; do set -- "$@" "$each/plans" && shift; done
	ls -diL "$@" "$stores"
}

cache_fits() {
	[ "$(cat "$cache/checkouts")" = "$(identify "$@")" ] && ! [ "$cache/stamp" -nt "$cache/now" ]
} 2>/dev/null

# Fails across file systems: another may have a coarser or slower clock.
start_cache() {
	rm -rf "$cache" && mkdir "$cache" &&
		[ "$(df -P "$cache" "$@" | awk 'NR > 1 { print $1, $NF }' | uniq | wc -l)" -eq 1 ] &&
		identify "$@" >"$cache/checkouts"
} 2>/dev/null

# Sets next_stamp to a file whose clock tick is over, if there is one. Whatever is written from
# now on then has a later ctime. A file that is still too young waits for the next commit.
choose_next_stamp() {
	set -- "$cache"/pending.*
	[ -e "$1" ] || { set -- "$cache/pending.$$" && true >"$1"; } || return
	# Linux gives a finer time to a file that was just looked at. Some shells compare whole seconds.
	if clock_is_past "$1" || clock_is_past "$1" || [ -n "$(find "$cache/now" -newer "$1")" ]; then
		next_stamp=$1
	fi
} 2>/dev/null

# Sets changes and next_stamp. The stamp is chosen first, so it is older than the list.
list_since_stamp() {
	stamp_applies "$@" || return
	choose_next_stamp
	list_changes "$@" || return
	case $newline$changes in *"$newline"/*) cache_fits "$@" ;; esac
}

list_every_plan() {
	next_stamp=''
	if cache_fits "$@" || start_cache "$@"; then choose_next_stamp; fi
	changes=$(cd -- "$stores" && printf '%s\n' PLAN_*)
}

# Compares what changed in the folder $1 with plan $2's store.
folder_is_sealed() {
	[ ! -L "$1" ] && [ ! -L "$1/contracts" ] || return 1
	for file in "$1"/*json "$1"/contracts/*.json "$1"/contracts/.*json; do
		name=${file#"$1"/}
		if { [ -e "$file" ] || [ -L "$file" ]; } && is_record_file "$name" &&
			{ has_changed "$2" || has_changed "$2/$name" || has_changed "$2/${name%/*}"; }; then
			is_sealed "$file" "$2" "$name" || return 1
		fi
	done
}

folders_are_sealed() {
	[ $# -gt 0 ] && [ -d "$stores" ] || return 0
	next_stamp='' compared=// # an absolute path names no plan
	list_since_stamp "$@" || list_every_plan "$@" || return
	[ -n "$changes" ] || return 0
	for change in $changes; do
		plan=${change%%/*}
		case $compared in *"/$plan/"*) continue ;; esac
		compared=$compared$plan/
		[ -d "$stores/$plan" ] || continue
		for dwp_folder; do folder_is_sealed "$dwp_folder/plans/$plan" "$plan" || return 1; done
	done
	[ -z "$next_stamp" ] || mv -f "$next_stamp" "$cache/stamp" 2>/dev/null || true
}
