# Runs one command in the directory and with the exported variables and the functions that the last one left.
exec </dev/null
shopt -s extglob  # Or a remembered function that uses it could not be read back.

__treadle_exported() {
    for __treadle_name in $(compgen -A export); do
        [[ $__treadle_name =~ ^(_|__treadle_.*|PWD|OLDPWD|SHLVL)$ ]] || echo "$__treadle_name"
    done
}

# What the sandbox itself sets is left out unless it was changed, since another replica may set it otherwise.
__treadle_state() {
    unset IFS
    for __treadle_name in $(__treadle_exported); do
        [[ ${__treadle_given[$__treadle_name]-} == "=${!__treadle_name-}" ]] || declare -p "$__treadle_name"
    done
    for __treadle_name in "${!__treadle_given[@]}"; do
        [[ -v $__treadle_name ]] || echo "unset $__treadle_name"
    done
    for __treadle_name in $(compgen -A function -X '__treadle_*'); do
        declare -f "$__treadle_name"
    done
    printf 'cd -- %q 2>/dev/null || echo %q\n' "$PWD" "$PWD is gone, so this starts in /workspace."
}

__treadle_remember() {
    local __treadle_file=/workspace/.shell_state __treadle_now
    set +aeux
    [[ $__treadle_remembered ]] && return
    __treadle_remembered=yes
    __treadle_now=$(__treadle_state)
    if [[ ! -f $__treadle_file || $(<$__treadle_file) != "$__treadle_now" ]]; then
        printf '%s\n' "$__treadle_now" >|$__treadle_file
    fi
}

declare -A __treadle_given
for __treadle_name in $(__treadle_exported); do
    __treadle_given[$__treadle_name]="=${!__treadle_name}"
done
[[ -e outputs ]] || mkdir outputs 2>/dev/null
[[ -f .shell_state ]] && source ./.shell_state
trap '{ __treadle_remember; } 2>/dev/null' EXIT
source /run/call/command
{ __treadle_status=$?; __treadle_remember; } 2>/dev/null  # The command may have set a trap of its own.
exit $__treadle_status
