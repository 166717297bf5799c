# shellcheck shell=bash
#
# For scenarios that play a configuration with `tickbox simulate` and look at its records.

# simulate ARGUMENT...: plays tickbox.ini, or the file of a leading -c, and leaves JSON in `out`.
simulate() {
    [[ $1 == -c ]] || set -- -c tickbox.ini "$@"
    TZ=UTC expect_status 0 tickbox simulate --json "$@"
}

# configure LINE...: writes tickbox.ini, whose jobs are commands that must never be run.
configure() {
    printf '%s\n' "$@" | sed '/^\[job /a command = touch ran' >tickbox.ini
}

# list_records EXPRESSION [CONDITION]: jq's EXPRESSION of each record in `out`, on one line.
list_records() {
    jq --raw-output --slurp "map(select(.event == \"run\" and (${2:-true})) | $1) | join(\" \")" out
}

# field_of FIELD [CONDITION]
field_of() {
    list_records ".$1" "${2:-}"
}

# minutes_of FIELD [CONDITION]: local times such as 03-28T03:00.
minutes_of() {
    list_records ".$1[5:16]" "${2:-}"
}

# seconds_of FIELD [CONDITION]: the seconds since local midnight.
seconds_of() {
    list_records ".$1[11:26] | split(\":\") | map(tonumber) | .[0] * 3600 + .[1] * 60 + .[2]" "${2:-}"
}
