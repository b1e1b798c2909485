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

measure() {
	size=$(exec wc -c <"$1") && size=${size##* }
}

# Whether the file $1 is how the file $2 begins.
is_prefix() {
	cmp -s "$1" "$2" && return
	measure "$1" || return
	[ "$size" -eq 0 ] || head -c "$size" "$2" 2>/dev/null | cmp -s "$1" -
}

# Whether the journal $1 ends within plan $2's last seal. A copy is written after the seal, so it
# is measured before.
is_within_seal() {
	measure "$1" && seal=$(exec tail -n 1 "$stores/$2/seals") && [ "$size" -le "${seal%% *}" ]
} 2>/dev/null

# Whether the file $1 holds only sealed bytes of plan $2's file $3.
is_sealed() {
	[ -f "$1" ] && [ ! -L "$1" ] && [ -f "$stores/$2/$3" ] || return 1
	[ "$3" != journal.ndjson ] || is_within_seal "$1" "$2" || return 1
	is_prefix "$1" "$stores/$2/$3"
}
