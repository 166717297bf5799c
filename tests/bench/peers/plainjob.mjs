// plainjob on better-sqlite3, as durable as tickbox's store.
import assert from "node:assert/strict";
import Database from "better-sqlite3";
import { better, defineQueue, defineWorker, JobStatus } from "plainjob";
import { main, report, tally } from "./driver.mjs";

const logger = { error: console.error, warn: console.error, info() {}, debug() {} };

async function drain(size, file) {
    const database = new Database(file);
    const queue = defineQueue({ connection: better(database), logger });

    // It has just set NORMAL, with which a power cut loses commits.
    database.pragma("synchronous = FULL");
    queue.addMany("job", Array.from({ length: size }, () => ({})));
    database.exec("ANALYZE");

    const runs = tally(size);
    const worker = defineWorker("job", () => {}, { queue, logger, onCompleted: runs.add });
    const began = performance.now();

    worker.start();
    await runs.reached;
    report("runs/s", (size * 1000) / (performance.now() - began));
    assert.equal(queue.countJobs({ status: JobStatus.Done }), size);
}

await main({ drain });
