// What the drivers for Node share. They follow the protocol of driver.h.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const PATIENCE_MS = 300_000;

export const report = (name, value) => console.log(name, value);

export async function connect(url) {
    const client = new pg.Client({ connectionString: url });
    await client.connect();
    const number = async (text) => Number((await client.query({ text, rowMode: "array" })).rows[0][0]);

    return {
        run: (text) => client.query(text),
        number,
        walPosition: () => number("SELECT pg_current_wal_insert_lsn() - '0/0'"),
    };
}

// Counts finished work. `reached` resolves when `goal` is.
export function tally(goal) {
    const { promise, resolve } = Promise.withResolvers();
    const counter = { count: 0, reached: promise, add: () => ++counter.count === goal && resolve() };
    return counter;
}

export async function until(condition) {
    while (!(await condition())) await sleep(1);
}

// Has pgbench run a script `count` times on one connection, and gives how many a second.
export function repeat(count, script) {
    const flags = ["--no-vacuum", "--protocol=prepared", `--transactions=${count}`, "--file=-"];

    return new Promise((resolve, reject) => {
        const done = (error, output) =>
            error ? reject(error) : resolve(Number(/^tps = (\S+)/m.exec(output)[1]));
        execFile("pgbench", flags, done).stdin.end(script);
    });
}

export async function main(workloads) {
    const [name, size, location] = process.argv.slice(2);

    setTimeout(() => assert.fail("the work was not all done"), PATIENCE_MS);
    await workloads[name](Number(size), location);
    process.exit(0);
}
