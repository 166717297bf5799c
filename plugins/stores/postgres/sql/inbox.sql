-- Reading the inbox, where applications leave their requests.
--
-- Transactions commit in any order, so a row may appear behind rows that are long gone. The head
-- keeps the snapshot of the last reading, and what is new was written by a transaction that had not
-- ended in it. If that reading could not take everything, `inbox_backlog` is where it stopped.

-- It is STABLE so that all of its statements have one snapshot. Without `last`, it reads all.
-- `resumes` are the facts that end the pauses of the cancelled keys, whether or not they have any.
CREATE FUNCTION read_inbox(
    last pg_snapshot, INOUT backlog bigint, now_instant bigint,
    OUT snapshot pg_snapshot, OUT requests request[], OUT names bytea[], OUT places tid[],
    OUT has_proposals boolean, OUT resumes fact[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_rows CONSTANT integer := 4096;
    most_bytes CONSTANT integer := 32 << 20;
    seed bigint;
    low bigint := 0;
    high bigint := never();
    size bigint;
BEGIN
    snapshot := pg_current_snapshot();
    IF pg_snapshot_xmax(last) <= pg_snapshot_xmax(snapshot) THEN
        SELECT least(min(arrival), backlog),
            CASE WHEN backlog IS NULL THEN max(arrival) ELSE high END
        INTO low, high
        FROM (SELECT arrival FROM inbox
              WHERE writer >= pg_snapshot_xmax(last) AND writer < pg_snapshot_xmax(snapshot)
              UNION ALL
              SELECT i.arrival FROM pg_snapshot_xip(last) was_open,
                  LATERAL (SELECT arrival FROM inbox WHERE writer = was_open OFFSET 0) i
              WHERE pg_visible_in_snapshot(was_open, snapshot) OFFSET 0) new;
    END IF;
    IF low IS NULL THEN
        RETURN;
    END IF;

    seed := to_instant(clock_timestamp());
    SELECT array_agg((kind, NULL, NULL, hashint8extended(arrival, seed), coalesce(due, now_instant),
                      false, job, NULL, key, '', data, schedule, NULL, NULL, NULL, NULL,
                      0)::request),
           array_agg(full_name(job, key)), array_agg(place), max(arrival) + 1, max(size_so_far),
           bool_or(kind = 'propose'),
           array_agg((job, 'paused key ' || key, NULL, NULL, never(), NULL)::fact)
               FILTER (WHERE kind = 'cancel')
    INTO requests, names, places, backlog, size, has_proposals, resumes
    FROM (SELECT *, ctid AS place, sum(payload_size('', data, schedule))
                 OVER (ORDER BY arrival ROWS UNBOUNDED PRECEDING) AS size_so_far
          FROM inbox WHERE arrival BETWEEN low AND high ORDER BY arrival LIMIT most_rows) first
    WHERE size_so_far <= most_bytes;

    -- A request has at most 1 MiB, so with that much room left, none was held back for its size.
    IF backlog > high OR cardinality(places) < most_rows AND size <= most_bytes - (1 << 20) THEN
        backlog := NULL;
    END IF;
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
