#!/bin/bash
# What users other than the daemon's may do, and changing a store while the daemon is down.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

# None of these has an account, but for nobody.
READER=61001 OPERATOR=61002 SHOP=61003 STRANGER=61004 OPS_GROUP=61010 NOBODY=65534

prepare_for_others() {
    setpriv --reuid "$NOBODY" --clear-groups true 2>/dev/null || skip 'only root can be another user'
    cp "$TEST_BUILD_DIR/core/cli/tickbox" .
    chmod a+rx . tickbox
}

# ask_as USER[:GROUP] STATUS COMMAND...
ask_as() {
    expect_status "$2" setpriv --reuid "${1%:*}" --regid "${1%:*}" --groups "${1#*:}" \
        ./tickbox -c "${CONFIG:-tickbox.ini}" "${@:3}"
}

two_jobs() {
    printf '[job expire]\nplugin = counter\nallow_submit = %s\n' "$SHOP"
    printf '[job backup]\nplugin = sleep\nduration = 1h\n'
}

serve_to_others() {
    prepare_for_others
    two_jobs | configure_with "allow_read = $READER, nobody" "allow_control = @$OPS_GROUP"
    chmod 600 tickbox.ini
    serve
}

each_user_gets_what_was_granted_and_no_more() {
    local command
    serve_to_others
    for command in status health history 'why backup'; do
        read -ra words <<<"$command"
        ask_as "$READER" 0 "${words[@]}"
        ask_as "$OPERATOR:$OPS_GROUP" 0 "${words[@]}"
        ask_as "$SHOP" 1 "${words[@]}"
        expect_contains err 'permission denied'
    done
    for command in 'pause backup' 'run-now expire' 'interrupt backup' reload 'reload --dry-run' \
        restart 'submit backup --key 1 --after 1h' 'cancel backup --key 1'; do
        read -ra words <<<"$command"
        for user in "$READER" "$SHOP" "$OPERATOR" "$STRANGER"; do
            ask_as "$user" 1 "${words[@]}"
            expect_contains err 'permission denied'
        done
    done
    ask_as "$NOBODY" 0 status
    ask_as "$SHOP" 0 submit expire --key 1 --after 1h
    ask_as "$READER" 1 cancel expire --key 1
    ask_as "$SHOP" 0 cancel expire --key 1
    answer_holds 'all(.state == "idle")' status
}

the_log_says_who_did_what() {
    serve_to_others
    ask_as "$OPERATOR:$OPS_GROUP" 0 run-now backup
    wait_for_state backup running
    ask_as "$OPERATOR:$OPS_GROUP" 0 interrupt backup
    ask 0 pause --all
    ask_as "$SHOP" 0 submit expire --key $'a\nb' --after 1h
    ask_as "$SHOP" 0 cancel expire --key $'a\nb'
    ask_as "$NOBODY" 1 submit expire --key 1 --after 1h --data password=hunter2
    stop_daemon daemon
    expect_contains daemon.err "of user $OPERATOR interrupted 1 run: interrupt backup"
    expect_contains daemon.err 'of user root paused 2 jobs: pause --all'
    expect_matches daemon.err "of user $SHOP cancelled 1 key: cancel expire --key a.+nb"
    expect_contains daemon.err 'of user nobody was refused: submit expire --key 1'
    expect_lacks daemon.err hunter2
}

another_user_sees_no_value_of_the_file() {
    serve_to_others
    ask 0 run-now expire --wait
    ask 0 status expire --json
    expect_json out '.[0].data.count == "1"'
    ask_as "$READER" 0 status expire --json
    expect_json out '.[0].data == {}'
    ask 0 schedule expire --key k cron=@yearly data.token=hunter2
    ask_as "$READER" 0 pending --json
    expect_json out 'any(.name == "k")'
    expect_lacks out hunter2
    ask 0 cancel expire --key k

    echo 'timeout = hunter2' >>tickbox.ini
    ask 2 reload
    expect_contains err hunter2
    for command in reload 'reload --dry-run' restart; do
        read -ra words <<<"$command"
        ask_as "$OPERATOR:$OPS_GROUP" 2 "${words[@]}"
        cat out err >all
        expect_lacks all hunter2
    done
}

a_reload_ends_a_stream_of_submissions_that_it_no_longer_allows() {
    serve_to_others
    mkfifo lines
    exec 5<>lines
    # shellcheck disable=SC2016 # for that shell
    start_process shop setpriv --reuid "$SHOP" --regid "$SHOP" --clear-groups \
        sh -c 'exec "$@" <&5' sh ./tickbox -c tickbox.ini submit expire --stdin
    printf '1\t1h\n' >&5
    wait_until answer_holds '.[0].one_shots == 1' status expire

    sed -i /allow_submit/d tickbox.ini
    ask 0 reload
    printf '2\t1h\n' >&5
    await_exit shop 1
    expect_contains shop.err 'no longer allows'
    answer_holds '.[0].one_shots == 1' status expire
}

a_reload_grants_and_revokes() {
    local CONFIG=$PWD/private/tickbox.ini
    prepare_for_others
    mkdir -m 700 private
    printf '[job a]\nplugin = print\n' >"$CONFIG"
    start_daemon daemon -c "$CONFIG"
    ask_as "$READER" 1 status
    expect_contains err 'need an allow_ key'

    printf '[scheduler]\nallow_read = %s\n' "$READER" >>"$CONFIG"
    expect_status 0 tickbox reload -c "$CONFIG"
    ask_as "$READER" 0 status
    sed -i /allow_read/d "$CONFIG"
    expect_status 0 tickbox reload -c "$CONFIG"
    ask_as "$READER" 1 status
    stop_daemon daemon
    ask_as "$READER" 1 status
    expect_contains err 'no daemon is running'
}

an_unknown_name_is_warned_of() {
    configure_with 'allow_read = no-such-user @no-such-group root' </dev/null
    ask 0 check
    expect_contains err 'there is no user "no-such-user"'
    expect_contains err 'there is no group "no-such-group"'
    expect_lacks err '"root"'
}

a_store_takes_changes_while_the_daemon_is_down() {
    need_sqlite
    configure <<INI
[store]
plugin = sqlite
path = state.db
[job expire]
plugin = print
[job held]
command = touch $PWD/ran
every = 1h
INI
    ask 0 submit expire --key 1 --after 0s
    expect_contains err 'this goes to the store'
    printf '%s\t0\n' 2 3 | ask 0 submit expire --stdin
    ask 0 cancel expire --key 2
    ask 1 cancel expire --key 2
    ask 0 pause --all
    ask 0 resume --all
    ask 0 pause held
    ask 1 run-now expire

    serve --json
    wait_for_record '.key == "1"'
    wait_for_record '.key == "3"'
    wait_for_state held paused
    stop_daemon daemon
    expect_json daemon.out 'all(.key != "2")'
    [[ ! -e ran ]] || fail 'the paused job has run'
}

root_leaves_the_files_of_a_store_to_their_user() {
    need_sqlite
    prepare_for_others
    install -d -o "$NOBODY" -m 700 data
    printf '[store]\nplugin = sqlite\npath = data/new/state.db\n[job a]\nplugin = print\n' | configure
    ask 0 submit a --key 1 --after 1h
    ask 0 cancel a --key 1
    [[ -f data/new/state.db ]] || fail 'there is no store'
    expect_equal "$(find data ! -uid "$NOBODY")" ''

    install -d -m 1777 common
    sed -i s,data/new,common, tickbox.ini
    ask 1 submit a --key 1 --after 1h
    expect_contains err 'start the daemon once'
}

run_scenarios \
    each_user_gets_what_was_granted_and_no_more \
    the_log_says_who_did_what \
    another_user_sees_no_value_of_the_file \
    a_reload_ends_a_stream_of_submissions_that_it_no_longer_allows \
    a_reload_grants_and_revokes \
    an_unknown_name_is_warned_of \
    a_store_takes_changes_while_the_daemon_is_down \
    root_leaves_the_files_of_a_store_to_their_user
