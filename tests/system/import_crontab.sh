#!/bin/bash
# tickbox import-crontab: the result must pass check, and its commands must do what cron's would.
# shellcheck source=lib.sh
. "$TEST_SOURCE_DIR/tests/system/lib.sh"

import() {
    expect_status 0 tickbox import-crontab "$@"
    mv out tickbox.ini
    mv err import.err
    expect_status 0 tickbox check -c tickbox.ini --json
}

# Runs the imported jobs one after another.
run_all() {
    local jobs job
    jobs=$(jq -r .job out)
    start_daemon daemon -c tickbox.ini
    for job in $jobs; do
        expect_status 0 tickbox run-now "$job" --wait -c tickbox.ini
    done
    stop_daemon daemon
}

expect_file() {
    expect_equal "$(cat "$1" && echo .)" "$2."
}

variables_hold_from_their_line_on_as_cron_reads_them() {
    mkdir 'my home'
    cat >cron.txt <<EOF
HOME=$PWD/my home
@yearly echo "\$PATH \$SHELL \${A-unset} \$PWD" >first
A = two words # no comment
 B=" padded "
'C'='say "hi"'
D=\$A:~/bin
E=""
F=it's "both"
SHELL=$BASH
@yearly	echo "\$A|\$B|\$C|\$D|\${E-unset}|\$F|\${BASH_VERSION:+bash}" >second
EOF
    import cron.txt
    run_all
    expect_file 'my home/first' "/usr/bin:/bin /bin/sh unset $PWD/my home"$'\n'
    expect_file 'my home/second' "two words # no comment| padded |say \"hi\"|\$A:~/bin||it's \"both\"|bash"$'\n'
}

percent_signs_become_standard_input() {
    echo "HOME=$PWD" >cron.txt
    cat >>cron.txt <<'EOF'
0 0 1 1 * cat >lines # a comment%it's $HOME `id`%%100\% a\nb
0 0 1 1 * true; cat >ended%one%
0 0 1 1 * cat >empty%
0 0 1 1 * printf '\%s;' "a ; b" 'c\\d' 'e\f' >escaped
EOF
    cat >>cron.txt <<EOF
SHELL=$BASH
0 0 1 1 * read -r line; [[ \$line == 'x y' ]] && echo "\${line^^}" >bash%x y
EOF
    import cron.txt
    run_all
    expect_file lines $'it\'s $HOME `id`\n\n100% a\\nb\n'
    expect_file ended $'one\n'
    expect_file empty ''
    expect_file escaped 'a ; b;c\d;e\f;'
    expect_file bash $'X Y\n'
}

times_and_zones_keep_their_meaning() {
    printf '%s\r\n' '# m h dom mon dow' $'  30\t2  * *\t0 /opt/bin/report.sh' 'CRON_TZ=Asia/Tokyo' \
        '0 9 1 * mon cd /srv && nice -n 5 ./report.sh' '@reboot 1' >cron.txt
    import - <cron.txt
    expect_json out 'map(.job) == ["report.sh", "report.sh-2", "job"] and all(.executor == "thread-pool")'
    expect_contains tickbox.ini '# m h dom mon dow'
    TZ=UTC expect_status 0 tickbox next --job report.sh -c tickbox.ini --after 2027-01-01 --count 1
    expect_file out $'2027-01-03T02:30:00+00:00\n'
    expect_status 0 tickbox next --job report.sh-2 -c tickbox.ini --zone Asia/Tokyo --after 2027-01-01 --count 2
    expect_file out $'2027-01-01T09:00:00+09:00\n2027-01-04T09:00:00+09:00\n'
}

jobs_overlap_and_do_not_catch_up() {
    echo '* * * * * slow' >cron.txt
    import cron.txt
    expect_status 0 tickbox simulate -c tickbox.ini --json --from 2027-01-01T00:00:30Z --for 20m \
        --takes slow=150s --down 2027-01-01T00:10:30Z..2027-01-01T00:15:30Z
    expect_json out 'map(select(.event == "run")) | (.[:5] | all(.started == .planned)) and
        (map(select(.outcome == "missed").count) | add) == 4'
}

a_system_crontab_names_its_users() {
    local user
    user=$(id -un) || skip "this user has no name"
    cat >cron.txt <<EOF
PATH=/usr/local/bin:/usr/bin:/bin
25 6 * * * $user test -x /usr/sbin/nothing || { echo "\$LOGNAME \$PWD" >$PWD/who; }
EOF
    import --system cron.txt
    expect_contains tickbox.ini "user = $user"
    if [[ -d $(getent passwd "$user" | cut -d: -f6) ]]; then
        run_all
        expect_file who "$user $(getent passwd "$user" | cut -d: -f6)"$'\n'
    fi
    echo '@daily /bin/true now' >cron.txt
    expect_status 2 tickbox import-crontab --system cron.txt
    expect_contains err 'is --system right'
}

what_cannot_be_carried_over_is_said() {
    printf '%s\n' 'MAILTO=""' 'MAILTO=ops' '@daily root true' >cron.txt
    import cron.txt
    expect_lacks import.err cron.txt:1
    expect_contains import.err 'cron.txt:2: MAILTO is not carried over'
    expect_contains import.err 'cron.txt:3: the command begins with "root"'

    printf '%s\n' '61 * * * * bad' '* * * *' 'CRON_TZ=Mars/Base' '@daily good' >cron.txt
    expect_status 2 tickbox import-crontab cron.txt
    expect_equal "$(grep -c 'cron.txt:[123]: ' err)" 3
    expect_contains out '# Not imported: 61 * * * * bad'
    mv out tickbox.ini
    expect_status 0 tickbox check -c tickbox.ini --json
    expect_json out 'map(.job) == ["good"]'
}

run_scenarios \
    variables_hold_from_their_line_on_as_cron_reads_them \
    percent_signs_become_standard_input \
    times_and_zones_keep_their_meaning \
    jobs_overlap_and_do_not_catch_up \
    a_system_crontab_names_its_users \
    what_cannot_be_carried_over_is_said
