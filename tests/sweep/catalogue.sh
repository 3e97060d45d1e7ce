# shellcheck shell=bash
# The catalogue of cases. Each file in cases/ is a theme, and calls `add` once for each case:
#
#     add PACKAGE[,PACKAGE...] [SETTING...] -- COMMAND [ARG...]
#
# docs/development.md has the settings.

declare -A cases=() # Maps NAME.SETTING to its value.
case_names=()

add() {
    local -A settings=([packages]=$1 [theme]=$theme [status]=0 [stdin]=/dev/null)
    local key name
    shift
    while [[ $1 != -- ]]; do
        case $1 in
        long | untraceable) settings[$1]=yes ;;
        name=* | status=* | stdin=* | file=* | env=* | mask=* | before=* | client=* | after=*)
            settings[${1%%=*}]=${1#*=}
            ;;
        *) fail "a case in $theme.sh has the unknown setting '$1'" ;;
        esac
        shift
    done
    shift
    if [[ -v settings[file] ]]; then
        IFS= read -r -d '' 'settings[text]' || true
    fi
    settings[program]=$1
    settings[command]=${*@Q}
    name=${settings[name]:-${1##*/}}
    [[ ! -v cases[$name.command] ]] || fail "two cases are called $name; give one a name="
    for key in "${!settings[@]}"; do
        cases[$name.$key]=${settings[$key]}
    done
    case_names+=("$name")
}

load_cases() {
    local file theme
    for file in "$1"/*.sh; do
        theme=$(basename "$file" .sh)
        # shellcheck source=/dev/null
        source "$file"
    done
}

# choose_cases [CASE|THEME...] fills `chosen`. Long cases come first, so that no core waits for one at the end.
choose_cases() {
    local word name long=() short=()
    local -A is_wanted=() is_known=()
    for word in "$@"; do
        is_wanted[$word]=yes
    done
    for name in "${case_names[@]}"; do
        is_known[$name]=yes
        is_known[${cases[$name.theme]}]=yes
        [[ $# == 0 || -v is_wanted[$name] || -v is_wanted[${cases[$name.theme]}] ]] || continue
        if [[ -v cases[$name.long] ]]; then
            long+=("$name")
        else
            short+=("$name")
        fi
    done
    for word in "$@"; do
        [[ -v is_known[$word] ]] || fail "there is no case or theme '$word'; --list shows them"
    done
    # shellcheck disable=SC2034 # `run` reads it.
    chosen=("${long[@]}" "${short[@]}")
}
