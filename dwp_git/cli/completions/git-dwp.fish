# Fish's completion of git hands `git dwp ...` on as `git-dwp ...`.
function __git_dwp_suggest
    set -l before (commandline -opc)
    set -l current (commandline -ct)
    set -l found (git dwp completion fish --suggest -- $before[2..] "$current" 2>/dev/null)
    if set -q found[1]
        set -l option (string match -r -- '^--[^=]+=' "$current")
        string join \n -- "$option"$found
    else
        __fish_complete_path "$current"
    end
end

complete -c git-dwp -f -a '(__git_dwp_suggest)'
