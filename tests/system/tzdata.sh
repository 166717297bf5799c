#!/bin/bash
# A running daemon follows an update of the time zones.
# shellcheck source=daemon_lib.sh
. "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

ZONES=/usr/share/zoneinfo

# The zone "Office" begins with the rules of Tokyo, and the job fires at noon there.
serve_office() {
    mkdir -p tz/current/Places
    cp "$ZONES/Asia/Tokyo" tz/current/Places/Office
    printf '[job noon]\nplugin = print\ncron = 0 12 * * *\nstart = 2090-01-01T00:00Z\n%s\n' "$1" | configure_with
    TZDIR=$PWD/tz/current serve
    fires_at 03:00
}

# fires_at TIME: in UTC.
fires_at() {
    answer_holds true status noon
    [[ $(date -u +%H:%M -d "$(jq -r .next answer.out)") == "$1" ]]
}

each_way_of_updating_a_zone_is_noticed() {
    serve_office 'timezone = Places/Office'

    cp "$ZONES/Asia/Kolkata" tz/current/Places/Office.new
    mv tz/current/Places/Office{.new,}
    wait_until fires_at 06:30
    wait_for_text daemon.err 'time zone'

    cat "$ZONES/Asia/Dubai" >tz/current/Places/Office
    wait_until fires_at 08:00

    mkdir -p tz/next/Places
    cp "$ZONES/Asia/Singapore" tz/next/Singapore
    ln -s ../Singapore tz/next/Places/Office
    mv tz/current tz/old
    ln -s next tz/current
    wait_until fires_at 04:00

    rm tz/next/Singapore
    cp "$ZONES/Asia/Tokyo" tz/next/Singapore
    wait_until fires_at 03:00
}

the_systems_zone_is_followed_and_an_edited_file_is_not_applied() {
    mkdir etc
    ln -s "$ZONES/Asia/Tokyo" etc/localtime
    TZ=:$PWD/etc/localtime serve_office ''
    printf '[job edited]\nplugin = print\n' | configure

    ln -sf "$ZONES/Asia/Kolkata" etc/localtime
    wait_until fires_at 06:30
    answer_holds 'map(.job) == ["noon"]' status
}

run_scenarios \
    each_way_of_updating_a_zone_is_noticed \
    the_systems_zone_is_followed_and_an_edited_file_is_not_applied
