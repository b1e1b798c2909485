# shellcheck shell=sh disable=SC2154,SC3013
# Runs the user's own hook as git would have, then the guard. Sourced by `shim`.
# Every variable starts with dwp_, so that none that the user exported is changed. Lines that the
# user added to the shim come next, so only a failure may end the shell.

dwp_annex=$dwp_folder.dwp

# The displaced hook keeps its name in the annex, a folder beside the hooks folder and as deep.
# Links give it its old neighbours, and what it writes beside itself goes to the real folder.
dwp_mirror() {
	for dwp_file in "$dwp_annex"/* "$dwp_annex"/.[!.]*; do
		dwp_name=${dwp_file##*/}
		case $dwp_name in "$dwp_kept" | pre-*) continue ;; esac
		if [ -e "$dwp_file" ] && [ ! -L "$dwp_file" ] && [ ! -e "$dwp_folder/$dwp_name" ]; then
			mv "$dwp_file" "$dwp_folder/"
		fi
	done
	for dwp_file in "$dwp_folder"/* "$dwp_folder"/.[!.]*; do
		dwp_name=${dwp_file##*/}
		case $dwp_name in *.sample) continue ;; esac
		if [ -e "$dwp_file" ] && [ ! -e "$dwp_annex/$dwp_name" ] && [ ! -L "$dwp_annex/$dwp_name" ]; then
			ln -s "../${dwp_folder##*/}/$dwp_name" "$dwp_annex/$dwp_name"
		fi
	done
} 2>/dev/null

# Sets dwp_target to the hooks folder that git would use without our core.hooksPath.
dwp_find_target() {
	dwp_target=$dwp_folder/../../hooks
	while IFS= read -r dwp_value; do
		[ -z "$dwp_value" ] || [ "$dwp_value" -ef "$dwp_folder" ] || dwp_target=$dwp_value
	done <<-END
		$(git config --type=path --get-all core.hooksPath)
	END
	# These have no shim until the user has the hook: they run very often, or change what git
	# does just by being there.
	for dwp_name in reference-transaction post-index-change push-to-checkout proc-receive; do
		if [ -x "$dwp_target/$dwp_name" ] && [ ! -e "$dwp_folder/$dwp_name" ]; then
			sed "s/dwp_event=$dwp_event /dwp_event=$dwp_name /" "$0" >"$dwp_folder/$dwp_name" &&
				chmod +x "$dwp_folder/$dwp_name"
		fi
	done
}

dwp_feed() {
	if [ -z "$dwp_input" ]; then "$@"; else printf %s "${dwp_input%.}" | "$@"; fi
}

dwp_guard() {
	# shellcheck source=/dev/null
	. "$dwp_scripts/guard"
}

dwp_run_users_hooks() {
	dwp_target=''
	case $dwp_folder in */dwp/forward) dwp_find_target ;; esac
	if [ -n "$dwp_kept" ]; then
		dwp_mirror
		[ ! -x "$dwp_annex/$dwp_kept" ] || dwp_feed "$dwp_annex/$dwp_kept" "$@"
		dwp_status=$?
		dwp_mirror
		[ $dwp_status = 0 ] || return $dwp_status
	fi
	if [ -n "$dwp_target" ] && [ -x "$dwp_target/$dwp_event" ]; then
		dwp_feed "$dwp_target/$dwp_event" "$@"
	elif [ "$dwp_event$dwp_kept" = pre-push ] && [ -d "$dwp_scripts/../../lfs/objects" ] &&
		command -v git-lfs >/dev/null; then
		# Git LFS installs this hook by itself, but silently gives up when the name is taken.
		dwp_feed git lfs pre-push "$@"
	fi
}

# Another hook that was a link to the displaced one still means that one.
if [ -L "$0" ] && [ -n "$dwp_kept" ]; then
	dwp_event=${0##*/}
	[ "$dwp_annex/$dwp_event" -ef "$dwp_annex/$dwp_kept" ] || ln -sf "$dwp_kept" "$dwp_annex/$dwp_event"
	dwp_kept=$dwp_event
fi

# The word that the guard leaves as a config hook counts once, and only for the same git.
dwp_done=''
{
	read -r dwp_word <"$dwp_scripts/last-run" && [ "$dwp_word" = "$dwp_event ${GIT_EXEC_PATH-}" ] &&
		echo 1<>"$dwp_scripts/last-run" && dwp_done=1
} 2>/dev/null

dwp_input=''
case $dwp_event in pre-push | pre-receive) dwp_input=$(cat && echo .) ;; esac
dwp_run_users_hooks "$@" || exit
[ -z "$dwp_done" ] || return 0
# In a subshell, since the guard's variables and its settings have plain names.
(
	# shellcheck source=/dev/null
	. "$dwp_scripts/settings"
	case " $guarded_events " in *" $dwp_event "*) dwp_feed dwp_guard "$dwp_event" ;; esac
)
