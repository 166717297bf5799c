#!/bin/bash
# The web listener's script and policy, in one run of headless Chromium.
# shellcheck source=web_lib.sh
source "$TEST_SOURCE_DIR/tests/system/web_lib.sh"

# Starts the browser, which reads commands from descriptor 3 and answers on 4, each ended by a NUL.
start_browser() {
    local flags=(--headless --disable-gpu --disable-quic --no-first-run --no-proxy-server
        --disable-background-networking --disable-component-update --disable-sync
        --user-data-dir="$PWD/profile" --remote-debugging-pipe)
    ((EUID != 0)) || flags+=(--no-sandbox)

    mkfifo commands answers
    HOME=$PWD chromium "${flags[@]}" 3<commands 4>answers >browser.out 2>browser.err &
    adopt browser $!
    exec {commands}>commands {answers}<answers
}

# call METHOD PARAMETERS: of the DevTools protocol. It leaves the answer in ANSWER.
call() {
    printf '{"id":%d,"method":"%s","params":%s%s}\0' $((++calls)) "$1" "$2" \
        "${SESSION:+,\"sessionId\":\"$SESSION\"}" >&"$commands"
    while read -r -d '' -t "$WAIT_SECONDS" -u "$answers" ANSWER; do
        [[ $ANSWER != "{\"id\":$calls,"* ]] || return 0
    done
    fail "the browser did not answer $1"
}

# holds EXPRESSION: in the page.
holds() {
    call Runtime.evaluate "$(jq -cn --arg expression "$1" '{$expression}')"
    [[ $ANSWER == *'"value":true'* ]]
}

a_log_grows_in_the_browser_and_stays_text() {
    local calls=0
    command -v chromium >/dev/null || skip 'chromium is not installed'
    mkfifo gate
    serve_page <<'EOF'
[job slow]
command = echo first; read line <gate; echo '<u>second</u>'
after = 0
EOF
    wait_until shows '/run?job=slow' '<span>first'
    start_browser
    call Target.createTarget "{\"url\":\"http://anybody:$WEB_PASSWORD@${URL#*//}/run?job=slow\"}"
    call Target.attachToTarget "$(jq -c '.result + {flatten: true}' <<<"$ANSWER")"
    SESSION=$(jq -r .result.sessionId <<<"$ANSWER")

    wait_until holds 'document.querySelector("#attempts .badge").textContent == "running"'
    echo >gate
    wait_until holds 'document.querySelector("#attempts .badge").textContent == "ok"'
    wait_until holds 'document.getElementById("log").textContent == "first\n<u>second</u>\n"'
    holds 'getComputedStyle(document.getElementById("log")).whiteSpace == "pre-wrap"'

    # The policy lets no script run that is written into the page.
    holds 'document.body.append(Object.assign(document.createElement("script"), {text: "ran = 1"}));
        typeof ran == "undefined"'
    SESSION='' call Browser.close '{}'
    await_exit browser
}

run_scenarios a_log_grows_in_the_browser_and_stays_text
