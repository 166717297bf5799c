# Judges a crash test. Reads, in this order: `records` and `seen`, both lines of
# EVENT JOB KEY ID ATTEMPT; the keys in `cancelled`; and the keys in each JOB.acknowledged.
# No key was submitted twice.

function broken(what) {
    print what
    faults++
}

{
    run = $2 " " ($3 == "-" ? $4 : $3)
    attempt = run " attempt " $5
}

FILENAME == "records" {
    is_recorded[attempt] = 1
}

FILENAME == "records" && $1 == "ok" && $2 != "count" {
    lacks_witness[attempt] = 1
}

FILENAME == "records" && $1 == "lost" {
    lost[run]++
    is_lost[attempt] = 1
    losses++
}

FILENAME == "records" && $1 == "ok" && completed[run]++ {
    broken(run ": completed twice")
}

FILENAME == "seen" && $1 == "begin" {
    repeats += begun[run] > 0
    begun_and_not_lost[run] += !is_lost[attempt]
    delete lacks_witness[attempt]
    if (!is_recorded[attempt])
        broken(attempt ": began, and has no record")
    if (begun[attempt]++)
        broken(attempt ": began twice")
    if (begun[run]++ > ($2 == "once" ? 0 : lost[run]))
        broken(run ": repeated " ($2 == "once" ? "despite recover = skip" : "without a lost record"))
}

# An attempt that was given up for lost may go on, or even begin, when its node thaws.
FILENAME == "seen" && $2 == "serial" && !is_lost[attempt] {
    if ($1 == "begin" && running != "")
        broken(attempt ": overlaps " running)
    running = $1 == "begin" ? attempt : ""
}

# A cancel may come after a crash has cut an attempt short. It then removes the rerun.
FILENAME == "cancelled" {
    cancellations++
    if (begun_and_not_lost["keyed " $1])
        broken("keyed " $1 ": ran though it was cancelled")
}

FILENAME ~ /acknowledged$/ {
    job = FILENAME
    gsub(/^\.\/|\.acknowledged$/, "", job)
    run = job " " $1
    acknowledged++
    if (!(completed[run] && begun[run]) && !(job == "once" && lost[run]))
        broken(run ": acknowledged, and never completed")
}

END {
    for (attempt in lacks_witness)
        broken(attempt ": completed, and never began")
    printf "%d one-shots acknowledged, %d cancelled, %d runs lost, %d repeated, %d faults\n",
        acknowledged, cancellations, losses, repeats, faults
    exit faults > 0 || acknowledged == 0
}
