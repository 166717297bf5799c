#!/bin/bash
# The commands in the manual are safe to copy. They run here with stand-ins for what they call.
# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

# stand_in PROGRAM SCRIPT
stand_in() {
    mkdir -p bin
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
    PATH=$PWD/bin:$PATH
}

# try_job PAGE JOB STATUS: runs the first job of that name once, with its paths moved to here.
try_job() {
    local options
    mapfile -t options < <(
        sed -E 's/^; (\[job |\w+ = )/\1/; s/\\-/-/g; s/^;$//' "$TEST_SOURCE_DIR/$1" |
            awk -v header="[job $2]" '$0 == header { on = 1 } on && /^(```|$)/ { exit } on' |
            sed -nE 's/^(command|only_if|shell|directory|umask|env_file|\w+_exit) = /\1=/p' |
            sed -E "s#/(var|etc|mnt|srv)/#$PWD/#g"
    )
    ((${#options[@]} > 0)) || fail "$1 has no job $2"
    expect_status "$3" tickbox try command "${options[@]}"
}

every_backup_fails_with_its_dump_and_keeps_the_last_good_one() {
    local page pages
    mkdir backups
    pages=$(cd "$TEST_SOURCE_DIR" && grep -rlE 'command = .*pg_dump' README.md docs conf)
    [[ $pages == *README.md* ]] || fail 'the README has no backup'

    for page in $pages; do
        stand_in pg_dump "echo $page"
        try_job "$page" backup 0
        expect_equal "$(stat -c %a backups/shop.gz)" 600

        stand_in pg_dump 'echo half; exit 1'
        try_job "$page" backup 1
        expect_equal "$(zcat backups/shop.gz)" "$page"
    done
}

the_mail_about_a_failure_has_a_body() {
    stand_in mail 'cat >mail.txt'
    configure < <(
        printf '[job broken]\ncommand = echo no space left; false\nafter = 0\non_failure = alarm\n'
        echo '[job alarm]'
        grep -m 1 '^command = .*| mail ' "$TEST_SOURCE_DIR/docs/configuration.md"
    )
    serve
    wait_for_text mail.txt 'no space left'
}

the_report_is_told_a_day() {
    stand_in make-report 'echo "$@"'
    try_job docs/commands.md daily-report 0
    expect_matches out '\| --day [0-9]{4}-[0-9]{2}-[0-9]{2}$'
}

the_env_file_reads_as_it_is_described() {
    mkdir tickbox
    sed -n '/^    # Nothing is expanded/,/^$/s/^    //p' "$TEST_SOURCE_DIR/docs/commands.md" \
        >tickbox/upload.env
    stand_in upload-orders 'printenv TOKEN PHRASE KEY >seen'
    try_job docs/commands.md upload 0
    expect_equal "$(<seen)" $'s3cr#t\ntwo words\nseveral\nlines, with " and \\ escaped'
}

the_mirror_forgives_files_that_vanished() {
    stand_in rsync 'exit 24'
    try_job docs/commands.md mirror 0
    stand_in rsync 'exit 23'
    try_job docs/commands.md mirror 1
}

the_archive_is_not_written_to_an_empty_mount_point() {
    mkdir shop archive
    stand_in mountpoint 'exit 32'
    try_job docs/commands.md archive 1
    expect_contains out skipped
    [[ ! -e archive/shop ]] || fail 'it was written'

    stand_in mountpoint true
    try_job docs/commands.md archive 0
    [[ -d archive/shop ]] || fail 'it was not written'
}

# The names of the public and protected methods, as javap lists them for JDK 17 and Quartz 2.3.
the_guide_to_migrating_has_each_method_and_invents_no_call() {
    local guide=$TEST_SOURCE_DIR/docs/migrating.md name
    local timer=(cancel purge run schedule scheduleAtFixedRate scheduledExecutionTime)
    local pool=(
        afterExecute allowCoreThreadTimeOut allowsCoreThreadTimeOut awaitTermination beforeExecute
        decorateTask execute finalize getActiveCount getCompletedTaskCount
        getContinueExistingPeriodicTasksAfterShutdownPolicy getCorePoolSize
        getExecuteExistingDelayedTasksAfterShutdownPolicy getKeepAliveTime getLargestPoolSize
        getMaximumPoolSize getPoolSize getQueue getRejectedExecutionHandler getRemoveOnCancelPolicy
        getTaskCount getThreadFactory invokeAll invokeAny isShutdown isTerminated isTerminating
        newTaskFor prestartAllCoreThreads prestartCoreThread purge remove schedule
        scheduleAtFixedRate scheduleWithFixedDelay
        setContinueExistingPeriodicTasksAfterShutdownPolicy setCorePoolSize
        setExecuteExistingDelayedTasksAfterShutdownPolicy setKeepAliveTime setMaximumPoolSize
        setRejectedExecutionHandler setRemoveOnCancelPolicy setThreadFactory shutdown shutdownNow
        submit terminated toString
    )
    local quartz=(
        addCalendar addJob checkExists clear deleteCalendar deleteJob deleteJobs getCalendar
        getCalendarNames getContext getCurrentlyExecutingJobs getJobDetail getJobGroupNames
        getJobKeys getListenerManager getMetaData getPausedTriggerGroups getSchedulerInstanceId
        getSchedulerName getTrigger getTriggerGroupNames getTriggerKeys getTriggerState
        getTriggersOfJob interrupt isInStandbyMode isShutdown isStarted pauseAll pauseJob pauseJobs
        pauseTrigger pauseTriggers rescheduleJob resetTriggerFromErrorState resumeAll resumeJob
        resumeJobs resumeTrigger resumeTriggers scheduleJob scheduleJobs setJobFactory shutdown
        standby start startDelayed triggerJob unscheduleJob unscheduleJobs
    )
    sed -n '/^## java/,/^## Quartz/p' "$guide" >java
    sed -n '/^The methods of .Scheduler/,$p' "$guide" >quartz
    for name in "${timer[@]}" "${pool[@]}"; do
        grep -qE "^\|.*[\`.]$name\(" java || fail "there is no row for $name"
    done
    for name in "${quartz[@]}"; do
        grep -qE "^\|.*\`$name\(" quartz || fail "there is no row for Quartz's $name"
    done
    grep -oiE '\btickbox_\w+' "$guide" | sort -u >names
    while read -r name; do
        grep -qw "$name" "$TEST_SOURCE_DIR/core/include/tickbox/tickbox.h" || fail "there is no $name"
    done <names
}

run_scenarios \
    the_guide_to_migrating_has_each_method_and_invents_no_call \
    every_backup_fails_with_its_dump_and_keeps_the_last_good_one \
    the_mail_about_a_failure_has_a_body \
    the_report_is_told_a_day \
    the_env_file_reads_as_it_is_described \
    the_mirror_forgives_files_that_vanished \
    the_archive_is_not_written_to_an_empty_mount_point
