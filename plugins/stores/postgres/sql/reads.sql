-- The calls that only read. Each is STABLE, so it sees one snapshot, and none takes the lock.

-- Reports everything, in several replies of which each has a part.
CREATE FUNCTION look() RETURNS SETOF reply LANGUAGE plpgsql STABLE AS $$
DECLARE
    h head;
    r reply;
BEGIN
    SELECT * INTO STRICT h FROM head ORDER BY version DESC LIMIT 1;
    r.standing := 'current';
    r.era := era();
    r.version := h.version;

    FOR r.facts IN SELECT encode_rows(facts) FROM fact_buckets ORDER BY bucket, version LOOP
        RETURN NEXT r;
    END LOOP;
    FOR r.facts IN SELECT encode_rows(facts) FROM fact_log WHERE version > h.folded ORDER BY version
    LOOP
        RETURN NEXT r;
    END LOOP;

    r.facts := NULL;
    r.lanes := ARRAY(SELECT record_send((job, name, count, first_due)) FROM lanes WHERE count > 0);
    r.nodes := ARRAY(
        SELECT (id, name, to_instant(started), to_instant(seen), claimed)::node_report
        FROM unnest(h.nodes) live, find_node(live) WHERE expires > clock_timestamp());
    RETURN NEXT r;
END $$;

-- No query for failed items has `holder IS NULL`, so that none can use the index of all lanes.
CREATE FUNCTION read_items(
    of_job bytea, of_key bytea, of_lane bytea, after_due bigint, after_ticket bigint, most bigint,
    of_id bigint, of_failed_key bytea, of_trigger bytea)
RETURNS SETOF items LANGUAGE plpgsql STABLE AS $$
DECLARE
    l record;
BEGIN
    IF of_key IS NOT NULL THEN
        RETURN QUERY
            SELECT * FROM items WHERE job = of_job AND key = of_key
            UNION ALL SELECT * FROM batched_items WHERE job = of_job AND key = of_key
            ORDER BY due, ticket LIMIT most;
    ELSIF of_id <> 0 THEN
        RETURN QUERY
            SELECT * FROM items
            WHERE job = of_job AND lane = 'failed' AND id = of_id AND hold IS NULL
                AND (due, ticket) > (after_due, after_ticket)
            ORDER BY due, ticket LIMIT most;
    ELSIF of_failed_key IS NOT NULL THEN
        RETURN QUERY
            SELECT * FROM items
            WHERE job = of_job AND failed_key = of_failed_key
                AND (due, ticket) > (after_due, after_ticket)
            ORDER BY due, ticket LIMIT most;
    ELSIF of_trigger IS NOT NULL THEN
        RETURN QUERY
            SELECT * FROM items
            WHERE job = of_job AND failed_trigger = of_trigger
                AND (due, ticket) > (after_due, after_ticket)
            ORDER BY due, ticket LIMIT most;
    ELSIF of_lane IS NULL THEN
        RETURN QUERY
            (SELECT * FROM items
             WHERE hold IS NOT NULL AND job = of_job AND (due, ticket) > (after_due, after_ticket)
             ORDER BY due, ticket LIMIT most)
            UNION ALL
            SELECT * FROM batched_items
            WHERE job = of_job AND (due, ticket) > (after_due, after_ticket)
            ORDER BY due, ticket LIMIT most;
    ELSE
        SELECT * INTO l FROM find_lane(of_job, of_lane);
        IF (after_due, after_ticket) < (l.first_due, l.first_ticket) THEN
            after_due := l.first_due;
            after_ticket := l.first_ticket - 1;
        END IF;
        RETURN QUERY
            SELECT * FROM items
            WHERE holder IS NULL AND job = of_job AND lane = of_lane
                AND (due, ticket) > (after_due, after_ticket)
            ORDER BY due, ticket LIMIT least(most, coalesce(l.count, 0));
    END IF;
END $$;

-- The ranges of batches that may have a hash, or for NULL anything, the newest first.
CREATE FUNCTION batch_ranges(of_job bytea, hash integer, before bigint)
RETURNS TABLE (low bigint, high bigint) LANGUAGE plpgsql STABLE AS $$
DECLARE
    j history_jobs;
BEGIN
    SELECT * INTO j FROM find_history_job(of_job);
    RETURN QUERY
        SELECT coalesce(CASE WHEN hash IS NULL THEN j.first_batch ELSE j.hashed END, 0), before;
    RETURN QUERY
        SELECT since, least(until, before) FROM history_keys
        WHERE hash IS NOT NULL AND job = of_job AND part = hash & 31 AND since < before
            AND hash = ANY (hashes)
        ORDER BY until DESC;
END $$;

CREATE TYPE found_run AS (position bigint, job bytea, run run);

-- Goes back through whole batches until it has enough, since the chunks of one batch interleave.
CREATE FUNCTION read_records(
    of_job bytea, of_key bytea, of_run bytea, since bigint, only_failures boolean, before bigint,
    most bigint)
RETURNS SETOF found_run LANGUAGE plpgsql STABLE AS $$
DECLARE
    chunk_query CONSTANT text := format(
        'SELECT * FROM history WHERE batch >= $1 AND batch < $2 %s %s ORDER BY batch DESC %s',
        CASE WHEN of_job IS NOT NULL THEN 'AND job = $3' END,
        CASE WHEN only_failures THEN 'AND has_failures' END,
        CASE WHEN of_job IS NOT NULL THEN ', place DESC' END);
    hash CONSTANT integer := key_hash(coalesce(of_run, of_key));
    span record;
    c history;
    r run;
    last_batch bigint;
    runs found_run[] := '{}';
BEGIN
    <<search>>
    FOR span IN SELECT * FROM batch_ranges(of_job, hash, before - 1) LOOP
        FOR c IN EXECUTE chunk_query USING span.low, span.high, of_job LOOP
            EXIT search WHEN c.latest < since
                OR cardinality(runs) >= most AND c.batch <> last_batch;
            last_batch := c.batch;
            CONTINUE WHEN hash IS NOT NULL AND hash <> ALL (c.hashes);

            FOR r IN SELECT * FROM unpack_runs(c.runs) LOOP
                IF (of_key IS NULL OR r.key = of_key) AND (of_run IS NULL OR r.id = of_run)
                    AND c.batch + r.place < before AND r.ended >= since
                    AND (is_failure(r.outcome) OR NOT only_failures)
                THEN
                    runs := runs || (c.batch + r.place, c.job, r)::found_run;
                END IF;
            END LOOP;
        END LOOP;
    END LOOP;
    RETURN QUERY SELECT * FROM unnest(runs) ORDER BY 1 DESC LIMIT most;
END $$;
