function __git_dwp_suggest
    set -l line (commandline -opc)
    set -l ours (contains --index -- dwp $line; or echo 1)
    set -e line[1..$ours]
    set -l current (commandline -ct)
    set -l found (git dwp completion fish --suggest -- $line "$current" 2>/dev/null)
    if set -q found[1]
        set -l option (string match -r -- '^--[^=]+=' "$current")
        string join \n -- "$option"$found
    else
        __fish_complete_path "$current"
    end
end

# Fish hands `git dwp ...` on as `git-dwp ...`, but for 3.6.0, which needs the second rule.
complete -c git-dwp -f -a '(__git_dwp_suggest)'
if test $version = 3.6.0
    complete -c git -f -n '__fish_git_using_command dwp' -a '(__git_dwp_suggest)'
end
