"""The table of what is measured, against whom, and the ratio to reach."""

from typing import NamedTuple, Optional


class Run(NamedTuple):
    """One call of a driver: `DRIVER workload size variant`, or the place of a new store last."""

    driver: str
    workload: str
    size: int
    variant: str = ""
    store: str = ""


class Peer(NamedTuple):
    name: str
    run: Optional[Run]
    target: Optional[float] = None
    limit: Optional[float] = None  # a fixed figure, in place of a run


class Workload(NamedTuple):
    name: str
    title: str
    ours: Run
    peers: list

    @property
    def rounds(self) -> int:
        return 1 if self.name in ONE_ROUND else 3


# These take long, or hardly vary, or have passes of their own and no target.
ONE_ROUND = ("flat-triggers-postgres", "flat-snapshot", "flat-schedules", "pending-10M", "memory",
             "idle", "contend", "slow-thread-pool", "slow-non-overlapping-pool")

# A figure that tickbox's driver must report as zero, beside the one that is compared.
MUST_BE_ZERO = ("%early", "wake-ups")

MILLION = 1_000_000
STPE = "ScheduledThreadPoolExecutor"
TIMER = "java.util.Timer"
POOLS = ("thread-pool", "non-overlapping-pool")
PERIODS = 20
GRAPHILE = "graphile-worker"
DRAINED = 100_000
PATH_ALONE = "tickbox's path of a run, alone"

CRON_EXPRESSIONS = ";".join([
    "0 0/5 * * * ?",
    "0 0 * * * ?",
    "0 30 4 * * ?",
    "0 15 10 ? * MON-FRI",
    "0 0/15 9-17 ? * MON-FRI",
    "0 0 12 1,15 * ?",
    "0 15 10 L * ?",
    "0 15 10 ? * FRI#3",
    "0 0 6 ? * SUN",
    "0 0 8 1 1,4,7,10 ?",
])


def compare(name, title, ours, *peers):
    """A peer is (name, driver, target, what differs from our run in its run)."""
    return Workload(name, title, ours, [
        peer if isinstance(peer, Peer) else rival(ours, *peer) for peer in peers
    ])


def rival(ours, name, driver, target=None, changes=None):
    return Peer(name, ours._replace(driver=driver, variant="")._replace(**changes or {}), target)


def ours(workload, size, variant=""):
    return Run("tickbox", workload, size, variant)


def sqlite(workload: str, size: int) -> Run:
    return Run("tickbox", workload, size, store="sqlite")


def postgres(workload: str, size: int) -> Run:
    return Run("tickbox", workload, size, store="postgres")


def flat(name: str, title: str, run: Run, plainly: str, **changes: object) -> Workload:
    """Compares tickbox with itself in the plain case, which may be 1.5 times as fast at most."""
    return compare(f"flat-{name}", title, run, (f"tickbox, {plainly}", "tickbox", 1 / 1.5, changes))


ONE_WORKER = {"variant": "1"}
TWO_WORKERS = {"variant": "2"}
LOCKED = {"variant": "locked"}

# Quartz and APScheduler get less work, to finish in seconds. A shorter queue is in their favour.
FEWER = {"size": 20_000}

WORKLOADS = [
    compare(
        "cancel", "Schedule and cancel 1M timers", ours("cancel", MILLION),
        (STPE, "stpe", 2.5, ONE_WORKER),
        ("libuv", "libuv", 4),
        ("libevent", "libevent", 4, LOCKED),
        ("libev", "libev"),
        ("Netty", "netty", 1),
        (TIMER, "timer", 1),
        ("Quartz", "quartz", None, FEWER),
    ),
    compare(
        "memory", "Memory for a pending timer", ours("memory", MILLION),
        Peer("limit", None, 1, limit=64),
        ("Netty", "netty"),
        (TIMER, "timer"),
        ("libev", "libev"),
        (STPE, "stpe", None, ONE_WORKER),
        ("libuv", "libuv"),
        ("Quartz", "quartz", None, FEWER),
    ),
    compare(
        "run", "Schedule and run 1M no-ops", ours("run", MILLION),
        (TIMER, "timer", 2.5),
        ("libev", "libev"),
        (STPE, "stpe", None, ONE_WORKER),
        ("libuv", "libuv"),
        ("Quartz", "quartz", None, FEWER),
    ),
    compare(
        "run-threadless", "The same, threadless", ours("run", MILLION, "threadless"),
        ("libev", "libev"),
    ),
    *(compare(
        f"{workload}-loop", f"{title} in the caller's event loop",
        ours(workload, MILLION, "single-threaded"),
        ("libev", "libev", 1),
    ) for workload, title in (
        ("cancel", "Schedule and cancel 1M timers"),
        ("move", "Move 1M timers"),
        ("run", "Schedule and run 1M no-ops"),
    )),
    *(compare(
        f"run-{pool}", f"The same on {pool}, two workers", ours("run", MILLION, pool),
        (STPE, "stpe", 4, TWO_WORKERS),
    ) for pool in POOLS),
    compare(
        "named-one-shots", "Named jobs with records: one-shots",
        ours("one-shots", 100_000, "non-overlapping-pool"),
        ("Quartz", "quartz", 25, FEWER),
        (PATH_ALONE, "tickbox", None, {"workload": "path", "variant": "one-shots"}),
    ),
    compare(
        "named-repeating", "Named jobs with records: repeating",
        ours("repeating", 100_000, "non-overlapping-pool"),
        ("Quartz", "quartz", 25, FEWER),
        (PATH_ALONE, "tickbox", None, {"workload": "path", "variant": "repeating"}),
    ),
    compare(
        "lateness", "Median lateness, 1,000 jobs every 100 ms", ours("lateness", PERIODS),
        ("clock_nanosleep", "nanosleep", 1 / 1.3),
        (TIMER, "timer"),
        ("Quartz", "quartz"),
    ),
    *(compare(
        f"lateness-{pool}", f"The same on {pool}", ours("lateness", PERIODS, pool),
        (STPE, "stpe", 1 / 0.7, TWO_WORKERS),
    ) for pool in POOLS),
    compare(
        "cron", "Next cron time", ours("cron", MILLION, CRON_EXPRESSIONS),
        ("Quartz", "quartz", 20, {"size": 100_000, "variant": CRON_EXPRESSIONS}),
    ),
    compare(
        "sqlite", "Durable runs on SQLite", sqlite("exclusive", DRAINED),
        ("APScheduler", "apscheduler", 60, {"workload": "drain", "size": 2000}),
        ("plainjob", "plainjob", None, {"workload": "drain", "size": 5000}),
    ),
    compare(
        "postgres", "Durable runs on PostgreSQL, one job", postgres("drain", DRAINED),
        (GRAPHILE, GRAPHILE, 2),
        ("pg-boss", "pg-boss", None, {"size": 50_000}),
        ("Quartz", "quartz", None, {"size": 500}),
    ),
    compare(
        "postgres-exclusive", "Durable runs on PostgreSQL, 100 exclusive jobs",
        postgres("exclusive", DRAINED),
        (GRAPHILE, GRAPHILE, 2, {"workload": "drain"}),
        (f"{GRAPHILE}, 100 serial queues", GRAPHILE, None, {"size": 10_000}),
    ),
    compare(
        "sql-latency", "From a submit in SQL to the start, median", postgres("latency", 150),
        (GRAPHILE, GRAPHILE, 1.2),
    ),
    compare(
        "sql-submit", "Submits from SQL, singly", postgres("submit", 2000),
        (GRAPHILE, GRAPHILE, 1),
    ),
    compare(
        "sql-submit-many", "Submits from SQL, 1,000 in a statement",
        postgres("submit-many", 50_000),
        (GRAPHILE, GRAPHILE, 1),
    ),
    *(flat(
        f"triggers-{store.__name__}", f"100,000 triggers due at once, on {title}",
        store("triggers", 100_000), "4,000 triggers", size=4000,
    ) for store, title in ((sqlite, "SQLite"), (postgres, "PostgreSQL"))),
    flat(
        "snapshot", "Durable runs behind a snapshot that is a minute old",
        postgres("snapshot", 50_000), "no snapshot", workload="again",
    ),
    flat(
        "schedules", "Durable runs with 1M stored schedules pending",
        postgres("schedules", 50_000), "no schedules", workload="again",
    ),
    flat(
        "polled", "Durable runs with /metrics and status polled without pause",
        postgres("polled", 50_000), "no polling", workload="exclusive",
    ),
    flat(
        "nodes", "Durable runs on three nodes",
        postgres("three-nodes", 50_000), "one node", workload="exclusive",
    ),
    compare(
        "isolation", "Isolated no-ops", ours("isolation", 40_000),
        ("a process for each run", "tickbox", 20, {"size": 1000, "variant": "spawn"}),
        ("a bare round trip over pipes", "pipe"),
    ),
    compare(
        "idle", "Idle daemon with ten jobs", Run("daemon", "idle", 10),
        Peer("limit", None, 1, limit=3),
        ("Quartz", "quartz"),
        ("APScheduler", "apscheduler"),
    ),
    *(compare(
        f"pending-{label}", f"An operation with {label} timers pending", ours("pending", size),
        ("libev", "libev"),
    ) for label, size in (("100k", 100_000), ("1M", MILLION), ("10M", 10 * MILLION))),
    compare(
        "contend", "Schedule and cancel from four threads", ours("contend", MILLION),
        (STPE, "stpe", None, ONE_WORKER),
        ("Netty", "netty"),
    ),
    compare(
        "pause", "Longest pause with 1M timers pending", ours("pause", MILLION, "threadless"),
        Peer("limit", None, 1, limit=1000),
        ("libev", "libev"),
    ),
    *(compare(
        f"slow-{pool}", f"1,000 fast jobs and a slow one on {pool}", ours("slow", 1000, pool),
        (STPE, "stpe", None, TWO_WORKERS),
    ) for pool in POOLS),
]

# The rows that a user decides by. Each is shown beside its fastest peer that is a scheduler.
HEADLINES = ("postgres", "postgres-exclusive", "sql-latency", "sql-submit", "sqlite",
             "named-one-shots", "cancel", "run", "lateness", "idle")
NOT_SCHEDULERS = ("limit", "clock_nanosleep", "a bare round trip over pipes", PATH_ALONE)

# By peer, or by peer and workload.
DOES_LESS = {
    GRAPHILE: "no history and no keys",
    (GRAPHILE, "postgres-exclusive"): "no history and no keys, and its runs may overlap",
    (GRAPHILE, "sql-submit"): "no keys",
    "pg-boss": "no keys; the driver fetches and completes, and calls no job",
    "plainjob": "no keys; a finished job keeps no times and no output",
    "libev": "no lock, no reading of the clock, and timers in the caller's memory",
    "Netty": "only marks a cancelled timer, and leaves the rest to another thread",
    (TIMER, "cancel"): "only marks a cancelled timer, and purges all at the end",
}
