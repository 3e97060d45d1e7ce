# shellcheck shell=bash
# shellcheck disable=SC2154 # `run` sets stage, here, modes and time_limit, and catalogue.sh sets cases.
# Runs a case twice alone and once in each mode, compares the runs, and appends the verdicts to results.jsonl.
#
# Every run happens in runs/CASE/work, so that paths are the same in all of them. That folder then holds all that is
# compared: stdout, stderr, status and the files that the program made. It is renamed after the mode, and MODE.log,
# MODE.said (memsample's own lines) and MODE.msample lie beside it.

declare -A mode_options=([default]='' [reuse]='--reuse --burst-every 2ms' [trace]='--trace')

# setting KEY prints a setting of the current case.
setting() {
    printf '%s' "${cases[$name.$1]:-}"
}

# Runs the shell text of a setting, if the case has it.
hook() {
    eval "${cases[$name.$1]:-}"
}

# await COMMAND... repeats the command until it succeeds. It is for clients, and gives up if their server has ended.
await() {
    until "$@" >/dev/null 2>&1; do
        kill -0 "$program_pid"
        sleep 0.05
    done
}

# Moves memsample's own lines out of stderr, as --quiet still lets errors and losses through, and applies the mask.
normalise() {
    if [[ $mode != alone* ]] && grep -ao 'memsample: .*' stderr >"../$mode.said"; then
        perl -pi -e 's/memsample: .*\n//' stderr
    fi
    if [[ -v cases[$name.mask] ]]; then
        MASK=${cases[$name.mask]} perl -pi -e 's/$ENV{MASK}/#/g' stdout stderr
    fi
}

# The steps of one run. They share a process group, and the first that fails ends them.
perform() {
    local command recorder=() options variables program_pid status=0
    eval "command=(${cases[$name.command]})"
    read -ra variables <<<"${cases[$name.env]:-}"
    if [[ $mode != alone* ]]; then
        read -ra options <<<"${mode_options[$mode]}"
        recorder=("$stage/bin/memsample" record --quiet "${options[@]}" -o "$folder/$mode.msample" --)
    fi
    cd "$folder/work" || exit
    export HOME=$folder/home TMPDIR=$folder/home
    ln -s "$stage/in" in
    [[ ! -v cases[$name.file] ]] || printf %s "${cases[$name.text]}" >"${cases[$name.file]}"
    hook before
    # The shell makes a background command ignore some signals, and env undoes that.
    env --default-signal "${variables[@]}" "${recorder[@]}" "${command[@]}" \
        <"${cases[$name.stdin]}" >stdout 2>stderr &
    program_pid=$!
    [[ ! -v cases[$name.client] ]] || hook client >client.out
    wait "$program_pid" || status=$?
    echo "$status" >status
    normalise
    # A program that failed may not have made what the last step expects.
    [[ $status != "${cases[$name.status]}" ]] || hook after
    rm -f in "${cases[$name.file]:-in}"
}

# limited LOG COMMAND... runs a function in a process group of its own, which is killed afterwards or at the time limit.
# It sets `trouble` to what went wrong, if anything did. Bash would ignore `set -e` in the function if this one were
# called in a condition.
limited() {
    local log=$1 group status=0
    set -m
    (
        set +m
        # If the sweep is interrupted, `run` finds the group here.
        echo "$BASHPID" >"$log.group"
        (sleep "$time_limit" && : >"$log.late" && kill -KILL 0) &
        "${@:2}"
    ) >"$log" 2>&1 &
    group=$!
    set +m
    wait "$group" 2>/dev/null || status=$?
    kill -KILL -- "-$group" 2>/dev/null || true
    rm "$log.group"
    trouble=
    if [[ -e $log.late ]]; then
        trouble="it was killed after $time_limit s"
    elif ((status != 0)); then
        trouble="a step around the program failed"$'\n'$(tail -n 5 "$log")
    fi
}

# Sets `trouble`.
run_once() {
    mkdir "$folder/work" "$folder/home"
    limited "$folder/$mode.log" perform
    chmod -R u+rwX "$folder/work" "$folder/home"
    rm -rf "${folder:?}/home"
    mv "$folder/work" "$folder/$mode"
}

# Sets `trouble` if the run differs from the first one alone.
compare() {
    if ! (cd "$folder" && diff -r --no-dereference alone "$mode" >"$mode.diff" 2>&1); then
        trouble="status $(<"$folder/$mode/status"), and $(<"$folder/alone/status") in the first run alone"$'\n'
        trouble+=$(head -n 12 "$folder/$mode.diff" | cut -c 1-160 | cat -v)
    fi
}

# Sets `trouble` if the first run alone is no yardstick.
check_yardstick() {
    local status
    status=$(<"$folder/alone/status")
    if [[ $status != "${cases[$name.status]}" ]]; then
        trouble="it exits with $status"$'\n'$(tail -qn 4 "$folder"/alone/std{out,err} | cut -c 1-160 | cat -v)
    elif [[ -z $(find "$folder/alone" -type f -size +0 ! -name status) ]]; then
        trouble="it leaves no output to compare"
    fi
}

# read_session COMMAND [OPTION...] runs a command of memsample on the current session.
read_session() {
    timeout --foreground "$time_limit" "$stage/bin/memsample" "$1" "$folder/$mode.msample" "${@:2}"
}

# Sets `agent` to what the session says of the agent's work, or else `trouble`.
open_session() {
    local summary=$folder/$mode.summary selection=() has_trace=false
    if [[ $mode == trace ]]; then
        # A report on the trace itself would take longer than the run, so only its first access is read.
        selection=(--source timer)
        if (($(read_session dump --source trace 2>/dev/null | head -n 2 | wc -l) == 2)); then
            has_trace=true
        fi
    fi
    if ! read_session report --view summary --format json "${selection[@]}" >"$summary" 2>>"$folder/$mode.said"; then
        trouble="the session does not open"
    elif ! agent=$(jq -ce --argjson has_trace "$has_trace" -f "$here/agent.jq" "$summary"); then
        trouble="the session is not complete"
    fi
}

# Sets `cpu_ms` to the CPU time that this shell's children have used since the last call.
take_cpu_time() {
    local fields used
    read -ra fields <"/proc/$BASHPID/stat"
    local -r children_user=15 children_system=16 ms_per_tick=10
    used=$(((fields[children_user] + fields[children_system]) * ms_per_tick))
    cpu_ms=$((used - cpu_ms_so_far))
    cpu_ms_so_far=$used
}

# record VERDICT [AGENT_JSON] stores the verdict on the current run, and shows its trouble.
record() {
    local cpu_ms
    take_cpu_time
    printf '{"case":"%s","program":"%s","mode":"%s","verdict":"%s","cpu_ms":%d,"agent":%s}\n' \
        "$name" "$program" "$mode" "$1" "$cpu_ms" "${2:-null}" >>"$stage/results.jsonl"
    [[ -n $trouble ]] || return 0
    has_failed=yes
    [[ ! -s $folder/$mode.said ]] || trouble+=$'\n'$(tail -n 4 "$folder/$mode.said")
    printf '%s %s, %s: %s\n' "${1^^}" "$name" "$mode" "${trouble//$'\n'/$'\n'    }"
}

# Sets `program`, makes the inputs, and runs the case twice. Sets `trouble` if the case is at fault.
judge_alone() {
    mode=alone
    program=${cases[$name.program]}
    if [[ $program != in/* ]] && ! program=$(realpath -e "$(type -P "$program")" 2>/dev/null); then
        trouble="there is no ${cases[$name.program]}; install ${cases[$name.packages]}"
        return
    fi
    limited "$folder/inputs.log" make_inputs_of_case
    [[ -n $trouble ]] || run_once
    [[ -n $trouble ]] || check_yardstick
    [[ -z $trouble ]] || return 0
    mode=alone-again
    run_once
    [[ -n $trouble ]] || compare
}

# --trace refuses to start a program that can't take the agent, and the case must foresee that.
is_foreseen_refusal() {
    [[ $mode == trace && -v cases[$name.untraceable] && -s $folder/trace.said && $(<"$folder/trace/status") == 125 ]]
}

judge_mode() {
    local agent=
    run_once
    if [[ -z $trouble ]] && is_foreseen_refusal; then
        record refused
        return
    fi
    [[ -n $trouble ]] || compare
    [[ -n $trouble ]] || open_session
    if [[ -n $trouble ]]; then
        record differs
    else
        record same "$agent"
        rm -f "$folder/$mode.msample"
    fi
}

judge_case() {
    local name=$1 folder=$stage/runs/$1 mode program trouble='' cpu_ms_so_far=0 has_failed='' start=$SECONDS
    mkdir "$folder"
    judge_alone
    if [[ -n $trouble ]]; then
        record fault
    else
        record steady
        for mode in "${modes[@]}"; do
            [[ $mode == trace && -v cases[$name.long] ]] || judge_mode
        done
    fi
    if [[ -z $has_failed ]]; then
        printf 'ok %s (%d s)\n' "$name" $((SECONDS - start))
        rm -rf "$folder"
    fi
    # A case that lacks this line was cut short by a mistake in the sweep, and is counted as a fault.
    printf '{"case":"%s","verdict":"finished"}\n' "$name" >>"$stage/results.jsonl"
}
