#!/bin/bash
# What bash offers for a command line of tickbox.
# shellcheck source=../system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"
# shellcheck source=../../conf/completion.bash
source "$TEST_SOURCE_DIR/conf/completion.bash"

# offers WORD...: prints what is offered for the last word, sorted and on one line.
offers() (
    set +eE
    trap - ERR
    COMP_LINE="tickbox $*"
    COMP_POINT=${#COMP_LINE}
    compopt() { [[ $* != '-o default' ]] || COMPREPLY=('(files)'); }

    # Bash passes only what follows a colon, an equals sign or an open quote.
    _tickbox tickbox "$(sed -E "s/^([\"']|.*[:=])//" <<<"${!#}")"
    printf '%s\n' "${COMPREPLY[@]}" | sort | paste -sd' '
)

write_jobs() {
    printf '[job %s]\nplugin = print\n' backup backfill-old report >"$1"
}

every_command_of_the_source_and_its_flags_are_offered() {
    local command commands
    commands=$(grep -rhoP '^const struct tb_command tb_command_\K\w+' "$TEST_SOURCE_DIR/core/cli" |
        tr _ - | sort | paste -sd' ')
    expect_equal "$(offers '')" "$commands"
    expect_equal "$(offers ru)" 'run run-now'
    for command in $commands; do
        expect_equal "$(offers "$command" --js)" --json
    done
    expect_equal "$(offers run-now --w)" --wait
    expect_equal "$(offers check --w)" ''
}

jobs_come_from_the_file_that_the_line_names() {
    write_jobs 'my jobs.ini'
    expect_equal "$(offers why -c 'my\ jobs.ini' '')" 'backfill-old backup report'
    expect_equal "$(offers --config='"my jobs.ini"' history --limit 5 backu)" backup
    expect_equal "$(HOME=$PWD offers run-now --wait -c \~/'my\ jobs.ini' r)" report
    expect_equal "$(offers next -c 'my\ jobs.ini' --job r)" report
    expect_equal "$(offers try -c 'my\ jobs.ini' --job r)" report
    expect_equal "$(offers why -c 'my\ jobs.ini' backup '')" ''
    expect_equal "$(offers why -c missing.ini '' 2>&1)" ''
}

jobs_come_from_the_daemon_if_the_file_does_not_tell() {
    write_jobs jobs.ini
    start_daemon daemon -c jobs.ini
    echo 'half typed' >jobs.ini
    expect_equal "$(offers why -c jobs.ini r)" report
}

a_name_is_inserted_as_the_shell_needs_it() {
    printf '[job %s]\nplugin = print\n' 'my report' db:vacuum "it's \$(x)" >jobs.ini
    expect_equal "$(offers why -c jobs.ini my)" 'my\ report'
    expect_equal "$(offers why -c jobs.ini 'my\ r')" 'my\ report'
    expect_equal "$(offers why -c jobs.ini '"my r')" 'my report'
    expect_equal "$(offers why -c jobs.ini db:v)" vacuum
    expect_equal "$(offers next -c jobs.ini --job=db:)" vacuum
    expect_equal "$(offers why -c jobs.ini it)" "it\\'s\\ \\\$\\(x\\)"
    expect_equal "$(offers why -c jobs.ini "'it")" "it'\\''s \$(x)"
    expect_equal "$(offers why -c jobs.ini '"it')" "it's \\\$(x)"
}

other_values_are_offered_by_their_kind() {
    expect_equal "$(offers new '')" 'executor job listener'
    expect_equal "$(offers try coun)" counter
    expect_equal "$(offers try hook/hook.s)" '(files)'
    expect_equal "$(offers check -c '')" '(files)'
    expect_equal "$(offers import-crontab '')" '(files)'
    expect_equal "$(offers history --limit '')" ''
}

run_scenarios \
    every_command_of_the_source_and_its_flags_are_offered \
    jobs_come_from_the_file_that_the_line_names \
    jobs_come_from_the_daemon_if_the_file_does_not_tell \
    a_name_is_inserted_as_the_shell_needs_it \
    other_values_are_offered_by_their_kind
