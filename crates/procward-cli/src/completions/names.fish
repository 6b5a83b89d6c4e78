# Fails unless the name of a run belongs at the cursor.
function __fish_procward_run_names
    set -l words (commandline -opc)
    command -q -- $words[1]; or return
    command $words[1] complete -- (commandline -cp | string collect) 2>/dev/null
end

complete -c procward -n "__fish_procward_run_names >/dev/null" -f -a "(__fish_procward_run_names)"
complete -c procward -n "__fish_procward_using_subcommand sweep" -l forget -x -a "(__fish_procward_run_names)"
