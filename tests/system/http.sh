#!/bin/bash
# The http job, against servers of our own on the loopback interface.
# shellcheck source=daemon_lib.sh
. "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

export no_proxy='*'

# Sets SERVER, which the INI files use.
start_server() {
    start_process server "$TEST_BUILD_DIR/tests/system/http_mock"
    wait_for_text server.out port
    SERVER=127.0.0.1:$(awk '$1 == "port" { print $2 }' server.out)
    export SERVER
}

# start_with: starts the server, and a daemon with the sections on standard input.
start_with() {
    start_server
    configure
    serve --json
}

# expect_header REQUEST LINE
expect_header() {
    grep -qxF -- "$2"$'\r' "request-$1.head" || fail "request $1 lacks '$2': $(<"request-$1.head")"
}

expect_requests() {
    expect_equal "$(awk '/^request/ { count++ } END { print count + 0 }' server.out)" "$1"
}

a_run_is_posted_as_json_with_its_values_encoded_in_the_url() {
    start_with <<'EOF'
[job expire]
plugin = http
url = http://${SERVER}/{job}/{key}?note={data.note}&none={data.none}
header.X-Token = a b
data.none =
EOF
    ask 0 submit expire --key 'a/../b?c#d é' --after 0 --data 'note="x" & y=%'$'\r\n''Evil: 1'
    wait_for_record '.outcome == "ok"'
    expect_header 1 'POST /expire/a%2F..%2Fb%3Fc%23d%20%C3%A9?note=%22x%22%20%26%20y%3D%25%0D%0AEvil%3A%201&none= HTTP/1.1'
    expect_header 1 'X-Token: a b'
    expect_header 1 'Content-Type: application/json'
    expect_json request-1.body '.[0] | .job == "expire" and .key == "a/../b?c#d é" and .attempt == 1
        and .data.note == "\"x\" & y=%\r\nEvil: 1"'
}

a_value_that_is_missing_or_would_name_another_resource_sends_nothing() {
    start_with <<'EOF'
[job expire]
plugin = http
url = http://${SERVER}/orders/{key}/expire
retries = 3
EOF
    ask 1 run-now expire --wait
    expect_contains out 'the url has {key}, but the run has none'
    ask 0 submit expire --key .. --after 0
    wait_for_record '(.cause // "" | contains("cannot stand in a path"))'
    expect_requests 0
}

the_method_body_and_type_can_be_set() {
    start_with <<'EOF'
[defaults]
plugin = http
url = http://${SERVER}/
[job get]
method = get
[job head]
method = HEAD
[job put]
method = PUT
body = a=1
header.content-type = application/x-www-form-urlencoded
[job text]
body = hello
EOF
    local job
    for job in get head put text; do
        ask 0 run-now "$job" --wait
    done
    expect_header 1 'GET / HTTP/1.1'
    expect_lacks request-1.head Content-
    expect_header 2 'HEAD / HTTP/1.1'
    expect_header 3 'PUT / HTTP/1.1'
    expect_equal "$(grep -i '^content-type' request-3.head)" $'content-type: application/x-www-form-urlencoded\r'
    expect_equal "$(<request-3.body)" a=1
    expect_header 4 'Content-Type: text/plain; charset=utf-8'
}

a_follower_sends_its_parent() {
    start_with <<'EOF'
[job backup]
command = echo disk full; exit 3
on_failure = hook
[job hook]
plugin = http
url = http://${SERVER}/{job}/{key}
EOF
    ask 0 submit backup --key shop --after 0 --data size=big
    wait_for_record '.job == "hook" and .outcome == "ok"'
    expect_header 1 'POST /backup/shop HTTP/1.1'
    expect_json request-1.body '.[0] | .job == "backup" and .key == "shop" and .outcome == "failed" and
        .exit_status == 3 and .output == "disk full" and .data.size == "big" and (.text | contains("backup"))'
}

only_what_may_pass_is_retried() {
    local path
    start_server
    {
        printf '%s\n' '[defaults]' 'plugin = http' 'retries = 1' 'retry_delay = 1ms' 'on_failure = given-up'
        for path in status/{301,400,404,408,429,500,503} drop; do
            printf '%s\n' "[job ${path#*/}]" "url = http://$SERVER/$path" 'after = 0'
        done
        printf '%s\n' '[job given-up]' 'plugin = print'
    } | configure
    serve --json
    wait_until json_holds daemon.out 'map(select(.event == "run" and .job == "given-up")) | length == 8'
    expect_json daemon.out 'map(select(.attempt == 2).job) | sort == ["408", "429", "500", "503", "drop"]'
    expect_contains daemon.out 'status 301; redirects are not followed'
    expect_requests 13
}

a_retry_waits_as_long_as_the_server_asks() {
    start_with <<'EOF'
[job call]
plugin = http
url = http://${SERVER}/busy/1
retries = 1
retry_delay = 1ms
after = 0
EOF
    wait_for_record '.attempt == 2'
    local first second
    first=$(date -d "$(jq -r 'select(.attempt == 1).ended' daemon.out)" +%s%N)
    second=$(date -d "$(jq -r 'select(.attempt == 2).started' daemon.out)" +%s%N)
    ((second - first >= 990000000)) || fail "the retry came after $((second - first)) ns"
}

a_request_can_be_cancelled() {
    start_with <<'EOF'
[job call]
plugin = http
url = http://${SERVER}/hang
kill_after = 1h
after = 0
EOF
    wait_for_text server.out 'request 1'
    ask 0 interrupt call
    wait_for_record '.outcome == "cancelled"'
    wait_for_text server.out 'closed connection 1'
}

runs_share_a_connection_and_may_overlap() {
    start_with <<'EOF'
[job call]
plugin = http
url = http://${SERVER}/
executor = thread-pool
EOF
    ask 0 run-now call --wait
    ask 0 run-now call --wait
    expect_contains server.out 'request 2 on connection 1'

    seq -f $'%g\t0s' 40 | ask 0 submit call --stdin
    wait_until json_holds daemon.out 'map(select(.outcome == "ok")) | length == 42'
    stop_daemon daemon
}

no_secret_is_printed() {
    start_with <<'EOF'
[defaults]
plugin = http
header.X-Token = hush
body = hush
[job refused]
url = http://me:hush@${SERVER}/status/403/hush?token=hush
[job dropped]
url = http://me:hush@${SERVER}/drop/hush?token=hush
[job fine]
url = http://me:hush@${SERVER}/hush?token=hush
EOF
    ask 1 run-now refused --wait
    expect_contains out "http://$SERVER answered with status 403"
    ask 1 run-now dropped --wait
    ask 0 run-now fine --wait
    stop_daemon daemon
    expect_contains request-1.head 'Authorization: Basic bWU6aHVzaA=='
    expect_lacks daemon.out hush
    expect_lacks daemon.err hush
}

# expect_refusal MESSAGE KEY...
expect_refusal() {
    printf '%s\n' '[job call]' 'plugin = http' "${@:2}" >tickbox.ini
    ask 2 check
    expect_contains err "$1"
    expect_lacks err hush
}

check_finds_a_bad_option_and_does_not_quote_it() {
    expect_refusal 'must begin with http' 'url = file:///hush'
    expect_refusal 'only stand in the path or query' 'url = http://{data.host}/hush'
    expect_refusal 'the placeholders are' 'url = http://127.0.0.1/{hush}'
    expect_refusal 'tickbox.ini:3: url: ' 'url = http://127.0.0.1:hush/'
    expect_refusal 'expected one word' 'url = http://127.0.0.1/' 'method = GET /'
    expect_refusal ':5: body: a HEAD request' 'url = http://127.0.0.1/' 'method = head' 'body = hush'
    expect_refusal ':4: header.A: the value has a line break' 'url = http://127.0.0.1/' 'header.A = <<END' hush hush END
}

certificates_are_checked() {
    command -v openssl >/dev/null || skip 'there is no openssl'
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem 2>err
    start_process tls openssl s_server -accept 127.0.0.1:0 -cert certificate.pem -key key.pem -www
    wait_for_text tls.out ACCEPT

    local port
    port=$(sed -n 's/^ACCEPT .*://p' tls.out)
    expect_status 0 tickbox try http "url=https://127.0.0.1:$port/" method=GET ca_file=certificate.pem
    expect_status 1 tickbox try http "url=https://127.0.0.1:$port/" method=GET
    expect_contains out certificate
    expect_status 1 tickbox try http "url=https://localhost:$port/" method=GET ca_file=certificate.pem
    expect_contains out 'target host name'
}

run_scenarios \
    a_run_is_posted_as_json_with_its_values_encoded_in_the_url \
    a_value_that_is_missing_or_would_name_another_resource_sends_nothing \
    the_method_body_and_type_can_be_set \
    a_follower_sends_its_parent \
    only_what_may_pass_is_retried \
    a_retry_waits_as_long_as_the_server_asks \
    a_request_can_be_cancelled \
    runs_share_a_connection_and_may_overlap \
    no_secret_is_printed \
    check_finds_a_bad_option_and_does_not_quote_it \
    certificates_are_checked
