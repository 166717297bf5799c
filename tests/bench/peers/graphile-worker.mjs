// graphile-worker. Its jobs have no keys, and it deletes each that succeeds.
import assert from "node:assert/strict";
import { EventEmitter } from "node:events";
import { Logger, run, runMigrations } from "graphile-worker";
import { connect, main, repeat, report, tally, until } from "./driver.mjs";

const JOBS = "graphile_worker._private_jobs";
const IN_AN_HOUR = "now() + interval '1 hour'";
const IN_A_STATEMENT = 1000;
const logger = new Logger(() => () => {});

const BATCHED = { concurrentJobs: 24, localQueue: { size: 2000 }, completeJobBatchDelay: 0 };
// A fetch gets one job of each serial queue, and the next fetch then waits for a poll.
const SERIAL = { ...BATCHED, pollInterval: 1 };
const ONE_AT_A_TIME = { concurrentJobs: 1 };

async function prepare(connectionString) {
    await runMigrations({ connectionString, logger });
    return connect(connectionString);
}

function start(connectionString, worker, job, events) {
    const preset = { worker: { connectionString, maxPoolSize: 26, ...worker } };
    return run({ preset, logger, events, taskList: { job }, crontab: "#", noHandleSignals: true });
}

const addJobs = (count, queue, runAt) => `
    SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(
        SELECT ('job', NULL, ${queue}, ${runAt}, NULL, NULL, NULL, NULL)::graphile_worker.job_spec
        FROM generate_series(1, ${count}) n))`;

// From the moment that its pool of workers exists until its last deletion has committed.
async function drain(size, url, worker, queue) {
    const database = await prepare(url);
    await database.run(addJobs(size, queue, "NULL"));
    await database.run("ANALYZE");

    const runs = tally(size);
    const wal = await database.walPosition();
    let began;
    const events = new EventEmitter().once("pool:create", () => (began = performance.now()));

    await start(url, worker, () => void runs.add(), events);
    await runs.reached;
    await until(async () => !(await database.number(`SELECT EXISTS (TABLE ${JOBS})`)));
    report("runs/s", (size * 1000) / (performance.now() - began));
    report("WAL bytes a run", ((await database.walPosition()) - wal) / size);
    assert.equal(runs.count, size);
}

async function startListening(url, job) {
    const events = new EventEmitter();
    const listening = new Promise((resolve) => events.once("pool:listen:success", resolve));

    await prepare(url);
    await start(url, ONE_AT_A_TIME, job, events);
    await listening;
}

async function latency(size, url) {
    const runs = tally(size);
    const values = [];

    await startListening(url, (sentAt) => {
        values.push((performance.timeOrigin + performance.now()) * 1000 - sentAt * 1e6);
        runs.add();
    });
    await repeat(size, `SELECT (graphile_worker.add_job('job', to_json(extract(epoch FROM now())))).id;
                        \\sleep 10 ms`);
    await runs.reached;
    report("us", values.sort((a, b) => a - b)[Math.floor(size / 2)]);
}

// No worker runs, since each submit would make it search for a job that is due.
async function submits(url, statements, each, script) {
    const database = await prepare(url);

    report("submits/s", (await repeat(statements, script)) * each);
    assert.equal(await database.number(`SELECT count(*) FROM ${JOBS}`), statements * each);
}

await main({
    drain: (size, url) => drain(size, url, BATCHED, "NULL"),
    exclusive: (size, url) => drain(size, url, SERIAL, "'queue ' || n % 100"),
    latency,
    submit: (size, url) =>
        submits(url, size, 1, `SELECT (graphile_worker.add_job('job', run_at => ${IN_AN_HOUR})).id`),
    "submit-many": (size, url) =>
        submits(url, Math.ceil(size / IN_A_STATEMENT), IN_A_STATEMENT,
                addJobs(IN_A_STATEMENT, "NULL", IN_AN_HOUR)),
});
