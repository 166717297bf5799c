"""Measures tickbox beside its peers, prints the comparison, and updates bench.jsonl."""

import argparse
import fnmatch
import json
import shlex
import sys
import time
from statistics import median

import drivers
import report
from workloads import MUST_BE_ZERO, WORKLOADS

RESULTS = drivers.BUILD / "bench.jsonl"


def parse_arguments():
    parser = argparse.ArgumentParser(prog="make bench BENCH='...'", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="WORKLOAD",
                        help="names or patterns: " + ", ".join(each.name for each in WORKLOADS))
    parser.add_argument("--rounds", type=int, help="runs of each driver (3, or 1 if long)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes (1)")
    parser.add_argument("--alone", action="store_true", help="leave out the peers, write no file")
    parser.add_argument("--under", type=shlex.split, default=[], metavar="COMMAND",
                        help="as --alone, with the driver under a profiler such as 'perf record'")
    arguments = parser.parse_args()

    if arguments.rounds is not None and arguments.rounds < 1 or arguments.scale <= 0:
        parser.error("--rounds and --scale must be above zero")
    for pattern in arguments.patterns:
        if not select([pattern]):
            parser.error(f"no workload matches {pattern}")
    arguments.alone |= bool(arguments.under)
    return arguments


def select(patterns):
    return [each for each in WORKLOADS
            if any(fnmatch.fnmatch(each.name, pattern) for pattern in patterns or ["*"])]


def is_available(name, run, missing):
    try:
        drivers.prepare(run)
    except drivers.Missing as need:
        missing.add(f"{name} was left out; it needs {need}")
        return False
    return True


def measure_interleaved(runs, rounds, arguments):
    """Returns each run's figures for each round. Every second round goes backwards."""
    results = {run: [] for run in runs}
    for number in range(rounds):
        for run in reversed(runs) if number % 2 else runs:
            scaled = run._replace(size=max(1, round(run.size * arguments.scale)))
            results[run].append(drivers.measure(scaled, arguments.under))

    checksums = {figures.pop("checksum", None) for each in results.values() for figures in each}
    if len(checksums) > 1 and arguments.scale >= 0.1:
        raise drivers.Failed(f"the drivers disagree on the answers: {checksums}")
    return results


def summarize(rounds):
    unit, *others = rounds[0]
    values = [figures[unit] for figures in rounds]
    summary = {"median": median(values), "min": min(values), "max": max(values)}
    for name in others:
        summary[name] = (max if name in MUST_BE_ZERO else median)(each[name] for each in rounds)
    return summary


def make_row(workload, peer, results):
    unit = next(iter(results[workload.ours][0]))
    ours = summarize(results[workload.ours])
    theirs = summarize(results[peer.run] if peer.run else [{unit: peer.limit}])

    if min(ours["median"], theirs["median"]) <= 0:
        raise drivers.Failed("the size is too small to give a figure")

    over, under = (ours, theirs) if unit.endswith("/s") else (theirs, ours)
    ratio = round(over["median"] / under["median"], 3)
    target = peer.target and round(peer.target, 3)
    met = target and ratio >= target and not any(ours.get(name) for name in MUST_BE_ZERO)
    return {"workload": workload.name, "peer": peer.name, "ratio": ratio, "target": target,
            "met": met, "title": workload.title, "unit": unit, "ours": ours, "theirs": theirs}


def run_workload(workload, arguments, missing):
    if not is_available(workload.name, workload.ours, missing):
        return []
    peers = [peer for peer in workload.peers
             if not peer.run or not arguments.alone and is_available(peer.name, peer.run, missing)]
    began = time.monotonic()
    results = measure_interleaved([workload.ours] + [peer.run for peer in peers if peer.run],
                                  arguments.rounds or workload.rounds, arguments)
    rows = [make_row(workload, peer, results) for peer in peers]

    ours = results[workload.ours]
    seconds = time.monotonic() - began
    print(report.as_text(workload, seconds, next(iter(ours[0])), summarize(ours), rows), flush=True)
    return rows


def save(rows: list[dict]) -> None:
    """Puts the rows in place of those of their workload, and keeps those of the others."""
    order = [workload.name for workload in WORKLOADS]
    old = report.read_rows(RESULTS) if RESULTS.exists() else []
    kept = [row for row in old if row["workload"] in order and row["workload"] != rows[0]["workload"]]
    merged = sorted(kept + rows, key=lambda row: order.index(row["workload"]))

    draft = RESULTS.with_suffix(".tmp")
    draft.write_text("".join(json.dumps(row) + "\n" for row in merged))
    draft.replace(RESULTS)


def main():
    arguments = parse_arguments()
    rows, missing, failed = [], set(), []
    for workload in select(arguments.patterns):
        try:
            new_rows = run_workload(workload, arguments, missing)
        except drivers.Failed as problem:
            print(f"{workload.name} failed: {problem}", file=sys.stderr)
            failed.append(workload.name)
            continue
        if new_rows and not arguments.alone:
            save(new_rows)
        rows += new_rows

    for line in sorted(missing):
        print(line)
    if not arguments.alone:
        targets = [row["met"] for row in rows if row["target"]]
        print(f"{sum(targets)} of {len(targets)} targets met. The figures are in {RESULTS}")
    return f"These workloads failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
