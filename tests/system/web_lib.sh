# shellcheck shell=bash
# For scenarios that visit the web listener of their own daemon, on a free port of loopback.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

export WEB_PASSWORD='open:sesame-7' no_proxy='*'

# Sets URL from what the daemon has logged.
find_page() {
    URL=$(grep -o 'serving http://[^/]*' daemon.err | tail -n 1 | cut -d ' ' -f 2)
}

# serve_page: starts a daemon with the listener, and the sections on standard input.
serve_page() {
    # shellcheck disable=SC2016 # for tickbox to expand
    { printf '%s\n' '[listener page]' 'plugin = web' 'listen = 0' 'password = ${WEB_PASSWORD}' && cat; } |
        configure_with 'timezone = Asia/Seoul' 'shutdown_timeout = 0' 'log_dir = logs'
    serve --json
    find_page
}

# request PATH [OPTION...]: prints the status, and leaves the files `body` and `headers`.
request() {
    curl --disable --silent --globoff --max-time "$WAIT_SECONDS" --output body \
        --dump-header headers --write-out '%{http_code}' "${@:2}" "$URL$1"
}

# visit PATH [STATUS]: with the password.
visit() {
    expect_equal "$(request "$1" --user "anybody:$WEB_PASSWORD")" "${2:-200}"
}

# shows PATH TEXT: for wait_until, since the overview may be a moment old.
shows() {
    [[ $(request "$1" --user "anybody:$WEB_PASSWORD") == 200 ]] && grep -qF -- "$2" body
}
