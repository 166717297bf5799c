"""APScheduler, as a driver in the protocol of driver.h."""

import sys
import threading
import time

from apscheduler.events import EVENT_JOB_EXECUTED, EVENT_JOB_REMOVED
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

PATIENCE_SECONDS = 120


def no_op():
    pass


def new_scheduler(**stores):
    return BackgroundScheduler(
        jobstores=stores,
        executors={"default": ThreadPoolExecutor(2)},
        job_defaults={"misfire_grace_time": None},
        timezone="UTC",
    )


def sqlite_store(file):
    """One connection that stays open, as durable as tickbox's."""
    # Imported here, so that they do not count against the idle scheduler's memory.
    from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
    from sqlalchemy import create_engine
    from sqlalchemy.pool import StaticPool

    engine = create_engine(
        f"sqlite:///{file}", poolclass=StaticPool, connect_args={"check_same_thread": False}
    )
    with engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode = WAL").scalar() == "wal"
        connection.exec_driver_sql("PRAGMA synchronous = FULL")
    return SQLAlchemyJobStore(engine=engine)


def measure_sqlite(size, file):
    scheduler = new_scheduler(default=sqlite_store(file))
    events = threading.Semaphore(0)
    scheduler.add_listener(lambda _: events.release(), EVENT_JOB_EXECUTED | EVENT_JOB_REMOVED)
    scheduler.start(paused=True)
    for number in range(size):
        scheduler.add_job(no_op, id=f"n{number}")

    start = time.perf_counter()
    scheduler.resume()
    for _ in range(2 * size):
        assert events.acquire(timeout=PATIENCE_SECONDS), "the work was not all done"
    elapsed = time.perf_counter() - start

    assert not scheduler.get_jobs(), "a completion was not stored"
    scheduler.shutdown()
    print("runs/s", size / elapsed)


def idle(size):
    scheduler = new_scheduler()
    for _ in range(size):
        scheduler.add_job(no_op, "cron", month=2, day=29)
    scheduler.start()
    print("ready", flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    {"drain": measure_sqlite, "idle": idle}[sys.argv[1]](int(sys.argv[2]), *sys.argv[3:])
