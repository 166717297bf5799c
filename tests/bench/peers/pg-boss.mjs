// pg-boss, with fetch() and complete() in batches, which is faster than its own workers are.
import assert from "node:assert/strict";
import { PgBoss } from "pg-boss";
import { connect, main, report } from "./driver.mjs";

const BATCH = 5000;
const LOOPS = 2;

async function drain(size, connectionString) {
    const boss = new PgBoss({ connectionString, supervise: false, schedule: false });
    await boss.start();
    await boss.createQueue("job");
    for (let left = size; left > 0; left -= BATCH)
        await boss.insert("job", Array.from({ length: Math.min(left, BATCH) }, () => ({})));

    const database = await connect(connectionString);
    await database.run("ANALYZE");

    async function work() {
        const options = { batchSize: BATCH, priority: false, orderByCreatedOn: false };

        for (let jobs; (jobs = await boss.fetch("job", options)).length > 0; )
            await boss.complete("job", jobs.map((job) => job.id));
    }

    const wal = await database.walPosition();
    const began = performance.now();

    await Promise.all(Array.from({ length: LOOPS }, work));
    report("runs/s", (size * 1000) / (performance.now() - began));
    report("WAL bytes a run", ((await database.walPosition()) - wal) / size);
    assert.equal(await database.number("SELECT count(*) FROM pgboss.job WHERE state = 'completed'"), size);
}

await main({ drain });
