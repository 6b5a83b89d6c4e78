# Fails unless the name of a run belongs at the cursor.
_procward_run_names() {
    local line=${COMP_LINE:0:COMP_POINT} names name
    names=$("${1/#\~/$HOME}" complete -- "$line" 2>/dev/null) || return
    # Readline replaces only what follows a colon or an opening quote.
    local before=${line%"$2"}
    local kept=${before##*[[:space:]=]}
    compopt +o default +o bashdefault 2>/dev/null
    COMPREPLY=()
    while IFS= read -r name; do
        [[ -n $name ]] || continue
        [[ $kept == [\'\"] ]] || printf -v name %q "${name#"$kept"}"
        COMPREPLY+=("$name")
    done <<<"$names"
    return 0
}
