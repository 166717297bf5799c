-- What a node creates for each connection, before the routines of the other files. All of it is
-- temporary, so the database holds only data, and the code is always that of the plugin.
--
-- The tables swing between empty and huge faster than statistics follow, so statements leave the
-- planner no choice: a row is found by an index in a LATERAL subquery, which OFFSET 0 keeps apart,
-- and is changed by its ctid.

SET temp_buffers = '32MB';

CREATE TEMPORARY TABLE offers (
    job bytea PRIMARY KEY,
    queue bigint NOT NULL,
    exclusive boolean NOT NULL,
    keys_exclusive boolean NOT NULL,
    presume boolean NOT NULL,
    definitions bytea NOT NULL -- those of its triggers, with spaces between them
);

-- The rows that the plugin sends. It has only two types of value, so a truth is 0 or 1.

CREATE TYPE pg_temp.an_update AS (
    job bytea, kind bigint, name bytea, state bytea, due bigint, flags bigint,
    action bigint); -- hold, release, finish

CREATE TYPE pg_temp.an_offer AS (
    job bytea, queue bigint, exclusive bigint, keys_exclusive bigint, presume bigint,
    definitions bytea, -- NULL withdraws it
    is_new bigint);    -- it is not just repeated for a new connection

CREATE TYPE pg_temp.a_trigger AS (
    job bytea, kind bigint, name bytea, state bytea, due bigint, flags bigint, priority bigint,
    definition bytea);

CREATE TYPE pg_temp.a_request AS (
    job bytea, kind bigint, name bytea, state bytea, due bigint, flags bigint, priority bigint,
    submits bigint,
    tag bigint); -- to answer with, if there was something to cancel

CREATE TYPE pg_temp.a_pause AS (job bytea, paused bigint);

CREATE TYPE pg_temp.a_datum AS (job bytea, name bytea, value bytea);

CREATE TYPE pg_temp.a_record AS (
    run bytea, job bytea, key bytea, trigger_name bytea, executor bytea, thread bytea, node bytea,
    cause bytea, output bytea, planned bigint, started bigint, ended bigint, firings bigint,
    outcome bigint, attempt bigint, exit_status bigint);

CREATE TYPE pg_temp.a_room AS (queue bigint, room bigint, triggers_first bigint);

-- A job with one-shots that are due.
CREATE TYPE pg_temp.a_lane AS (
    job bytea, queue bigint, room bigint, exclusive bigint, keys_exclusive bigint, paused bigint);

-- The rows that it gets back.

CREATE TYPE pg_temp.a_due_job AS (job bytea, due bigint, paused boolean);

CREATE TYPE pg_temp.a_claim AS (
    job bytea, kind smallint, name bytea, state bytea, due bigint, flags integer, priority integer,
    arrival bigint);

CREATE TYPE pg_temp.an_item AS (job bytea, name bytea);

CREATE TYPE pg_temp.a_tag AS (tag bigint);

CREATE TYPE pg_temp.a_name AS (name bytea);

LISTEN tickbox;
