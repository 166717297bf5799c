#!/bin/bash
# What was built against the released headers still works with today's library and command.
# shellcheck source=../system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"

export TICKBOX_PLUGIN_PATH=$TICKBOX_PLUGIN_PATH:$TEST_BUILD_DIR/tests/abi/.libs

# Starts the program on tickbox.ini, which comes from standard input.
start_loop() {
    cat >tickbox.ini
    mkfifo commands
    "$TEST_BUILD_DIR/tests/abi/event_loop" tickbox.ini <commands >loop.out 2>loop.err &
    adopt loop $!
    exec 3>commands
}

# ask COMMAND ANSWER
ask() {
    echo "$1" >&3
    wait_for_text loop.out "$2"
}

shows_status() {
    echo "status $1" >&3
    grep -q "^$1 is $2" loop.out
}

stop_loop() {
    exec 3>&-
    await_exit loop
}

a_job_keeps_its_options_and_data_between_runs() {
    start_loop <<END
[job mail]
plugin = batch
what = letters
total = 3
step = 2
END
    ask 'submit mail' 'mail says letters from 0'
    ask 'submit mail' 'mail says letters from 2'
    ask 'submit mail' 'mail failed: key typed, attempt 1, cause no letters are left'
    stop_loop
    expect_contains loop.err 'letters took 3 runs'
}

an_executor_orders_and_declines_what_waits_behind_a_job_until_that_is_interrupted() {
    local job
    start_loop < <(
        printf '[scheduler]\nexecutor = sorted\n'
        printf '[executor sorted]\nplugin = alphabetical\ncapacity = 3\n'
        printf '[job gate]\nplugin = batch\ntotal = 1\npause = 1h\n'
        printf '[job %s]\nplugin = batch\ntotal = 1\n' a b c d
    )
    ask 'submit gate' 'gate says items from 0'
    for job in c a b; do
        echo "submit $job" >&3
        wait_until shows_status "$job" 'waiting on sorted, 1 waiting'
    done
    ask 'submit d' 'd skipped'
    ask 'interrupt gate' 'c ok'
    stop_loop
    expect_equal "$(grep -oE '^\w+ (ok|cancelled)' loop.out | paste -sd,)" \
        'gate cancelled,a ok,b ok,c ok'
}

has_three_ticks() {
    (($(grep -c '^tick tock$' loop.out) == 3))
}

a_timer_repeats_in_the_epoll_loop() {
    start_loop <<<'[scheduler]'
    echo 'tick tock' >&3
    wait_until has_three_ticks
    stop_loop
}

a_job_runs_isolated_in_todays_worker() {
    start_loop < <(printf '[job far]\nplugin = batch\ntotal = 2\nisolate = yes\n')
    ask 'submit far' 'far ok'
    ask 'submit far' 'far says items from 1'
    stop_loop
}

a_failed_init_explains_itself() {
    printf '[job odd]\nplugin = batch\ntotal = 1\nstep = 2\n' >tickbox.ini
    expect_status 1 "$TEST_BUILD_DIR/tests/abi/event_loop" tickbox.ini
    expect_contains err 'the step of odd is above its total'
}

# print_constants RELEASE HEADERS: the enumerators and numeric macros of a release, as the headers in
# that folder have them. Those of the first store contract have gone with it.
print_constants() {
    local released=("$TEST_SOURCE_DIR/tests/abi/$1"/tickbox/*.h)
    {
        printf '#include <stdio.h>\n'
        printf '#include <tickbox/%s>\n' "${released[@]##*/}"
        printf 'int main(void) {\n'
        sed -nE 's/^    (TICKBOX_\w+)( = .*)?,.*/\1/p; s/^#define (TICKBOX_\w+) +[0-9(I].*/\1/p' \
            "${released[@]}" | grep -vxE 'TICKBOX_(ABI_VERSION|ITEM_.*|CHANGE_.*)' |
            sed 's/.*/printf("& %lld\\n", (long long)&);/'
        echo '}'
    } >constants.c
    $CC -I"$TEST_SOURCE_DIR/$2" -o constants constants.c
    ./constants
}

every_constant_keeps_its_value() {
    local release
    for release in 1.0 2.0; do
        print_constants "$release" "tests/abi/$release" >released
        print_constants "$release" core/include >today
        expect_contains released 'TICKBOX_TIMER_REPEAT 2'
        expect_contains released 'TICKBOX_SECOND 1000000000'
        diff released today
    done
}

a_job_of_the_second_release_uses_the_calls_that_came_with_it() {
    local isolate
    $CC -I"$TEST_SOURCE_DIR/tests/abi/2.0" -fPIC -shared -o import_lines.so \
        "$TEST_SOURCE_DIR/tests/examples/import_lines.c"
    chmod go-w import_lines.so
    printf '%s\n' a b nettle >rows
    for isolate in no yes; do
        expect_status 1 tickbox try ./import_lines.so file=rows batch=1 refuse=nettle "isolate=$isolate"
        expect_contains out 'a line has "nettle"'
    done
}

run_scenarios \
    a_job_keeps_its_options_and_data_between_runs \
    an_executor_orders_and_declines_what_waits_behind_a_job_until_that_is_interrupted \
    a_timer_repeats_in_the_epoll_loop \
    a_job_runs_isolated_in_todays_worker \
    a_failed_init_explains_itself \
    a_job_of_the_second_release_uses_the_calls_that_came_with_it \
    every_constant_keeps_its_value
