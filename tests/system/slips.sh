#!/bin/bash
# What `check` says of files as people write them, and whose files root takes.
# shellcheck disable=SC2016 # The dollar signs are for tickbox to read.
# shellcheck source=lib.sh
. "$TEST_SOURCE_DIR/tests/system/lib.sh"

# check_says STATUS MESSAGE LINE...: the lines follow the header of a job.
check_says() {
    local status=$1 message=$2
    shift 2
    printf '%s\n' '[job a]' "$@" >tickbox.ini
    expect_status "$status" tickbox check -c tickbox.ini
    expect_contains err "$message"
}

a_command_that_would_fail_draws_a_warning() {
    check_says 0 'tickbox.ini:2: command: it is wholly in quotes' 'command = "echo hello world"'
    check_says 0 'it ends in a backslash' "command = echo hello \\"
    check_says 0 'it is a list' 'command = ["echo", "hello"]'
    check_says 0 'the time belongs in the key cron' 'command = 0 3 * * * backup'
    check_says 0 'curly quotes' $'command = echo \xe2\x80\x9chello\xe2\x80\x9d'
    check_says 0 'a no-break space' $'command = echo\xc2\xa0hello'
    check_says 0 'socket: there is no folder /no/such' 'command = true' '[scheduler]' 'socket = /no/such/x.sock'
    check_says 0 'tickbox.ini:3: user: there is no user "no-such-user"' 'command = true' 'user = no-such-user'
    check_says 0 'there is no directory /no/such/folder' 'command = true' 'directory = /no/such/folder'
    check_says 0 'there is no file /no/shell' 'command = true' 'shell = /no/shell -e'
}

what_only_a_shell_replaces_draws_a_warning() {
    check_says 0 'env.PATH: $PATH is not replaced; write ${PATH}' 'command = date' 'env.PATH = $PATH:/opt/bin'
    check_says 0 '$STATE is not replaced' 'command = date' 'directory = $STATE/x'
    check_says 2 '$NAME is not replaced' 'command = date' 'cron = $NO_SUCH_SCHEDULE'
    check_says 0 'curly quotes are part of the value' 'command = date' $'env.A = \xe2\x80\x9ca\xe2\x80\x9d'
    check_says 0 '~ is not replaced' 'command = date' 'directory = ~/x'
    check_says 0 '$(...) is run only in a command' 'command = date' 'env.DAY = $(date)'
    check_says 0 'env.KEY: $NAME is not replaced' 'command = date' 'env.KEY = $SECRET99'
    expect_lacks err SECRET99
}

a_time_that_is_easy_to_misread_draws_a_warning() {
    check_says 0 'every: M is minutes here, not months' 'command = true' 'every = 3M'
    check_says 0 'timeout: M is minutes' 'command = true' 'timeout = 1 M'
    check_says 0 'for the afternoon write 17:00' 'command = true' 'every = 1h' 'window = 9-5'
    check_says 0 'EST has no daylight saving' 'command = true' 'cron = @daily' 'timezone = EST'
}

a_follower_that_is_disabled_draws_a_warning() {
    check_says 0 'tickbox.ini:3: on_failure: job "b" is disabled' 'command = true' 'on_failure = b' \
        '[job b]' 'command = true' 'enabled = no'
    check_says 0 'on_success: job "b" is disabled' 'command = true' 'on_success = b' 'enabled = yes' \
        '[job b]' 'command = true' '[defaults]' 'enabled = no'
}

what_is_meant_draws_no_warning() {
    touch 'my program'
    cat >tickbox.ini <<END
[job a]
command = "$PWD/my program"
every = 1H30M
env.PASSWORD = pa\$sword\$2b
env.PROMPT = '\$USER'
user = $(id -u)
directory = .
[job b]
command = [ -e x ] && find . -exec echo "a b" {} \\;
[job c]
command = "my program" --flag "a b"
[job d]
command = true
directory = /no/such/folder
on_failure = e
enabled = no
[job e]
command = true
enabled = no
END
    expect_status 0 tickbox check -c tickbox.ini
    expect_equal "$(<err)" ''
}

the_keys_of_other_schedulers_are_named_with_ours() {
    check_says 2 'unknown key "schedule"; write cron = ' 'command = true' 'schedule = @daily'
    check_says 2 "systemd's OnCalendar" 'command = true' 'OnCalendar = daily'
    check_says 2 'write timezone' 'command = true' 'CRON_TZ = UTC'
    check_says 2 'unknown key "execstart"; write command' 'ExecStart = /bin/true'
    check_says 2 'env.PATH = ' 'command = true' 'PATH=/bin'
    check_says 2 'a line of a crontab' 'command = true' '0 3 * * * A=1 backup'
    check_says 2 'leave out timezone' 'command = true' 'cron = @daily' 'timezone = local'
}

a_client_needs_none_of_the_daemons_variables() {
    mkdir state
    printf '%s\n' '[scheduler]' 'socket = ${STATE}/control.sock' 'include = ${STATE}/*.ini' \
        '[job a]' 'command = <<END' 'echo "$GREETING" >greeting' 'echo "${TICKBOX_JOB}" >>greeting' END \
        'env.GREETING = ${WORD}, ${WHOM:-world}' >tickbox.ini
    expect_status 2 tickbox run -c tickbox.ini
    expect_contains err 'socket: the environment has no variable STATE'

    STATE=$PWD/state WORD=hello start_daemon daemon -c tickbox.ini
    [[ -S state/control.sock ]]
    expect_status 0 tickbox run-now a --wait -c tickbox.ini
    expect_equal "$(<greeting)" $'hello, world\na'
    STATE=/elsewhere expect_status 0 tickbox reload -c tickbox.ini
}

root_includes_only_what_the_main_files_writers_can_write() {
    ((EUID == 0)) || skip 'it needs root'
    umask 022
    printf '[scheduler]\ninclude = more.ini\n' >tickbox.ini
    printf '[job a]\ncommand = true\n' >more.ini

    chown 1 more.ini
    expect_status 2 tickbox check -c tickbox.ini
    expect_contains err 'more.ini: the file belongs to user 1'
    chown 1 tickbox.ini
    expect_status 0 tickbox check -c tickbox.ini

    chown 0:2 more.ini
    chmod g+w more.ini tickbox.ini
    expect_status 2 tickbox check -c tickbox.ini
    expect_contains err 'writable by group 2'
    chgrp 2 tickbox.ini
    expect_status 0 tickbox check -c tickbox.ini
}

root_loads_only_plugins_that_the_main_files_writers_can_write() {
    ((EUID == 0)) || skip 'it needs root'
    umask 022
    mkdir mine
    cat "$TEST_BUILD_DIR/jobs/.libs/print.so" >mine/print.so
    printf '[scheduler]\nplugin_path = mine\n[job a]\nplugin = print\n' >by_name.ini
    printf '[job a]\nplugin = mine/print.so\n' >by_path.ini
    expect_status 0 tickbox check -c by_name.ini

    chown 1 mine/print.so
    for file in by_name.ini by_path.ini; do
        expect_status 2 tickbox check -c "$file"
        expect_contains err 'print.so: the plugin belongs to user 1'
    done

    printf '[scheduler]\nplugin_path = mine\n' >unused.ini
    expect_status 2 tickbox plugins -c unused.ini
    expect_contains err 'print.so: the plugin belongs to user 1'

    chown 0 mine/print.so
    chown 1 mine
    expect_status 2 tickbox check -c by_name.ini
    expect_contains err 'mine belongs to user 1'
    chown 1 by_name.ini
    expect_status 0 tickbox check -c by_name.ini
}

run_scenarios \
    a_command_that_would_fail_draws_a_warning \
    what_only_a_shell_replaces_draws_a_warning \
    a_time_that_is_easy_to_misread_draws_a_warning \
    a_follower_that_is_disabled_draws_a_warning \
    what_is_meant_draws_no_warning \
    the_keys_of_other_schedulers_are_named_with_ours \
    a_client_needs_none_of_the_daemons_variables \
    root_includes_only_what_the_main_files_writers_can_write \
    root_loads_only_plugins_that_the_main_files_writers_can_write
