# shellcheck shell=sh disable=SC2154,SC3013
# Compares the plan folders of all checkouts with the sealed stores. Sourced by `guard`.
# The number of processes does not grow with the number of plans.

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

# Prints each plan's last seal under tail's header, and `CHECKSUM SIZE PATH` for its record files.
list_stores() {
	cd -- "$common/dwp/plans" || return
	tail -n 1 ./*/seals /dev/null # a second file makes it print headers even for one plan
	cksum ./*/*json ./*/contracts/*json
}

# Prints `CHECKSUM SIZE PATH` for the JSON files and journals in the given .dwp folders, and only
# the path of a link or of anything else that is no regular file.
list_folders() {
	for dwp_folder; do
		[ ! -L "$dwp_folder" ] && [ ! -L "$dwp_folder/plans" ] && cd -- "$dwp_folder/plans" || return
		find . -name '*json' \( -type f -exec cksum {} + -o -print \) \
			-o -type l -print \
			-o -path './*/*' ! -name contracts -prune || return
	done
	echo complete
}

# Succeeds if the folders' list, on stdin, agrees with the stores' list, on descriptor 3. It skips
# other tools' plans and the user's own files, by the pattern of `layout.is_guarded`.
compare_lists() {
	awk '
		{ split($3, path, "/"); plan = path[2]; name = substr($3, length(plan) + 4) }

		stores && $1 == "==>" { split($2, path, "/"); sealed_plan = path[2]; has_store[sealed_plan]; next }
		stores && NF == 2 { sealed_size[sealed_plan] = $1; next }
		stores { stored[$0]; has_store[plan]; next }

		$0 == "complete" { complete = 1; next }
		NF != 3 || $1 !~ /^[0-9]+$/ { differs = 1 }
		!(plan in has_store) { next }
		name !~ /^(journal(-archive-[^\/]*)?\.nd|(manifest|contract|extras\.r[^\/]*|contracts\/[^\/]*)\.)json$/ { next }
		!($0 in stored) { differs = 1 }
		name == "journal.ndjson" && $2 > sealed_size[plan] + 0 { differs = 1 }

		END { exit differs || !complete }
	' stores=1 /dev/fd/3 stores=0 -
}

# Succeeds if each record file in the given .dwp folders equals its sealed copy.
folders_equal_stores() {
	[ $# -gt 0 ] && [ -d "$common/dwp/plans" ] || return 0
	list_stores | { list_folders "$@" | compare_lists; } 3<&0
} 2>/dev/null
