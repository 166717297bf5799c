#!/bin/bash
# Usage: tests/fuzz/run.sh [-t SECONDS] [TARGET]...
# Builds tests/fuzz/TARGET_fuzz.c with clang, libFuzzer, ASan and UBSan, and runs it for 20 seconds.
# Without a TARGET it takes all. The corpus and any input that fails are kept in build/fuzz.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/../.."

work=build/fuzz
seconds=20
if [[ ${1:-} == -t ]]; then
    seconds=$2
    shift 2
fi

targets=("$@")
if ((!$#)); then
    mapfile -t targets < <(basename -s _fuzz.c tests/fuzz/*_fuzz.c)
fi

# What configure and make would define, with values that do not matter here.
flags=(-std=c11 -O1 -g -pthread -D_GNU_SOURCE -Icore/include -Icore -Itests -I"$work"
    -fno-sanitize-recover=all -DTB_{PLUGIN,LIBEXEC,CONFIG,RUN}_DIR='"/nowhere"')
mkdir -p "$work/objects"
echo '#define PACKAGE_VERSION "0"' >"$work/config.h"

# The readers of time need only the lowest layers. The others get the whole library.
build() {
    local layers=(util time schedule) objects=() layer source object
    [[ $1 != ini && $1 != crontab ]] ||
        mapfile -t layers < <(find core -mindepth 1 -maxdepth 1 -type d ! -name cli -printf '%f\n')
    [[ $1 != crontab ]] || layers+=(cli/crontab)

    for layer in "${layers[@]}"; do
        for source in core/"$layer"{,/*}/*.c; do
            object=$work/objects/${source//\//-}.o
            objects+=("$object")
            if [[ ! -e $object || $(find "$source" core -newer "$object" \
                \( -name '*.h' -o -path "$source" \)) ]]; then
                clang "${flags[@]}" -fsanitize=fuzzer-no-link,address,undefined -c "$source" -o "$object"
            fi
        done
    done

    # From an archive the linker takes only what is used, and so no other main.
    rm -f "$work/core.a"
    ar rcs "$work/core.a" "${objects[@]}"
    clang "${flags[@]}" -fsanitize=fuzzer,address,undefined "tests/fuzz/$1_fuzz.c" "$work/core.a" \
        -linih -ldl -o "$work/$1"
}

# Makes a file of each line of standard input.
seed_lines() {
    split --lines=1 --suffix-length=4 - "$1/seed-"
}

# shellcheck disable=SC1003,SC2016 # The seeds are not for this shell.
seed() {
    case $1 in
    cron) cut -f1 tests/unit/schedule/cases/{quartz,crontab,invalid}.tsv | seed_lines "$2" ;;
    crontab)
        printf '%s\n' 'MAILTO=$USER' 'PATH="$PATH:${HOME}/x"' "A = 'a \"b\" # c'" '@daily root -n true' >"$2/mail"
        printf '%s\n' '# note' 'SHELL=/bin/bash' '15~45 22-2 * * mon-sun root cat%a\%b \' ' more' >"$2/input"
        seed_lines "$2" <<<$'*/5 * * ? * 0-7/2 2030 date +%F\n0 0 12 * * ? root echo "$(a %)"'
        ;;
    duration) printf '%s\n' 250ms '1.5 hours and 2 secs' 1y2mo 2w1d 106751d | seed_lines "$2" ;;
    instant) printf '%s\n' 2261-12-31 '2027-09-05 00:30' 1678-01-01T03:00:00.5-0330 | seed_lines "$2" ;;
    tzif) cp /usr/share/zoneinfo/{Etc/UTC,Asia/Tokyo,Antarctica/Troll,America/Nuuk} "$2" ;;
    ini)
        printf '%s\n' '[job a]' 'every = ${A}' 'description = ${U:-${E:-$${B}}} $HOME' 'directory = ~/${B}' \
            'pause = 3M' 'user = 0' '  command = <<-"END" # c' '  "a b" \' '  END' 'OnCalendar = x' >"$2/values"
        find conf -name '*.ini' -exec cp {} "$2" \;
        awk -v to="$2/manual-" '/^```/ { file = /ini/ ? to NR : ""; next } file { print >file }' docs/*.md
        ;;
    schedule)
        seed_lines "$2" <<'END'
e15m|w22:00-06:00|Wsat,sun|H01:00-02:30
e1 month|s2027-01-31 00:30|z2030-01-01|Y12-24..01-02
n-3 of month at 00:30|M1..5,last|D2027-09-01..2027-10-10
c0 */20 0-2 ? * SUN|C*/2 * * 5 * ?|f90s
e7.3s|m|s2020-01-01|H9-17|C0-30 * * * mon
a2027-09-05 00:30|Wmon-fri
c0 0 9 * * 0-7,5L|H10pm-6am
ccron(0 12 * * ? *)|w9:30 a.m.
cCRON_TZ=UTC H 1~2 * * * run|e@every 5m|aMon..Fri *-*-* 09:00
END
        ;;
    esac
}

for target in "${targets[@]}"; do
    corpus=$work/$target-corpus
    mkdir -p "$corpus"
    build "$target"
    seed "$target" "$corpus"
    "$work/$target" -max_total_time="$seconds" -timeout=5 -verbosity=0 -print_final_stats=1 \
        -artifact_prefix="$work/$target-" "$corpus" 2>"$work/$target.log" || {
        tail -n 40 "$work/$target.log"
        exit 1
    }
    echo "$target: no fault in $(awk '/executed_units/ { print $2 }' "$work/$target.log") inputs"
done
