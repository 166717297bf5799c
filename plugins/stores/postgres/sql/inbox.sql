-- Reading the inbox, where applications leave their requests.
--
-- Transactions commit in any order, so a row may appear behind rows that are long gone. The head
-- keeps the snapshot of the last reading, and what is new was written by a transaction that had not
-- ended in it. `inbox_backlog` has the jobs for which that reading could not take everything. Their
-- keys must stay as they are meanwhile. Jobs share a reading evenly, so a flood delays only its own.

-- It is STABLE so that all of its statements have one snapshot. Without `last`, it reads all.
-- `resumes` are the facts that end the pauses of the cancelled keys, whether or not they have any.
CREATE FUNCTION read_inbox(
    last pg_snapshot, INOUT backlog inbox_range[], now_instant bigint, timeout_ms bigint,
    OUT snapshot pg_snapshot, OUT requests request[], OUT names bytea[], OUT places tid[],
    OUT has_proposals boolean, OUT resumes fact[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Other nodes wait meanwhile, and under a short lease they soon give up.
    most_rows CONSTANT integer := least(greatest(2 * timeout_ms, 256), 4096);
    most_bytes CONSTANT integer := 32 << 20;
    share integer;
    seed bigint;
BEGIN
    snapshot := pg_current_snapshot();
    IF pg_snapshot_xmax(last) <= pg_snapshot_xmax(snapshot) THEN
        -- New jobs go first, but only into half of a reading, so that the waiting ones move up.
        backlog := ARRAY(
            SELECT (job, min(low), max(high))::inbox_range
            FROM (SELECT job, arrival AS low, arrival AS high, NULL::bigint AS turn FROM inbox
                  WHERE writer >= pg_snapshot_xmax(last) AND writer < pg_snapshot_xmax(snapshot)
                  UNION ALL
                  SELECT i.job, i.arrival, i.arrival, NULL FROM pg_snapshot_xip(last) was_open,
                      LATERAL (SELECT job, arrival FROM inbox WHERE writer = was_open OFFSET 0) i
                  WHERE pg_visible_in_snapshot(was_open, snapshot)
                  UNION ALL
                  SELECT * FROM unnest(backlog) WITH ORDINALITY OFFSET 0) unread
            GROUP BY job
            WINDOW new_first AS (ORDER BY min(turn) NULLS FIRST, max(high) - min(low))
            ORDER BY least(row_number() OVER new_first, most_rows / 2 + 1), min(turn) NULLS LAST,
                     max(high) - min(low));
    ELSE
        backlog := ARRAY(
            SELECT (job, min(arrival), max(arrival))::inbox_range FROM inbox
            GROUP BY job ORDER BY max(arrival) - min(arrival));
    END IF;
    IF backlog = '{}' THEN
        backlog := NULL;
        RETURN;
    END IF;

    -- More jobs than rows take turns. One row more than a job's share tells where it goes on. The
    -- bytes go first to the jobs that have had the fewest.
    share := greatest(most_rows / cardinality(backlog), 1);
    seed := to_instant(clock_timestamp());
    WITH fetched AS (
        SELECT i.*, b.high, b.ordinality AS turn, i.number <= share
                   AND sum(payload_size('', data, schedule)) OVER so_far <= most_bytes AS fits
        FROM unnest(backlog[:most_rows]) WITH ORDINALITY b, LATERAL (
            SELECT *, ctid AS place, row_number() OVER of_job AS number,
                   sum(payload_size('', data, schedule)) OVER of_job
                       - payload_size('', data, schedule) AS bytes_before
            FROM inbox WHERE job = b.job AND arrival BETWEEN b.low AND b.high
            WINDOW of_job AS (ORDER BY arrival ROWS UNBOUNDED PRECEDING)
            ORDER BY arrival LIMIT share + 1) i
        WINDOW so_far AS (ORDER BY i.bytes_before, i.number, b.ordinality ROWS UNBOUNDED PRECEDING)
    )
    SELECT array_agg((kind, NULL, NULL, hashint8extended(arrival, seed), coalesce(due, now_instant),
                      false, job, NULL, key, '', data, schedule, NULL, NULL, NULL, NULL,
                      0)::request),
           array_agg(full_name(job, key)), array_agg(place), bool_or(kind = 'propose'),
           array_agg((job, 'paused key ' || key, NULL, NULL, never(), NULL)::fact)
               FILTER (WHERE kind = 'cancel'),
           (SELECT nullif(backlog[most_rows + 1:] || array_agg(rest ORDER BY was_read, turn), '{}')
            FROM (SELECT (job, min(arrival), max(high))::inbox_range AS rest,
                         min(number) > 1 AS was_read, min(turn) AS turn
                  FROM fetched WHERE NOT fits GROUP BY job) r)
    INTO requests, names, places, has_proposals, resumes, backlog
    FROM fetched WHERE fits;
END $$;

-- The shortest way from a submit to its start: a new key for an empty lane goes straight to the
-- take that would get it. Returns NULL, having done nothing, in any other case.
CREATE FUNCTION hand_over(r request, t take, new_ticket bigint, me bigint, this_sequence bigint)
RETURNS batches[] LANGUAGE plpgsql AS $$
BEGIN
    IF r.kind <> 'submit' OR r.job <> t.job OR t.lane <> 'keys' OR r.due > t.until
        OR t.count = 0 OR t.from_ticket <> 0 THEN
        RETURN NULL;
    END IF;
    IF EXISTS (SELECT FROM find_lane(r.job, 'keys') WHERE count > 0)
        OR EXISTS (SELECT FROM items WHERE job = r.job AND key = r.key)
    THEN
        RETURN NULL;
    END IF;
    RETURN ARRAY[(me, this_sequence, r.job, t.lane, t.hold, ARRAY[new_ticket], ARRAY[r.id],
                  ARRAY[r.due], ARRAY[r.relative], ARRAY[r.key], ARRAY[r.state], ARRAY[r.data],
                  ARRAY[r.schedule])::batches];
END $$;
