# shellcheck shell=sh disable=SC2154
# Comparing a copy of a record file with the sealed store. Sourced by `guard`.

stores=$common/dwp/plans

# Whether $1, a name inside a plan's folder, is part of the record.
is_record_file() {
	case $1 in
	contracts/*/*) return 1 ;;
	contracts/*.json) return 0 ;;
	*/*) return 1 ;;
	journal.ndjson | journal-archive-*.ndjson) return 0 ;;
	manifest.json | contract.json | extras.r*.json) return 0 ;;
	esac
	return 1
}

# Whether the $2 bytes of the file $1 are how the file $3 begins.
is_prefix() {
	[ "$2" -eq 0 ] || cmp -s "$1" "$3" || head -c "$2" "$3" 2>/dev/null | cmp -s "$1" -
}

# Whether the file $1 holds only sealed bytes of plan $2's file $3. Sets size.
is_sealed() {
	[ -f "$1" ] && [ ! -L "$1" ] && [ -f "$stores/$2/$3" ] || return 1
	# The copy is written after the seal, so it is measured before.
	size=$(exec wc -c <"$1") || return 1
	size=${size##* }
	if [ "$3" = journal.ndjson ]; then
		seal=$(exec tail -n 1 "$stores/$2/seals") && [ "$size" -le "${seal%% *}" ] || return 1
	fi 2>/dev/null
	is_prefix "$1" "$size" "$stores/$2/$3"
}
