-- History. An exchange only inserts its chunks. Every few thousand records, a tally adds them to
-- their jobs' sizes and files the hashes of their ids and keys, which costs far less than an index
-- entry for each record would. Pruning goes in small steps.

CREATE TYPE chunk AS (
    hashes integer[], runs bytea, job bytea, place bigint, count bigint, earliest bigint,
    has_failures boolean);

CREATE FUNCTION is_failure(outcome) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT $1 IN ('failed', 'timed-out', 'crashed', 'lost')
$$;

CREATE FUNCTION find_history_job(bytea) RETURNS SETOF history_jobs LANGUAGE sql STABLE AS $$
    SELECT * FROM history_jobs WHERE job = $1 ORDER BY job DESC, version DESC LIMIT 1
$$;

CREATE FUNCTION add_history(h head, chunks chunk[], last_ended bigint) RETURNS head
LANGUAGE plpgsql AS $$
BEGIN
    h.latest := greatest(h.latest, last_ended);
    WITH added AS (
        INSERT INTO history
        SELECT h.records, place, earliest, h.latest, chunk_size(job, hashes, runs), count,
               has_failures, job, hashes, runs
        FROM unnest(chunks) RETURNING size, count, earliest
    )
    SELECT h.records + sum(count), h.history_size + sum(size), least(h.oldest, min(earliest))
    INTO h.records, h.history_size, h.oldest FROM added;
    RETURN h;
END $$;

CREATE FUNCTION hash_keys(j history_jobs, until bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO history_keys
    SELECT j.job, hash & 31, until, j.hashed, array_agg(hash) FROM (
        SELECT unnest(hashes) AS hash FROM (
            SELECT hashes FROM history WHERE job = j.job AND batch >= j.hashed AND batch < until
            ORDER BY batch, place) chunks) hashes
    GROUP BY hash & 31;

    UPDATE history_jobs SET hashed = until, unhashed = 0 WHERE job = j.job AND version = j.version;
END $$;

-- Tallies the batches before `until`.
CREATE FUNCTION tally_history(h head, until bigint) RETURNS head LANGUAGE plpgsql AS $$
DECLARE
    worth_hashing CONSTANT integer := 4096;
    most_jobs CONSTANT integer := 4;
    ripe history_jobs[];
BEGIN
    IF h.tallied >= until THEN
        RETURN h;
    END IF;

    WITH added AS (
        SELECT a.*, j.version FROM (
            SELECT job, sum(size) AS size, sum(count) AS count, min(batch) AS batch
            FROM history WHERE batch >= h.tallied AND batch < until GROUP BY job) a
        LEFT JOIN LATERAL find_history_job(a.job) j ON true
    ), updated AS (
        UPDATE history_jobs j
        SET version = h.version, size = j.size + a.size, unhashed = j.unhashed + a.count
        FROM added a, LATERAL (
            SELECT ctid FROM history_jobs WHERE job = a.job AND version = a.version OFFSET 0) old
        WHERE j.ctid = old.ctid RETURNING j
    ), inserted AS (
        INSERT INTO history_jobs AS j
        SELECT job, h.version, size, batch, batch, count FROM added WHERE version IS NULL
        RETURNING j
    )
    SELECT ARRAY(SELECT j FROM (TABLE updated UNION ALL TABLE inserted) touched
                 WHERE (j).unhashed >= worth_hashing ORDER BY (j).unhashed DESC LIMIT most_jobs)
    INTO ripe;

    PERFORM hash_keys(j, until) FROM unnest(ripe) j;
    h.tallied := until;
    RETURN h;
END $$;

-- Accounts for a job's history having shrunk by `freed`.
CREATE FUNCTION shrink_history_job(of_job bytea, freed bigint, new_version bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    j history_jobs;
    first bigint;
BEGIN
    SELECT * INTO j FROM find_history_job(of_job);
    IF j.size <= freed THEN
        DELETE FROM history_jobs WHERE job = of_job AND version = j.version;
        DELETE FROM history_keys WHERE job = of_job;
        RETURN;
    END IF;

    SELECT batch INTO first FROM history WHERE job = of_job AND batch >= j.first_batch
    ORDER BY batch, place LIMIT 1;
    UPDATE history_jobs
    SET version = new_version, size = size - freed, first_batch = coalesce(first, first_batch)
    WHERE job = of_job AND version = j.version;

    IF j.hashed > j.first_batch THEN
        DELETE FROM history_keys
        WHERE job = of_job AND part = ANY (ARRAY(SELECT generate_series(0, 31)))
            AND until > j.first_batch AND until <= first;
    END IF;
END $$;

-- Deletes a job's oldest chunks until `wanted` bytes are free, as far as one step goes.
CREATE FUNCTION trim_history(h head, of_job bytea, wanted bigint) RETURNS head
LANGUAGE plpgsql AS $$
DECLARE
    most_chunks CONSTANT integer := 1024;
    freed bigint;
BEGIN
    WITH deleted AS (
        DELETE FROM history WHERE ctid = ANY (ARRAY(
            SELECT c.ctid FROM find_history_job(of_job) j, LATERAL (
                SELECT ctid, sum(size) OVER (ORDER BY batch, place ROWS UNBOUNDED PRECEDING) - size
                FROM history WHERE job = of_job AND batch >= j.first_batch
                ORDER BY batch, place LIMIT most_chunks) c (ctid, size_before)
            WHERE size_before < wanted))
        RETURNING size
    )
    SELECT sum(size) INTO freed FROM deleted;

    -- A job without any chunk loses its row, whatever that says.
    PERFORM shrink_history_job(of_job, coalesce(freed, never()), h.version);
    h.history_size := h.history_size - coalesce(freed, 0);
    RETURN h;
END $$;

-- One step towards `max_size`. It aims a little lower, so that not every exchange needs a step.
CREATE FUNCTION cap_history(h head, max_size bigint) RETURNS head LANGUAGE plpgsql AS $$
DECLARE
    most_bytes CONSTANT integer := 4 << 20;
    most_jobs CONSTANT integer := 128;
    goal bigint := greatest(max_size - least(max_size / 64, most_bytes / 2),
                            h.history_size - most_bytes);
    largest history_jobs[];
BEGIN
    FOR turn IN 1 .. most_jobs LOOP
        EXIT WHEN h.history_size <= goal;
        largest := ARRAY(SELECT j FROM history_jobs j ORDER BY size DESC LIMIT 2);
        IF largest = '{}' THEN
            h.history_size := 0;
        ELSE
            h := trim_history(h, largest[1].job, least(h.history_size - goal, greatest(
                largest[1].size - coalesce(largest[2].size, 0), largest[1].size / 16)));
        END IF;
    END LOOP;
    RETURN h;
END $$;

-- One step of deleting the records and failed items from before `expiry`.
CREATE FUNCTION expire_history(h head, expiry bigint) RETURNS head LANGUAGE plpgsql AS $$
DECLARE
    most_rows CONSTANT integer := 512;
    shrunk record;
BEGIN
    FOR shrunk IN
        WITH deleted AS (
            DELETE FROM history WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM history WHERE earliest >= h.oldest AND earliest < expiry
                ORDER BY earliest LIMIT most_rows))
            RETURNING *
        ), kept AS (
            INSERT INTO history
            SELECT batch, place, rest.earliest, latest, chunk_size(job, hashes, rest.runs),
                   rest.count, has_failures, job, hashes, rest.runs
            FROM deleted d, LATERAL (
                SELECT min(r.ended) AS earliest, count(*), string_agg(pack_run(r), '') AS runs
                FROM unpack_runs(d.runs) r WHERE d.latest >= expiry AND r.ended >= expiry) rest
            WHERE rest.runs IS NOT NULL RETURNING job, size
        )
        SELECT job, sum(size) AS freed
        FROM (SELECT job, size FROM deleted UNION ALL SELECT job, -size FROM kept) s GROUP BY job
    LOOP
        PERFORM shrink_history_job(shrunk.job, shrunk.freed, h.version);
        h.history_size := h.history_size - shrunk.freed;
    END LOOP;

    PERFORM delete_items(ARRAY(
        SELECT ctid FROM items
        WHERE holder IS NULL AND lane = 'failed' AND due >= h.oldest AND due < expiry
        ORDER BY due LIMIT most_rows), h.version);

    h.oldest := least(
        (SELECT earliest FROM history WHERE earliest >= h.oldest ORDER BY earliest LIMIT 1),
        (SELECT due FROM items WHERE holder IS NULL AND lane = 'failed' AND due >= h.oldest
         ORDER BY due LIMIT 1));
    RETURN h;
END $$;

-- Does a step of whatever is due. Old records go once a second, and not with every exchange.
CREATE FUNCTION maintain_history(h head, now_instant bigint, expiry bigint, max_size bigint)
RETURNS head LANGUAGE plpgsql AS $$
DECLARE
    worth_tallying CONSTANT integer := 8192;
    this_second bigint := now_instant / 1000000000;
    expires boolean := h.oldest < expiry AND h.expired IS DISTINCT FROM this_second;
BEGIN
    IF expires OR h.history_size > max_size OR h.records - h.tallied >= worth_tallying THEN
        h := tally_history(h, h.records);
    END IF;
    IF expires THEN
        h := expire_history(h, expiry);
        h.expired := CASE WHEN (h.oldest < expiry) IS NOT TRUE THEN this_second END;
    END IF;
    IF h.history_size > max_size THEN
        h := cap_history(h, max_size);
    END IF;
    RETURN h;
END $$;
