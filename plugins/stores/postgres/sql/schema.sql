-- The tables of schema version 2. The routines in the other files belong to that version too.
--
-- Strings are bytea, because they may be any bytes, and pairs are such strings that each end with a
-- NUL. Instants are nanoseconds since 1970 on the nodes' clocks; leases alone use the database's.
--
-- An open snapshot keeps every dead row, so no exchange may have to step over them. A row that
-- changes often has a `version` at the end of its index, and is read backwards, which finds the
-- live version first. A table that is consumed in order is read from a position that is stored.

-- Nodes of every release read this to learn whether they can use the database.
CREATE TABLE progress (version integer PRIMARY KEY);
INSERT INTO progress VALUES (2);

CREATE TYPE inbox_range AS (job bytea, low bigint, high bigint); -- of arrivals

-- One row, which every exchange that writes renews.
CREATE TABLE head (
    version bigint PRIMARY KEY,             -- rises by one, and by the weight of the facts written
    ticket bigint NOT NULL DEFAULT 0,       -- the last that was given out
    nodes bigint[] NOT NULL DEFAULT '{}',   -- those that are alive
    gone bigint[] NOT NULL DEFAULT '{}',    -- those that have gone and still hold items

    folded bigint NOT NULL DEFAULT 0,       -- these five are explained in facts.sql
    merge_bucket integer NOT NULL DEFAULT 0,
    merge_credit bigint NOT NULL DEFAULT 0,
    merge_round bigint NOT NULL DEFAULT 0,
    merge_floor bigint NOT NULL DEFAULT 0,

    inbox_snapshot pg_snapshot,             -- these two are explained in inbox.sql
    inbox_backlog inbox_range[],
    proposals bigint NOT NULL DEFAULT 0,    -- the number of rows in that table

    records bigint NOT NULL DEFAULT 0,      -- the position of the newest
    latest bigint NOT NULL DEFAULT 0,       -- no record ended later
    tallied bigint NOT NULL DEFAULT 0,      -- `history_jobs` covers the batches before this
    history_size bigint NOT NULL DEFAULT 0,
    oldest bigint,                          -- no record and no failed item is older
    expired bigint                          -- when all that was too old had last been deleted
) WITH (vacuum_truncate = false);
INSERT INTO head VALUES (0);

-- ---- Facts ----

CREATE TYPE fact AS (
    job bytea, name bytea, value bytea, status bytea, next bigint, in_group bigint);

CREATE TABLE fact_log (version bigint PRIMARY KEY, node bigint NOT NULL, facts fact[] NOT NULL)
    WITH (vacuum_truncate = false, toast_tuple_target = 8160);
ALTER TABLE fact_log ALTER facts SET STORAGE EXTERNAL;

CREATE TABLE fact_buckets (
    bucket integer, version bigint, facts fact[] NOT NULL, PRIMARY KEY (bucket, version)
) WITH (toast_tuple_target = 8160);
ALTER TABLE fact_buckets ALTER facts SET STORAGE EXTERNAL;

-- ---- Items ----

CREATE TYPE hold AS ENUM ('permitted', 'waiting', 'running');

-- What is pending, and what is held but not in one of `batches`. The five columns from `hold` are
-- NULL for an item that is pending. The last two are only for the lane 'failed'.
CREATE TABLE items (
    ticket bigint NOT NULL,
    id bigint NOT NULL,
    due bigint NOT NULL,
    relative boolean NOT NULL,
    job bytea NOT NULL,
    lane bytea NOT NULL,
    key bytea,
    state bytea NOT NULL,
    data bytea,
    schedule bytea,
    hold hold,
    holder bigint,
    claimed_in bigint, -- the sequence number of the holder's exchange
    adopted boolean,
    superseded bigint, -- the version in which that happened
    failed_key bytea,
    failed_trigger bytea
);
ALTER TABLE items REPLICA IDENTITY FULL;

-- What one take has claimed; see batches.sql. Each array has an element for each item. When an item
-- leaves, its ticket becomes NULL, and the other arrays stay as they are.
CREATE TABLE batches (
    holder bigint,
    claimed_in bigint,
    job bytea,
    lane bytea,
    hold hold NOT NULL,
    tickets bigint[] NOT NULL,
    ids bigint[] NOT NULL,
    dues bigint[] NOT NULL,
    relatives boolean[] NOT NULL,
    keys bytea[] NOT NULL,
    states bytea[] NOT NULL,
    data bytea[] NOT NULL,
    schedules bytea[] NOT NULL,
    PRIMARY KEY (holder, claimed_in, job, lane)
) WITH (vacuum_truncate = false, toast.vacuum_truncate = false, toast_tuple_target = 8160);
ALTER TABLE batches
    ALTER tickets SET STORAGE EXTERNAL, ALTER ids SET STORAGE EXTERNAL,
    ALTER dues SET STORAGE EXTERNAL, ALTER relatives SET STORAGE EXTERNAL,
    ALTER keys SET STORAGE EXTERNAL, ALTER states SET STORAGE EXTERNAL,
    ALTER data SET STORAGE EXTERNAL, ALTER schedules SET STORAGE EXTERNAL;

CREATE TABLE lanes (
    job bytea,
    name bytea,
    version bigint,
    count bigint NOT NULL,
    first_due bigint, -- these two are NULL while it is empty
    first_ticket bigint,
    PRIMARY KEY (job, name, version)
) WITH (vacuum_truncate = false);
CREATE INDEX lanes_changed ON lanes (version);

-- ---- Nodes ----

CREATE TYPE answer_kind AS ENUM ('done', 'nothing', 'again');
CREATE TYPE answer AS (tag bigint, kind answer_kind);

CREATE TABLE nodes (
    id bigint,
    version bigint,
    name bytea NOT NULL,
    started timestamptz NOT NULL,
    seen timestamptz NOT NULL,
    expires timestamptz NOT NULL,
    gone boolean NOT NULL DEFAULT false,
    informed bigint NOT NULL DEFAULT 0, -- the version up to which it has had the news
    claimed bigint NOT NULL DEFAULT 0,
    sequence bigint NOT NULL DEFAULT 0, -- of its last exchange that wrote
    refused bigint[],                   -- these two are what that exchange was told
    answers answer[],
    first_batch bigint,                 -- none of its batches is older; NULL if it has none
    PRIMARY KEY (id, version)
) WITH (vacuum_truncate = false, toast.vacuum_truncate = false, toast_tuple_target = 8160);
CREATE INDEX nodes_gone ON nodes (seen) WHERE gone;

-- ---- History ----

CREATE TYPE outcome AS ENUM (
    'ok', 'failed', 'timed-out', 'crashed', 'cancelled', 'skipped', 'missed', 'lost');

-- Its position is its `place` plus the `batch` of its chunk.
CREATE TYPE run AS (
    place bigint, planned bigint, started bigint, ended bigint, firings bigint, attempt bigint,
    exit_status bigint, output_size bigint, outcome outcome, key bytea, id bytea,
    trigger_name bytea, executor bytea, thread bytea, node bytea, cause bytea, output bytea);

-- A row is a chunk: some records of one job from one exchange, which is their batch.
CREATE TABLE history (
    batch bigint NOT NULL,    -- the position of the last record before the batch
    place bigint NOT NULL,    -- of its first record
    earliest bigint NOT NULL, -- none of its records ended earlier
    latest bigint NOT NULL,   -- no record of this batch or an earlier one ended later
    size integer NOT NULL,
    count integer NOT NULL,
    has_failures boolean NOT NULL,
    job bytea NOT NULL,
    hashes integer[],         -- of its ids and keys
    runs bytea NOT NULL       -- packed; see chunks.sql
) WITH (toast_tuple_target = 8160);
ALTER TABLE history REPLICA IDENTITY FULL;

CREATE TABLE history_jobs (
    job bytea,
    version bigint,
    size bigint NOT NULL,
    first_batch bigint NOT NULL, -- it has no chunk before this
    hashed bigint NOT NULL,      -- `history_keys` covers its batches before this
    unhashed bigint NOT NULL,    -- the number of its records since
    PRIMARY KEY (job, version)
);
CREATE INDEX history_jobs_by_size ON history_jobs (size);

-- Says which ids and keys a job's batches from `since` to before `until` may have.
CREATE TABLE history_keys (
    job bytea,
    part integer, -- the low bits of these hashes
    until bigint,
    since bigint NOT NULL,
    hashes integer[] NOT NULL,
    PRIMARY KEY (job, part, until)
) WITH (toast_tuple_target = 8160);

-- ---- Requests from SQL ----

CREATE TYPE request_kind AS ENUM (
    'submit', 'cancel', 'revive', 'forget', 'propose', 'accept', 'reject');

-- It has no unique index, so one writer never waits for another.
CREATE TABLE inbox (
    arrival bigint GENERATED ALWAYS AS IDENTITY,
    writer xid8 NOT NULL DEFAULT pg_current_xact_id(),
    due bigint, -- NULL for at once
    kind request_kind NOT NULL,
    job bytea NOT NULL,
    key bytea NOT NULL,
    data bytea,
    schedule bytea
) WITH (vacuum_truncate = false);
ALTER TABLE inbox REPLICA IDENTITY FULL;
CREATE INDEX inbox_in_order ON inbox (job, arrival);
CREATE INDEX inbox_by_writer ON inbox (writer);

-- The schedules from the inbox that no node has judged yet; see proposals.sql.
CREATE TABLE proposals (
    job bytea,
    key bytea,
    ticket bigint,
    is_void boolean NOT NULL DEFAULT false,
    PRIMARY KEY (job, key, ticket)
) WITH (vacuum_truncate = false);
