# shellcheck shell=bash
#
# Completion of tickbox(1) for bash. Commands, flags and the kinds of their values all come from
# what --help says, so nothing here lists them. The helpers use the variables of _tickbox.

# _tickbox_split TEXT: sets `words` to its words without their quoting, and `quote` to the quote that
# is open at its end. --flag=value is two words. COMP_WORDS would also split a name at : and @.
_tickbox_split() {
    local i character word=''
    words=() quote=''
    for ((i = 0; i < ${#1}; i++)); do
        character=${1:i:1}
        if [[ $character == "$quote" ]]; then
            quote=
        elif [[ $character == \\ && (-z $quote || ($quote == \" && ${1:i+1:1} == [\\\"\$\`])) ]]; then
            i=$((i + 1))
            word+=${1:i:1}
        elif [[ -n $quote ]]; then
            word+=$character
        elif [[ $character == [\"\'] ]]; then
            quote=$character
        elif [[ $character == [[:space:]] || ($character == = && $word == --*) ]]; then
            [[ -z $word ]] || words+=("$word")
            word=
        else
            word+=$character
        fi
    done
    words+=("$word")
}

# _tickbox_reply TEXT: offers it, quoted for the place where it is inserted.
_tickbox_reply() {
    local i character reply=''
    for ((i = 0; i < ${#1}; i++)); do
        character=${1:i:1}
        case $quote$character in
        \'\') reply+="'\\''" ;;
        \"!) reply+='"\!"' ;;
        \"[\\\"\$\`] | [][\ \!\"\#\$\&\'\(\)\*\;\<\>\?\\^\`\{\|\}~]) reply+=\\$character ;;
        *) reply+=$character ;;
        esac
    done
    COMPREPLY+=("$reply")
}

# Offers those lines of its input that begin with the word being typed. Nothing in them is expanded.
_tickbox_offer() {
    local candidate
    while IFS= read -r candidate; do
        [[ $candidate != "$current"* ]] || _tickbox_reply "${candidate#"$kept"}"
    done
}

# _tickbox_help TITLE [COMMAND]: the first column of that table in the help.
_tickbox_help() {
    "$program" "${@:2}" --help 2>/dev/null | sed -n "/^$1:/,/^\$/{s/^  //; T; s/  .*//p}"
}

# _tickbox_field NAME: the value of the first field of that name in each line of JSON.
_tickbox_field() {
    awk -F "\"$1\": ?\"" 'NF > 1 { print $2 }' | sed -E 's/^(([^"\]|\\.)*).*/\1/; s/\\(.)/\1/g' | sort -u
}

# The file knows the jobs even while the daemon is down, and the daemon tells those who cannot read it.
_tickbox_jobs() {
    "$program" check --json "${configuration[@]}" 2>/dev/null | _tickbox_field job | grep . ||
        timeout 2 "$program" status --json "${configuration[@]}" 2>/dev/null | _tickbox_field job
}

# _tickbox_value KIND: completes what the help calls that, such as JOB or "job|executor".
_tickbox_value() {
    case ${1//[][]/} in
    FILE) compopt -o default 2>/dev/null ;;
    JOB | JOB=*) _tickbox_offer < <(_tickbox_jobs) ;;
    NAME)
        # A plugin may also be named by its path.
        _tickbox_offer < <("$program" plugins --json "${configuration[@]}" 2>/dev/null | _tickbox_field name)
        ((${#COMPREPLY[@]} > 0)) || compopt -o default 2>/dev/null
        ;;
    *'|'*) _tickbox_offer <<<"${1//|/$'\n'}" ;;
    esac
}

# Sets `takes` to the flags of the command, each with what its value is called.
_tickbox_read_flags() {
    local flag value
    while read -r flag value; do
        takes[$flag]=$value
    done < <(_tickbox_help Flags ${command:+"$command"})
}

# Reads the words before the cursor. Flags may stand anywhere.
_tickbox_read_words() {
    local word
    for word in "${words[@]:1:${#words[@]}-2}"; do
        [[ $word != -c ]] || word=--config
        if [[ $pending == --config || $pending == --crontab ]]; then
            configuration+=("$pending" "${word/#\~\//$HOME/}")
            pending=
        elif [[ -n $pending ]]; then
            pending=
        elif [[ $word == -* ]]; then
            [[ -z ${takes[$word]:-} ]] || pending=$word
            [[ $word != --system ]] || configuration+=("$word")
            [[ $word != --job ]] || names_job=yes
        elif [[ -z $command ]]; then
            command=$word
            _tickbox_read_flags
        else
            operands=$((operands + 1))
        fi
    done
}

_tickbox() {
    local program=${1/#\~\//$HOME/} command='' pending='' names_job='' operands=0 kind
    local line=${COMP_LINE:0:COMP_POINT} current kept quote
    local -a configuration=() words
    local -A takes=()
    COMPREPLY=()

    # Bash replaces only $2, which may be just the end of the word; the start of it is kept.
    _tickbox_split "${line%"$2"}"
    kept=${words[-1]}
    _tickbox_split "$line"
    current=${words[-1]}

    _tickbox_read_flags
    _tickbox_read_words
    if [[ $pending == --job ]]; then
        _tickbox_value JOB
    elif [[ -n $pending ]]; then
        _tickbox_value "${takes[$pending]/#NAME/}"
    elif [[ $current == -* ]]; then
        _tickbox_offer < <(printf '%s\n' "${!takes[@]}")
    elif [[ -z $command ]]; then
        _tickbox_offer < <(_tickbox_help Commands | cut -d' ' -f1)
    elif ((operands == 0)); then
        read -r _ _ _ kind _ < <("$program" "$command" --help 2>/dev/null)
        [[ -z $names_job || $kind != NAME ]] || kind=JOB
        _tickbox_value "$kind"
    fi
    return 0
}

complete -F _tickbox tickbox
