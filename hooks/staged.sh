# shellcheck shell=sh disable=SC2154
# Does the index only add sealed bytes to the record files of each parent? Sourced by `guard`.

# Whether the blob $2 is sealed, and extends the blob $1, at the path $3.
change_is_sealed() {
	path=${3#.dwp/plans/}
	case $path in */*) is_record_file "${path#*/}" || return 0 ;; *) return 0 ;; esac
	# Of another tool's plan, only the journals are our business.
	case $path in *.ndjson) ;; *) [ -d "$stores/${path%%/*}" ] || return 0 ;; esac
	git cat-file blob "$2" >"$blob" && is_sealed "$blob" "${path%%/*}" "${path#*/}" || return 1
	# Only a journal may be behind the store.
	[ "${path#*/}" = journal.ndjson ] || cmp -s "$blob" "$stores/$path" || return 1
	case $1 in *[!0]*) ;; *) return 0 ;; esac
	old_size=$(git cat-file -s "$1") &&
		[ "$(head -c "$old_size" "$blob" | git hash-object --stdin)" = "$1" ]
} 2>/dev/null

# Compares the index with the commit or tree $1.
extends_parent() {
	staged=$(git diff-index --cached --ita-invisible-in-index "$1" -- .dwp/plans 2>/dev/null) ||
		return 2
	[ -n "$staged" ] || return 0
	blob=$common/dwp/staged.$$
	printf '%s\n' "$staged" | while read -r _ mode old new _ path; do
		# git quotes an unusual path; those, and links, are for the tool to judge.
		case $mode$path in 120000* | 160000* | ??????\"*json\") exit 1 ;; esac
		change_is_sealed "$old" "$new" "$path" || exit 1
	done
	verdict=$?
	rm -f "$blob"
	return $verdict
}

# A merge that is still running has not written MERGE_HEAD, but names its heads in variables.
merged_heads() {
	if [ "$event" = pre-merge-commit ]; then
		env | sed -n 's/^GITHEAD_\([0-9a-f]*\)=.*/\1/p'
	else
		cat "$git_dir/MERGE_HEAD"
	fi
}

staged_is_sealed() {
	extends_parent HEAD
	case $? in
	1) return 1 ;;
	2) extends_parent "$(git hash-object -t tree /dev/null)" || return 1 ;;
	esac
	is_merge || return 0
	for head in $(merged_heads); do extends_parent "$head" || return 1; done
}
