#!/bin/bash
# The mail job, with a script in the place of sendmail.
# shellcheck source=daemon_lib.sh
. "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

# fake_sendmail COMMAND: writes a sendmail that runs it in the scenario's folder.
fake_sendmail() {
    printf '%s\n' '#!/bin/sh' "cd '$PWD'" "$1" >sendmail
    chmod +x sendmail
}

# start_with: starts a daemon with a job `tell`, which begins with the lines on standard input.
start_with() {
    [[ -e sendmail ]] || fake_sendmail 'echo "$@" >arguments; cat >message'
    { printf '%s\n' '[job tell]' 'plugin = mail' 'sendmail = sendmail' && cat; } | configure
    serve --json
}

# Waits for the message, and cuts it into the files `headers` and `body`.
receive() {
    wait_for_record '.job == "tell" and .outcome == "ok"'
    sed '/^$/,$d' message >headers
    sed '1,/^$/d' message >body
}

# Undoes "=XX" on standard input.
decode() {
    printf '%b' "$(sed 's/\\/\\\\/g; s/=\([0-9A-F][0-9A-F]\)/\\x\1/g')"
}

a_failure_is_mailed_with_its_facts_and_output() {
    start_with <<'EOF'
to = ops@example.org, Dev <dev@example.org>
from = Night Shift <night@example.org>
[job backup]
command = echo first; echo .; echo disk full; exit 3
on_failure = tell
EOF
    ask 0 submit backup --key shop --after 0 --data size=big
    receive
    expect_equal "$(<arguments)" '-i -t -f night@example.org'
    expect_contains headers 'From: Night Shift <night@example.org>'
    expect_contains headers 'To: ops@example.org, Dev <dev@example.org>'
    expect_matches headers '^Subject: \[.*\] .*backup.*failed'
    expect_matches headers '^Date: [A-Z][a-z]{2}, [0-9]+ [A-Z][a-z]{2} [0-9]{4} [0-9:]{8} \+0000$'
    expect_contains headers 'Content-Type: text/plain; charset=UTF-8'
    expect_matches body '^key +shop$'
    expect_matches body '^exit status +3$'
    expect_matches body '^data +size=big$'
    expect_equal "$(tail -n 3 body)" $'first\n.\ndisk full'
}

a_long_output_is_mailed_whole_or_says_that_it_is_not() {
    start_with <<'EOF'
to = ops
[job long]
command = seq "$TICKBOX_KEY"; test -z "$TICKBOX_DATA_HUGE" || { seq -f %0900.0f 5000; echo end; }
on_output = tell
EOF
    ask 0 submit long --key 1000 --after 0
    receive
    diff <(seq 1000) <(grep -x '[0-9]\+' body)
    ask 0 submit long --key 30000 --after 0
    wait_until grep -qx 30000 message
    diff <(seq 30000) <(grep -x '[0-9]\+' message)

    sed -i '/^\[scheduler\]/a log_dir = logs' tickbox.ini
    ask 0 reload
    rm message
    ask 0 submit long --key 5000 --after 0
    wait_until grep -sqx 5000 message
    diff <(seq 5000) <(grep -x '[0-9]\+' message)

    ask 0 submit long --key 10 --after 0 --data huge=yes
    wait_until grep -qx end message
    expect_contains message 'not all of which are here'
    expect_matches message '^1$'

    rm -r message logs
    touch logs
    ask 0 submit long --key 4000 --after 0
    wait_until grep -sqx 4000 message
    expect_contains message 'not all of which are here'
    diff <(echo 4000) <(grep -x 4000 message)
}

what_a_job_prints_stays_text() {
    start_with <<'EOF'
to = ops
[job größe-größe-größe-größe]
command = printf '%01200d=\n\377\n' 0; printf 'né\rBcc: eve@example.org =?x?='; exit 1
on_failure = tell
after = 0
EOF
    receive
    expect_equal "$(<arguments)" '-i -t'
    expect_equal "$(grep -o '^[^ ]*' headers | xargs)" \
        'From: To: Subject: Date: Auto-Submitted: MIME-Version: Content-Type: Content-Transfer-Encoding:'
    LC_ALL=C expect_status 1 grep -E '[^ -~]|.{77}' message

    sed -n 's/.*=?UTF-8?Q?\(.*\)?=$/\1/p' headers | tr -d '\n' | tr _ ' ' | decode >subject
    expect_matches subject 'größe-größe-größe-größe.*failed.*né.*Bcc: eve@example.org =\?x\?='
    sed -z 's/=\n//g' body | decode >decoded
    expect_contains decoded "$(printf '%01200d=' 0)"
    grep -qx '�' decoded
}

a_mail_that_follows_nothing_tells_of_itself() {
    start_with <<<'to = ops'
    ask 0 submit tell --key standup --after 0 --data room=4
    receive
    expect_matches headers '^Subject: \[.*\] tell$'
    expect_matches body '^key +standup$'
    expect_matches body '^data +room=4$'
}

a_crontab_mails_output_and_keeps_quiet_without() {
    fake_sendmail 'cat >>message'
    printf '%s\n' 'MAILTO=ops' '@yearly true' '@yearly echo news' |
        tickbox import-crontab - | sed 's/^plugin = mail$/&\nsendmail = sendmail/' | configure
    serve --json
    ask 0 run-now true --wait
    ask 0 run-now echo --wait
    wait_for_record '.job == "cron-mail" and .outcome == "ok"'
    stop_daemon daemon
    expect_equal "$(grep -c '^To: ops$' message)" 1
    expect_equal "$(tail -n 1 message)" news
}

a_sendmail_that_fails_is_named_and_tried_again() {
    fake_sendmail '[ -e tried ] && exit; touch tried; echo queue is full >&2; exit 75'
    start_with <<<$'to = ops\nretries = 1\nretry_delay = 1ms\nafter = 0'
    wait_for_record '.attempt == 2 and .outcome == "ok"'
    expect_contains daemon.out 'sendmail ended with exit status 75: queue is full'

    rm sendmail
    ask 1 run-now tell --wait
    expect_contains out 'is a mail system installed?'
}

a_sendmail_that_hangs_can_be_stopped() {
    # shellcheck disable=SC2016 # for the script's own shell
    fake_sendmail 'sleep 1000 & echo $! >child.new; mv child.new child; wait'
    start_with <<<$'to = ops\nafter = 0'
    wait_until test -e child
    ask 0 interrupt tell
    wait_for_record '.outcome == "cancelled"'
    has_ended "$(<child)"
}

# expect_refusal MESSAGE KEY...
expect_refusal() {
    printf '%s\n' '[job tell]' 'plugin = mail' "${@:2}" >tickbox.ini
    ask 2 check
    expect_contains err "$1"
}

check_refuses_an_address_that_would_break_a_header() {
    expect_refusal 'to: an address has no line break' 'to = <<END' ops 'Bcc: eve' END
    expect_refusal 'to: expected an address' 'to = ,'
    expect_refusal 'from: expected one address' 'to = ops' 'from = -Cfile'
    expect_refusal 'a header has room for' "to = $(printf '%01000d' 0)"
}

run_scenarios \
    a_failure_is_mailed_with_its_facts_and_output \
    a_long_output_is_mailed_whole_or_says_that_it_is_not \
    what_a_job_prints_stays_text \
    a_mail_that_follows_nothing_tells_of_itself \
    a_crontab_mails_output_and_keeps_quiet_without \
    a_sendmail_that_fails_is_named_and_tried_again \
    a_sendmail_that_hangs_can_be_stopped \
    check_refuses_an_address_that_would_break_a_header
