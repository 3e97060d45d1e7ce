# shellcheck shell=bash
# Completion for memsample and memsample-gui. Commands, options and views come from the programs' own help.

_memsample() {
    local program=$1 word=$2 previous=$3 words='' command=()
    [[ $program == *-gui ]] || command=("${COMP_WORDS[1]}")
    case $previous in
    --view)
        # The window needs no display when it is to export, and refuses the name before it writes anything.
        local asking=(report)
        [[ $program != *-gui ]] || asking=(--export never.png)
        words=$("$program" "${asking[@]}" --view '?' 2>&1 | sed 's/.*one of: //; s/;.*//; s/,//g')
        ;;
    --by) words='function loop line instruction module object thread caller process command user cgroup rank' ;;
    --format)
        case ${command[*]} in
        dump) words='csv din' ;;
        export) words='pprof folded perfetto paraver' ;;
        *) words='text json csv' ;;
        esac
        ;;
    --change) words='huge-pages align=64 stagger pool@ allocator=' ;;
    --metric) words='time wait misses peak-heap' ;;
    --source) words='auto pebs ibs timer faults' ;;
    --heap) words='sampled all off' ;;
    --python) words='on off' ;;
    --kind) words='load store' ;;
    --user) words=$(compgen -u) ;;
    -p | --pid) words=$(cd /proc && echo [0-9]*) ;;
    *)
        if [[ $program != *-gui ]] && ((COMP_CWORD == 1)); then
            words=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
        elif [[ $word == -* ]]; then
            words=$("$program" "${command[@]}" --help 2>/dev/null | sed -n 's/^ \{2,6\}\(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')
        elif [[ ${command[*]} == @(record|overhead|try) && -n $word && $word != */* && $previous != -o ]]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _memsample memsample memsample-gui
