#!/bin/bash
# The web listener, as curl sees it.
# shellcheck source=web_lib.sh
source "$TEST_SOURCE_DIR/tests/system/web_lib.sh"

listed_jobs() {
    sed -n 's/^<tr><th><a href="job?job=\([^"]*\)".*/\1/p' body | xargs
}

# follow_link LABEL
follow_link() {
    visit "/$(grep -o "href=\"[^\"]*\">$1" body | head -n 1 | cut -d '"' -f 2 | sed 's/&amp;/\&/g; s/^\.\///')"
}

it_does_not_start_without_a_password() {
    local line
    for line in '' 'password =' 'password = ""'; do
        printf '%s\n' '[listener page]' 'plugin = web' 'listen = 0' "$line" | configure
        ask 2 check
        ask 2 run
        expect_contains err password
        expect_lacks err serving
    done
}

every_path_needs_the_password_which_is_never_printed() {
    local path guess
    serve_page <<<$'[job private]\nplugin = print'
    for path in / '/job?job=private' '/run?job=private' '/log?job=private' /style.css /nothing; do
        expect_equal "$(request "$path")" 401
        expect_lacks body private
    done
    expect_contains headers 'WWW-Authenticate: Basic'
    for guess in '' "${WEB_PASSWORD%?}" "${WEB_PASSWORD%?}8" "$WEB_PASSWORD$WEB_PASSWORD"; do
        expect_equal "$(request / --user "anybody:$guess")" 401
    done
    expect_equal "$(request / --header 'Authorization: Basic %%%')" 401
    expect_equal "$(request / --user ":$WEB_PASSWORD")" 200
    expect_equal "$(request / --user ":$WEB_PASSWORD" --data x)" 405

    ask 0 check
    cat out err daemon.out daemon.err >printed
    expect_lacks printed sesame
}

a_reload_changes_the_password_on_the_same_port() {
    serve_page </dev/null
    sed -i "s/^password.*/password = another/; s/^listen.*/listen = ${URL##*:}/" tickbox.ini
    ask 0 reload
    visit / 401
    WEB_PASSWORD=another visit /
}

failures_come_first_and_jobs_can_be_searched() {
    serve_page <<'EOF'
[job a-fine]
plugin = print
description = Sends the Invoices
after = 1h
[job b-busy]
plugin = sleep
duration = 1h
after = 0
[job c-broken]
command = exit 3
group = money
after = 0
expect_success_every = 1ms
EOF
    wait_for_record '.outcome == "failed"'
    wait_for_state b-busy running
    wait_until shows '/?show=failing' 'failed, '
    wait_until shows '/?show=running' b-busy
    visit /
    expect_equal "$(listed_jobs)" 'c-broken b-busy a-fine'
    expect_contains body 'Job &#39;c-broken&#39; is overdue'
    expect_contains body 'Asia/Seoul'
    expect_contains body '<title>failed: '
    expect_contains body '<title>running: '
    expect_contains body '<title>planned: '

    visit '/?q=invoice'
    expect_equal "$(listed_jobs)" a-fine
    visit '/?q=MONEY'
    expect_equal "$(listed_jobs)" c-broken
    visit '/?q=nothing&page=99999999999999999999'
    expect_contains body 'no such jobs'
}

the_timeline_shows_all_that_is_coming() {
    serve_page <<'EOF'
[job hourly]
plugin = print
after = 30m
every = 1h
[job minutely]
plugin = print
after = 90s
every = 1m
count = 200
EOF
    visit /

    # There is a wide picture and a narrow one. Marks that would touch are joined.
    expect_equal "$(grep -cE '<title>planned: [^,<]*</title>' body)" 16
    expect_equal "$(grep -cE '<title>planned: .* to .*, 200 runs</title>' body)" 2
}

a_job_has_why_run_times_history_and_pending_work() {
    need_sqlite
    serve_page <<'EOF'
[store]
plugin = sqlite
path = state.db
[job ship]
command = echo "shipping $TICKBOX_KEY"; test "$TICKBOX_KEY" != lost
retries = 1
retry_delay = 1ms
EOF
    ask 0 submit ship --key lost --after 0
    wait_for_record '.attempt == 2'
    ask 0 run-now ship --wait
    ask 0 submit ship --key later --after 1h --data size=big

    visit '/job?job=ship'
    ask 0 why ship
    expect_contains body "<p>$(head -n 1 out | sed "s/'/\&#39;/g")"
    expect_equal "$(grep -c '</title><rect class="bar ' body)" 3
    expect_contains body 'one-shot later <code>size=big</code>'
    expect_contains body 'Failed for good'
    expect_contains body 'key lost, attempt 2'

    visit '/job?job=ship&failed=1'
    expect_lacks body '>ok</span>'
    follow_link '<time>'
    expect_equal "$(grep -c '>failed</span>' body) $(grep -c '<span>shipping lost' body)" '2 2'
    expect_contains body 'Attempt 2'
}

what_is_unknown_is_not_found() {
    local path
    serve_page <<<$'[job idle]\nplugin = print'
    for path in /nothing /job '/job?job=gone' '/run?job=idle' '/run?job=idle&run=../x' '/log?job=gone'; do
        visit "$path" 404
    done
}

names_and_output_stay_text() {
    local path
    serve_page <<'EOF'
[job odd]
description = <u>description</u>
command = printf '<u>output</u> \033[1m \377 é\n'; exit 1
EOF
    ask 0 submit odd --key '"><u>key' --after 0
    ask 0 submit odd --key '<u>later' --after 1h --data '<u>=<u>'
    wait_for_record '.outcome == "failed"'
    for path in / '/?q=%22%3E%3Cu%3E' '/job?job=odd' '/run?job=odd'; do
        visit "$path"
        expect_contains body '&#60;u&#62;'
        expect_lacks body '<u>'
        expect_contains headers "Content-Security-Policy: default-src 'none'; script-src 'self';"
    done
    expect_matches body 'output&#60;/u&#62; \\x1b\[1m .* é'
    visit '/job?job=%3Cu%3E' 404
    expect_lacks body '<u>'

    visit '/log?job=odd'
    expect_contains body '<u>output</u>'
    expect_contains headers 'Content-Type: text/plain'
    expect_contains headers 'X-Content-Type-Options: nosniff'
}

# A part has 262,144 bytes, so the first ends inside one of these characters of three bytes.
a_long_log_comes_in_parts_that_cut_no_character() {
    {
        awk 'BEGIN { while (n++ < 300000) printf "€" }'
        printf '\nzero \0 the end\n'
    } >printed
    serve_page <<<$'[job long]\ncommand = cat printed'
    ask 0 run-now long --wait
    visit '/log?job=long'
    cmp body printed

    visit '/run?job=long'
    expect_contains body '€</span></pre>'
    expect_contains body 'offset=262143">Read on'
    follow_link 'Read on'
    expect_contains body '<pre id="log"><span>€'
    follow_link 'Skip to the end'
    expect_contains body 'zero \x00 the end'
    expect_contains body 'The run has ended.'
}

ten_thousand_jobs_come_a_page_at_a_time() {
    serve_page < <(seq 10000 | sed 's/.*/[job j&]\nplugin = print\nafter = 1h\nevery = 1h/')
    visit /
    expect_equal "$(listed_jobs)" "$(seq -s ' ' -f 'j%g' 40)"
    (($(wc -c <body) < 100000)) || fail 'the page is large'
    follow_link Next
    expect_contains body 'Jobs 41 to 80 of 10000'
    visit '/?q=j1000'
    expect_equal "$(listed_jobs)" 'j1000 j10000'
}

a_visitor_who_stalls_holds_up_nobody() {
    local stalled
    serve_page <<<$'[job hello]\nplugin = print'
    exec {stalled}<>"/dev/tcp/127.0.0.1/${URL##*:}"
    printf 'GET / HT' >&"$stalled"
    ask 0 run-now hello --wait
    visit '/run?job=hello'
    stop_daemon daemon
}

run_scenarios \
    it_does_not_start_without_a_password \
    every_path_needs_the_password_which_is_never_printed \
    a_reload_changes_the_password_on_the_same_port \
    failures_come_first_and_jobs_can_be_searched \
    the_timeline_shows_all_that_is_coming \
    a_job_has_why_run_times_history_and_pending_work \
    what_is_unknown_is_not_found \
    names_and_output_stay_text \
    a_long_log_comes_in_parts_that_cut_no_character \
    ten_thousand_jobs_come_a_page_at_a_time \
    a_visitor_who_stalls_holds_up_nobody
