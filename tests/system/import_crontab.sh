#!/bin/bash
# import-crontab and --crontab: the jobs must pass check, and their commands must do what cron's would.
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

# expect_cron FIELDS VALUE: an entry with these time fields gets that `cron` key.
expect_cron() {
    echo "$1 /bin/true now" >cron.txt
    import cron.txt
    expect_equal "$(grep -E '^(cron|command) = ' tickbox.ini)" "cron = $2"$'\ncommand = /bin/true now'
}

# expect_refusal LINE MESSAGE
expect_refusal() {
    printf '%s\n' "$1" >cron.txt
    expect_status 2 tickbox import-crontab cron.txt
    expect_contains err 'cron.txt:1: '
    expect_contains err "$2"
    expect_lacks out '[job'
}

six_and_seven_fields_are_times_or_are_refused_as_ambiguous() {
    expect_cron '*/5 * * * * * *' '*/5 * * * * * *'
    expect_cron '30 0 9 * * 1-5,0 *' '30 0 9 * * MON-FRI,SUN *'
    expect_cron '30 0 9 * * 0-7/2 *' '30 0 9 * * SUN-SAT/2 *'
    expect_cron '30 0 9 * * 5L,1#2 *' '30 0 9 * * FRIL,MON#2 *'
    expect_cron '0 0 9 1 * 1 *' '0 9 1 * 1'
    expect_cron '30 2 * * 0 2200' '0 30 2 * * SUN 2200'
    expect_cron '30 2 * * mon *' '30 2 * * mon'
    expect_cron '0 0 12 * * ?' '0 12 * * ?'
    expect_contains import.err 'the first is read as a second'
    expect_cron '5 30 2 * * MON' '5 30 2 * * MON *'

    expect_refusal '0 0 1 * * * backup' 'write "0 0 0 1 * * *"; if the first is a second'
    expect_contains err 'write "0 0 1 * * * *"'
    expect_refusal '0 0 9 * * 1-5 backup' 'the day of week "1-5" is ambiguous'
    expect_refusal '0 0 9 ? * 2 * backup' 'the day of week "2" is ambiguous'
    expect_refusal '* * * * * * * * backup' 'expected five time fields'

    printf '%s\n' '* * * * * 7z a b' '* * * * * sun' >cron.txt
    import cron.txt
    expect_equal "$(grep -c '^cron = \* \* \* \* \*$' tickbox.ini)" 2
}

a_range_with_a_tilde_is_one_value_that_stays_the_same() {
    seq -f '15~45 ~ * * mon~fri /bin/echo %g' 200 >cron.txt
    import cron.txt
    awk '$1 == "cron" { print $3 }' tickbox.ini | sort -nu >minutes
    (($(head -n 1 minutes) >= 15 && $(tail -n 1 minutes) <= 45 && $(wc -l <minutes) > 15))
    expect_equal "$(awk '$1 == "cron" { print $7 }' tickbox.ini | sort -u | xargs)" '1 2 3 4 5'
    tickbox import-crontab cron.txt 2>err | cmp - tickbox.ini
    expect_refusal '45~15 * * * * backup' '45~15'
}

a_percent_sign_that_would_break_the_command_stays() {
    echo "HOME=$PWD" >cron.txt
    cat >>cron.txt <<'EOF'
@yearly echo "$(date -d @86400 -u +%F)" >inside
@yearly date -d @86400 -u +%Y-\%m >format
@yearly echo http://127.0.0.1/a%20b >url
@yearly f=a.b; echo ${f%.b} '5%' >braces
EOF
    import cron.txt
    expect_equal "$(grep -c 'is read as a plain one' import.err)" 4
    run_all
    expect_file inside $'1970-01-02\n'
    expect_file format $'1970-01\n'
    expect_file url $'http://127.0.0.1/a%20b\n'
    expect_file braces $'a 5%\n'
}

only_path_is_expanded_and_the_ini_file_expands_nothing() {
    echo "HOME=$PWD" >cron.txt
    cat >>cron.txt <<'EOF'
PATH=$PATH:${HOME}/bin
DATA=${HOME}/$${x}'
PASSWORD=pa$sword
MARK=<<END
@yearly echo "$PATH|$DATA|$PASSWORD|$MARK" >values
EOF
    import cron.txt
    expect_contains import.err 'cron.txt:2: PATH: variables such as'
    expect_contains import.err 'cron.txt:3: DATA: as in cron, $ and ~ are not expanded'
    expect_lacks import.err PASSWORD
    run_all
    expect_file values "/usr/bin:/bin:$PWD/bin|\${HOME}/\$\${x}'|pa\$sword|<<END"$'\n'
}

a_backslash_continues_an_entry_as_in_busybox() {
    # shellcheck disable=SC1003 # the lines end in a backslash
    printf '%s\n' '@yearly echo one\' '  A=two \' 'three' '@yearly cut \' '@daily whole' >cron.txt
    expect_status 2 tickbox import-crontab cron.txt
    expect_equal "$(grep '^command' out)" $'command = echo one A=two three\ncommand = whole'
    expect_contains err 'cron.txt:4: the entry ends in a backslash'
}

mailto_becomes_a_follower() {
    cat >cron.txt <<'EOF'
@daily root unmailed
MAILTO=ops@example.org, dev@example.org
@daily root chatty
@daily root -n quiet
MAILFROM=cron-$USER@example.org
@daily root signed
MAILTO=""
@daily root silent
EOF
    import --system cron.txt
    expect_equal "$(grep -E '^(\[|on_|to|from|command)' tickbox.ini | tr '\n' '|')" \
        "$(printf '%s|' '[job unmailed]' 'command = unmailed' \
            '[job cron-mail]' 'to = ops@example.org, dev@example.org' \
            '[job chatty]' 'command = chatty' 'on_output = cron-mail' \
            '[job quiet]' 'command = quiet' 'on_failure = cron-mail' \
            '[job cron-mail-2]' 'to = ops@example.org, dev@example.org' 'from = cron-root@example.org' \
            '[job signed]' 'command = signed' 'on_output = cron-mail-2' \
            '[job silent]' 'command = silent')"
}

a_folder_names_jobs_after_files_and_has_shared_keys_once() {
    local user
    user=$(id -un) || skip "this user has no name"
    mkdir folder folder/deeper
    printf '%s\n' "HOME=$PWD" A=one PATH=/bin "@yearly $user echo \$A \$PATH >first" >folder/single
    printf '%s\n' "HOME=$PWD" "@yearly $user echo \${A-unset} >second" "@yearly $user true" >folder/two
    echo "@daily $user false" | tee folder/{.placeholder,two~,two.dpkg-old} >folder/off.disabled
    mkfifo folder/pipe

    import folder/
    expect_json out 'map(.job) == ["single", "two-echo", "two-true"] and all(.executor == "thread-pool")'
    expect_equal "$(grep -cE '^(executor|misfire|recover|directory|env.PATH|env.HOME) ' tickbox.ini)" 7
    expect_equal "$(grep -o 'folder/.*: left out' import.err | xargs)" \
        'folder/deeper: left out folder/off.disabled: left out folder/pipe: left out'
    run_all
    expect_file first $'one /bin\n'
    expect_file second $'unset\n'
}

where_a_file_lies_says_whose_entries_it_has() {
    local path
    mkdir -p cron.d cron.daily spool/cron/crontabs
    echo '@daily nobody true' >cron.d/app
    echo '@daily true' >spool/cron/crontabs/nobody
    echo 'true' >cron.daily/script
    for path in cron.d/app spool/cron/crontabs spool/cron/crontabs/nobody; do
        expect_status 0 tickbox import-crontab "$path"
        expect_equal "$(grep -E '^(command|user) ' out)" $'command = true\nuser = nobody'
    done
    expect_status 2 tickbox import-crontab cron.daily
    expect_contains err 'holds scripts and not crontabs'
    expect_status 1 tickbox import-crontab missing
    expect_file out ''
}

root_takes_no_file_that_others_could_have_written() {
    ((EUID == 0)) || skip 'only root is that careful'
    mkdir folder
    echo '@daily root true' | tee folder/{open,foreign,shared} >folder/good
    chmod o+w folder/open
    chmod g-w folder folder/good
    chmod g+w folder/shared
    chown nobody folder/foreign
    expect_status 2 tickbox import-crontab folder
    expect_equal "$(grep -o 'folder/.*: others than root' err | cut -d: -f1 | xargs)" \
        'folder/foreign folder/open folder/shared'
    expect_equal "$(grep '^.job' out)" '[job good]'
    expect_status 2 tickbox run --crontab folder/open --system
    expect_contains err 'the file is world-writable'
}

two_imported_files_can_be_included_together() {
    mkdir jobs.d
    printf '%s\n' 'A=1' '@daily first' | tickbox import-crontab - >jobs.d/a.ini
    echo '@daily second' | tickbox import-crontab - >jobs.d/b.ini
    printf '%s\n' '[scheduler]' 'include = jobs.d/*.ini' '[job own]' 'command = true' >tickbox.ini
    expect_status 0 tickbox check -c tickbox.ini --json
    expect_json out 'map(.executor) == ["non-overlapping-pool", "thread-pool", "thread-pool"]'
}

what_differs_between_crons_is_said() {
    printf '%s\n' '@daily root true' '@daily www-data /opt/x' '0 22-2 * * mon-sun true' \
        'CRON_TZ=UTC' 'A=1 # one' '@daily cat%input' '@daily sync now' '@daily nobody -x' \
        $'0\u00a00 * * * cd\u00a0/srv' >cron.txt
    import cron.txt
    expect_contains import.err 'cron.txt:1: the command begins with "root"'
    expect_contains import.err 'cron.txt:2: the command begins with "www-data"'
    expect_contains import.err 'cron.txt:3: the range 22-2 wraps around'
    expect_contains import.err 'cron.txt:3: the range mon-sun wraps around'
    expect_matches import.err "cron.txt:4: CRON_TZ .* Debian's cron ignores it"
    expect_contains import.err 'cron.txt:5: A: as in cron, what follows " #"'
    expect_contains import.err 'cron.txt:6: "%" ends the command'
    expect_lacks import.err cron.txt:7
    expect_lacks import.err cron.txt:8
    expect_contains import.err 'cron.txt:9: the command has a no-break space'

    import /dev/null
    expect_contains import.err 'it has no entry'
}

a_bad_line_is_named_and_the_others_are_imported() {
    printf '%s\n' '61 * * * * bad' '* * * *' 'CRON_TZ=Mars/Base' '@daily good' >cron.txt
    expect_status 2 tickbox import-crontab cron.txt
    expect_equal "$(grep -c 'cron.txt:[123]: ' err)" 3
    expect_contains out '# Not imported: 61 * * * * bad'
    mv out tickbox.ini
    expect_status 0 tickbox check -c tickbox.ini --json
    expect_json out 'map(.job) == ["good"]'

    expect_refusal 'export A=1' 'without "export"'
    expect_refusal '@daily -x true' 'neither -n nor -q'
    expect_refusal '@daily' 'expected a command'
}

a_crontab_runs_as_it_is_with_the_variables_of_the_daemon() {
    mkdir bin
    # shellcheck disable=SC2016 # for the script's own shell
    printf '#!/bin/sh\necho "$GREETING $WHO"\n' >bin/greet
    chmod +x bin/greet
    printf '%s\n' 'WHO=world' '* * * * * * * greet' >cron.txt
    GREETING=hello PATH=$PWD/bin:$PATH start_daemon daemon --crontab cron.txt
    wait_for_text daemon.out 'hello world'
    expect_status 0 tickbox health --crontab cron.txt
    expect_status 1 tickbox run --crontab cron.txt
    stop_daemon daemon
}

a_crontab_is_reloaded_all_or_nothing() {
    echo '@yearly true' >cron.txt
    start_daemon daemon --crontab cron.txt
    printf '%s\n' '@yearly echo new' '0 0 1 * * * unclear' >>cron.txt
    expect_status 2 tickbox reload --crontab cron.txt
    expect_contains err 'cron.txt:3: six time fields are ambiguous'
    expect_status 0 tickbox status --crontab cron.txt --json
    expect_json out 'map(.job // empty) == ["true"]'

    echo '@yearly echo new' >cron.txt
    expect_status 0 tickbox reload --crontab cron.txt
    expect_status 0 tickbox run-now echo --wait --crontab cron.txt
    expect_status 0 tickbox status --crontab cron.txt --json
    expect_json out 'map(.job // empty) == ["echo"]'
    stop_daemon daemon
}

a_pause_stays_with_its_entry_when_another_is_added_above() {
    printf '%s\n' '@yearly echo purge' '@monthly echo backup' >cron.txt
    start_daemon daemon --crontab cron.txt
    expect_status 0 tickbox status --crontab cron.txt --json
    local backup
    backup=$(jq -rs 'map(.job // empty)[1]' out)
    expect_status 0 tickbox pause "$backup" --crontab cron.txt

    sed -i '1i @yearly echo new' cron.txt
    expect_status 0 tickbox reload --crontab cron.txt
    expect_status 0 tickbox status --crontab cron.txt --json
    expect_json out "map(select(.paused) | .job) == [\"$backup\"]"
    expect_status 0 tickbox run-now "$backup" --wait --crontab cron.txt
    expect_contains out backup
    stop_daemon daemon
}

other_commands_take_a_crontab_too() {
    echo '30 2 * * * root backup' >cron.txt
    expect_status 0 tickbox check --crontab cron.txt --system --json
    expect_json out 'map(.job) == ["backup"]'
    TZ=UTC expect_status 0 tickbox next --crontab cron.txt --system --job backup --after 2027-01-01 --count 1
    expect_file out $'2027-01-01T02:30:00+00:00\n'
    expect_status 0 tickbox simulate --crontab cron.txt --system --json --from 2027-01-01 --for 48h
    expect_json out 'map(select(.event == "run")) | length == 2'

    expect_status 2 tickbox check --crontab cron.txt -c tickbox.ini
    expect_contains err 'either --config or --crontab'
    expect_status 2 tickbox check --system
    expect_contains err '--system is only for'
    expect_status 2 tickbox run --crontab missing
    expect_contains err 'missing: cannot read it'
}

run_scenarios \
    variables_hold_from_their_line_on_as_cron_reads_them \
    percent_signs_become_standard_input \
    times_and_zones_keep_their_meaning \
    jobs_overlap_and_do_not_catch_up \
    a_system_crontab_names_its_users \
    six_and_seven_fields_are_times_or_are_refused_as_ambiguous \
    a_range_with_a_tilde_is_one_value_that_stays_the_same \
    a_percent_sign_that_would_break_the_command_stays \
    only_path_is_expanded_and_the_ini_file_expands_nothing \
    a_backslash_continues_an_entry_as_in_busybox \
    mailto_becomes_a_follower \
    a_folder_names_jobs_after_files_and_has_shared_keys_once \
    where_a_file_lies_says_whose_entries_it_has \
    root_takes_no_file_that_others_could_have_written \
    two_imported_files_can_be_included_together \
    what_differs_between_crons_is_said \
    a_bad_line_is_named_and_the_others_are_imported \
    a_crontab_runs_as_it_is_with_the_variables_of_the_daemon \
    a_crontab_is_reloaded_all_or_nothing \
    a_pause_stays_with_its_entry_when_another_is_added_above \
    other_commands_take_a_crontab_too
