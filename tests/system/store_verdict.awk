# Judges a crash test. Reads, in this order: `records` and `seen`, both lines of EVENT JOB KEY ID;
# the keys in `cancelled`; and the keys in each JOB.acknowledged. No key was submitted twice.

function broken(what) {
    print what
    faults++
}

{
    run = $2 " " ($3 == "-" ? $4 : $3)
}

FILENAME == "records" && $1 == "lost" {
    lost[run]++
    losses++
}

FILENAME == "records" && $1 == "ok" && completed[run]++ {
    broken(run ": completed twice")
}

FILENAME == "seen" && $1 == "begin" {
    repeats += begun[run] > 0
    if (begun[run]++ > ($2 == "once" ? 0 : lost[run]))
        broken(run ": repeated " ($2 == "once" ? "despite recover = skip" : "without a lost record"))
}

# Only a run that was given up for lost may still be going when the next begins.
FILENAME == "seen" && $2 == "serial" {
    if ($1 == "begin" && running != "" && !lost[running])
        broken(run ": overlaps " running)
    if ($1 == "begin")
        running = run
    else if (running == run)
        running = ""
}

FILENAME == "cancelled" {
    cancellations++
    if (begun["keyed " $1])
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
    printf "%d one-shots acknowledged, %d cancelled, %d runs lost, %d repeated, %d faults\n",
        acknowledged, cancellations, losses, repeats, faults
    exit faults > 0 || acknowledged == 0
}
