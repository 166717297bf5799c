"""Builds the peers' drivers, and runs any driver once."""

import functools
import glob
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("TEST_BUILD_DIR", ".")).resolve()
OUTPUT = BUILD / "tests/bench/built"
NPM = BUILD / "tests/bench/npm"

# /tmp is often in memory, where a durable write costs nothing.
SCRATCH = os.environ.get("TMPDIR", "/var/tmp")

# Debian's modules are installed for this interpreter, which may not be the first on the path.
PYTHON = "/usr/bin/python3"

# A heap that is resident from the start, and so large that a pass seldom needs a collection.
JAVA_FOR_SPEED = ["-XX:+UseParallelGC", "-Xms1500m", "-Xmx1500m", "-Xmn1g", "-XX:+AlwaysPreTouch"]
JAVA_FOR_SIZE = ["-XX:+UseSerialGC", "-Xmx32m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]

OLDEST_NODE = (22, 18)

IDLE_SETTLE_SECONDS = 1
IDLE_WATCH_SECONDS = 2


class Missing(Exception):
    """What a driver lacks."""


class Failed(Exception):
    """A driver did not build, or did not do its work."""


def call(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise Failed(f"{shlex.join(map(str, command))}\n{result.stdout}{result.stderr}")
    return result.stdout


def require(files):
    """`files` maps a package to a pattern for a file in it."""
    missing = [package for package, pattern in files.items() if not glob.glob(pattern)]
    if missing:
        raise Missing("the Debian packages " + " ".join(missing))


def c_driver(name, workloads, needs, *libraries):
    require(needs)
    sources = [HERE / file for file in ("driver.c", workloads, f"peers/{name}.c") if file]
    compiler = shlex.split(os.environ.get("CC", "cc"))
    flags = ["-O2", "-D_GNU_SOURCE", "-pthread", f"-I{HERE.parent}"]
    call(*compiler, *flags, "-o", OUTPUT / name, *sources, *libraries)
    return [OUTPUT / name]


def java_driver(name, jars):
    """`jars` maps a package to the name of its jar."""
    paths = {package: f"/usr/share/java/{jar}.jar" for package, jar in jars.items()}
    require({"default-jdk-headless": "/usr/bin/javac", **paths})
    class_path = ":".join([str(OUTPUT), *paths.values()])
    sources = HERE / "peers"
    call("javac", "-Xlint:all,-path", "-d", OUTPUT, "-cp", class_path, "-sourcepath", sources,
         sources / f"{name}.java")
    return ["java", "-cp", class_path, name]


def apscheduler_driver():
    modules = ("apscheduler", "sqlalchemy")
    require({f"python3-{name}": f"/usr/lib/python3/dist-packages/{name}" for name in modules})
    return [PYTHON, HERE / "peers/apscheduler_peer.py"]


def node_driver(name: str) -> list:
    """Node looks for packages from where a script is, so the scripts are copied to them."""
    version = call("node", "--version") if shutil.which("node") else "v0.0"
    if tuple(int(part) for part in version[1:].split(".")[:2]) < OLDEST_NODE:
        raise Missing("Node {}.{} or later on the path".format(*OLDEST_NODE))
    if not (NPM / "node_modules" / name).is_dir():
        raise Missing("`make bench-peers`")
    for script in ("driver.mjs", f"{name}.mjs"):
        shutil.copyfile(HERE / "peers" / script, NPM / script)
    return ["node", NPM / f"{name}.mjs"]


QUARTZ_JARS = {
    "libquartz2-java": "quartz2",
    "libslf4j-java": "slf4j-nop",
    "libhikaricp-java": "HikariCP",
    "libpostgresql-jdbc-java": "postgresql",
}

BUILDERS = {
    "tickbox": lambda: [BUILD / "tests/bench/driver"],
    "daemon": lambda: [BUILD / "core/cli/tickbox"],
    "nanosleep": lambda: c_driver("nanosleep", "lateness.c", {}),
    "pipe": lambda: c_driver("pipe", None, {}),
    "libev": lambda: c_driver("libev", "timers.c", {"libev-dev": "/usr/include/ev.h"}, "-lev"),
    "libuv": lambda: c_driver("libuv", "timers.c", {"libuv1-dev": "/usr/include/uv.h"}, "-luv"),
    "libevent": lambda: c_driver("libevent", "timers.c", {"libevent-dev": "/usr/include/event2"},
                                 "-levent_core", "-levent_pthreads"),
    "timer": lambda: java_driver("TimerPeer", {}),
    "stpe": lambda: java_driver("ExecutorPeer", {}),
    "netty": lambda: java_driver("NettyPeer", {"libnetty-java": "netty-common"}),
    "quartz": lambda: java_driver("QuartzPeer", QUARTZ_JARS),
    "apscheduler": apscheduler_driver,
    "graphile-worker": lambda: node_driver("graphile-worker"),
    "pg-boss": lambda: node_driver("pg-boss"),
    "plainjob": lambda: node_driver("plainjob"),
}


@functools.cache
def build(driver):
    OUTPUT.mkdir(parents=True, exist_ok=True)
    return BUILDERS[driver]()


def prepare(run):
    """Raises Missing or Failed if the run cannot be made."""
    if run.store == "postgres":
        require({"postgresql": "/usr/lib/postgresql/*/bin/initdb"})
    if run.driver == "tickbox" and run.store:
        package = {"sqlite": "libsqlite3-dev", "postgres": "libpq-dev"}[run.store]
        require({package: glob.escape(f"{BUILD}/plugins/stores/.libs/{run.store}.so")})
    if run.workload == "polled":
        plugin = f"{BUILD}/plugins/listeners/.libs/prometheus.so"
        require({"libmicrohttpd-dev": glob.escape(plugin)})
    build(run.driver)


@functools.cache
def server_folder() -> tempfile.TemporaryDirectory:
    """All runs share PostgreSQL's folder, which saves making one for each. It goes at the exit."""
    return tempfile.TemporaryDirectory(prefix="tickbox-bench-", dir=SCRATCH)


def command_for(run, scratch):
    program, *arguments = build(run.driver)
    if run.driver == "daemon":
        return [program, "run", "-c", write_idle_jobs(run.size, scratch)]
    if program == "java":
        arguments = (JAVA_FOR_SIZE if run.workload == "idle" else JAVA_FOR_SPEED) + arguments

    command = [program, *arguments, run.workload, str(run.size)]
    if run.store == "sqlite":
        return [*command, f"{scratch}/bench.db"]
    if run.store == "postgres":
        return ["bash", HERE / "with-postgres.sh", server_folder().name, *command]
    return [*command, run.variant] if run.variant else command


def write_idle_jobs(count, scratch):
    file = Path(scratch, "idle.ini")
    jobs = (f"[job n{i}]\nplugin = print\nmessage = leap\ncron = 0 0 29 2 *\n" for i in range(count))
    file.write_text("[scheduler]\nsocket = control\n" + "".join(jobs))
    return file


def read_status(file, *names):
    """Adds up the named numbers of a file in /proc."""
    fields = (line.split() for line in file.read_text().splitlines())
    return sum(int(field[1]) for field in fields if field[0].rstrip(":") in names)


def count_switches(process):
    threads = Path(f"/proc/{process.pid}/task").glob("*/status")
    names = ("voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")
    return sum(read_status(thread, *names) for thread in threads)


def watch_idle(run, command):
    """Looks at a process from outside, while it has nothing to do."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            if run.driver != "daemon" and process.stdout.readline() != b"ready\n":
                raise Failed(f"{run.driver} did not start")
            time.sleep(IDLE_SETTLE_SECONDS)
            before = count_switches(process)
            time.sleep(IDLE_WATCH_SECONDS)
            wake_ups = abs(count_switches(process) - before)
            kilobytes = read_status(Path(f"/proc/{process.pid}/status"), "VmRSS")

            if run.driver == "daemon":
                status = call(command[0], "status", "--json", *command[2:])
                if status.count('"scheduled"') != run.size:
                    raise Failed(f"the jobs are not all scheduled:\n{status}")
            return {"MB": kilobytes * 1024 / 1e6, "wake-ups": wake_ups}
        finally:
            process.terminate()


def measure(run, under=()):
    """Returns the driver's figures by name, the one to compare first."""
    with tempfile.TemporaryDirectory(prefix="tickbox-bench-", dir=SCRATCH) as scratch:
        command = command_for(run, scratch)
        if run.workload == "idle":
            return watch_idle(run, command)
        lines = call(*under, *command).splitlines()
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}
