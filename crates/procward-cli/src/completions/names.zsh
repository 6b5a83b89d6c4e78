# Fails unless the name of a run belongs at the cursor.
_procward_run_names() {
    local names line="${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX"
    names=$(${~words[1]} complete -- "$line" 2>/dev/null) || return
    compset -P '--forget='
    compadd -- ${(f)names}
    return 0
}
