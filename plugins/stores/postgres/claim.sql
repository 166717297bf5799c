-- The second half of an exchange: claiming what is due. It waits for no item and no job.
--
-- Exclusivity rests on the holds alone. A claimer locks the job's row, and only then reads who holds
-- the job's items; so of two claimers, the second either skips the job or sees the first one's hold.

-- This node's exclusive jobs of which another node holds an item that counts.
CREATE FUNCTION pg_temp.blocked_jobs(others bigint[]) RETURNS bytea[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        SELECT held.job FROM unnest(others) other, LATERAL (
            SELECT job, bool_or(kind <> 1) AS unkeyed FROM items WHERE holder = other GROUP BY job) held
        WHERE (SELECT exclusive AND (keys_exclusive OR unkeyed) FROM offers WHERE job = held.job));
END $$;

CREATE FUNCTION pg_temp.due_triggers(in_queue bigint, instant bigint, me bigint, blocked bytea[])
RETURNS TABLE (place tid, version xid, job bytea, exclusive boolean) LANGUAGE sql STABLE AS $$
    SELECT i.ctid, i.xmin, i.job, o.exclusive
    FROM items i, LATERAL (SELECT * FROM offers WHERE job = i.job OFFSET 0) o
    WHERE kind = 0 AND holder IS NULL AND (NOT parked OR flags & 8 <> 0) AND due <= instant
        AND (flags & 16 = 0 OR owner NOT IN (SELECT * FROM pg_temp.peers(me)))
        AND i.job NOT IN (SELECT unnest(blocked))
        AND o.queue = in_queue AND position(definition IN o.definitions) > 0
    ORDER BY due, priority DESC, arrival OFFSET 0
$$;

-- A paused job gives only urgent items, and a blocked one only keys.
CREATE FUNCTION pg_temp.due_one_shots(
    of_job bytea, paused boolean, blocked boolean, instant bigint, me bigint)
RETURNS TABLE (place tid, version xid) LANGUAGE sql STABLE AS $$
    (SELECT ctid, xmin FROM items
     WHERE NOT paused AND kind > 0 AND holder IS NULL AND job = of_job AND due <= instant
         AND (flags & 16 = 0 OR owner NOT IN (SELECT * FROM pg_temp.peers(me)))
         AND (NOT blocked OR kind = 1)
     ORDER BY due, priority DESC, arrival OFFSET 0)
    UNION ALL
    (SELECT ctid, xmin FROM items
     WHERE paused AND kind <> 0 AND holder IS NULL AND flags & 8 <> 0 AND job = of_job
         AND due <= instant
         AND (flags & 16 = 0 OR owner NOT IN (SELECT * FROM pg_temp.peers(me)))
         AND (NOT blocked OR kind = 1)
     ORDER BY due, priority DESC, arrival OFFSET 0)
$$;

CREATE TYPE pg_temp.an_open_lane AS (
    job bytea, room bigint, exclusive boolean, paused boolean, blocked boolean);

-- The lanes of a queue that have something to claim, in the order given.
CREATE FUNCTION pg_temp.open_lanes(
    lanes a_lane[], in_queue bigint, instant bigint, me bigint, blocked_jobs bytea[])
RETURNS an_open_lane[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        SELECT (job, room, exclusive = 1, paused = 1, blocked)::an_open_lane
        FROM (SELECT *, job IN (SELECT unnest(blocked_jobs)) AS blocked
              FROM unnest(lanes) WHERE queue = in_queue OFFSET 0) l
        WHERE NOT (blocked AND keys_exclusive = 1) AND (
            SELECT true FROM pg_temp.due_one_shots(job, paused = 1, blocked, instant, me) LIMIT 1));
END $$;

CREATE FUNCTION pg_temp.lock_triggers(
    queue bigint, room bigint, instant bigint, me bigint, blocked bytea[])
RETURNS tid[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        SELECT locked.ctid FROM (
            SELECT * FROM pg_temp.due_triggers(queue, instant, me, blocked) t
            WHERE NOT t.exclusive
                OR EXISTS (SELECT FROM jobs WHERE name = t.job FOR NO KEY UPDATE SKIP LOCKED)
            OFFSET 0) due,
        LATERAL (SELECT ctid FROM items WHERE ctid = due.place AND xmin = due.version
                 FOR UPDATE SKIP LOCKED) locked
        LIMIT room);
END $$;

-- Each lane gets an equal share. `more` says that one could have had more, or was in use.
CREATE FUNCTION pg_temp.lock_one_shots(
    lanes an_open_lane[], total_room bigint, instant bigint, me bigint,
    OUT places tid[], OUT more boolean)
LANGUAGE plpgsql AS $$
DECLARE
    share bigint := (total_room - 1) / cardinality(lanes) + 1;
BEGIN
    WITH taken AS (
        SELECT l.job, locked.ctid AS place FROM (
            SELECT * FROM unnest(lanes) l
            WHERE NOT l.exclusive
                OR EXISTS (SELECT FROM jobs WHERE name = l.job FOR NO KEY UPDATE SKIP LOCKED)
            OFFSET 0) l,
        LATERAL (
            SELECT i.ctid FROM pg_temp.due_one_shots(l.job, l.paused, l.blocked, instant, me) due,
            LATERAL (SELECT ctid FROM items WHERE ctid = due.place AND xmin = due.version
                     FOR UPDATE SKIP LOCKED) i
            LIMIT least(l.room, share)) locked
        LIMIT total_room
    ), counted AS (
        SELECT job, sum(room) AS room, sum(got) AS got
        FROM (SELECT job, room, 0 AS got FROM unnest(lanes) UNION ALL SELECT job, 0, 1 FROM taken) t
        GROUP BY job
    )
    SELECT ARRAY(SELECT place FROM taken),
           EXISTS (SELECT FROM counted WHERE got = 0 OR got = share AND got < room)
    INTO places, more;
END $$;

-- Locks what one queue has room for. While triggers and one-shots are both due, each kind may have
-- half, so that neither starves the other. `more` says that room is left, and work for it.
CREATE FUNCTION pg_temp.lock_queue(
    q a_room, lanes a_lane[], instant bigint, me bigint, blocked bytea[],
    OUT places tid[], OUT more boolean)
LANGUAGE plpgsql AS $$
DECLARE
    open an_open_lane[] := pg_temp.open_lanes(lanes, q.queue, instant, me, blocked);
    reserved bigint := least((q.room + 1 - q.triggers_first) / 2,
                             (SELECT coalesce(sum(room), 0) FROM unnest(open)));
    triggers tid[] := pg_temp.lock_triggers(q.queue, q.room - reserved, instant, me, blocked);
BEGIN
    more := false;
    IF cardinality(open) > 0 AND cardinality(triggers) < q.room THEN
        SELECT * INTO places, more
        FROM pg_temp.lock_one_shots(open, q.room - cardinality(triggers), instant, me);
    END IF;

    places := triggers || places;
    more := cardinality(places) < q.room AND (more OR EXISTS (
        SELECT FROM pg_temp.due_triggers(q.queue, instant, me, blocked)
        OFFSET cardinality(triggers)));
END $$;

-- Holds the locked items whose jobs are still free.
CREATE FUNCTION pg_temp.hold(me bigint, this_sequence bigint, places tid[], blocked bytea[])
RETURNS a_claim[] LANGUAGE plpgsql AS $$
DECLARE
    claims a_claim[];
BEGIN
    WITH held AS (
        UPDATE items i
        SET holder = me, claim = this_sequence, presumed = flags & 1,
            flags = flags | (SELECT presume::int FROM offers WHERE job = i.job)
        WHERE ctid = ANY (places) AND (
            job NOT IN (SELECT unnest(blocked))
            OR kind = 1 AND NOT (SELECT keys_exclusive FROM offers WHERE job = i.job))
        RETURNING job, kind, name, state, due,
            flags & ~129 | presumed | CASE WHEN definition = '' THEN 128 ELSE 0 END AS flags,
            priority, arrival
    )
    SELECT array_agg(ROW(held.*)::a_claim ORDER BY due, priority DESC, arrival) INTO claims FROM held;
    RETURN claims;
END $$;

CREATE PROCEDURE pg_temp.claim(
    me bigint, this_attempt bigint, this_sequence bigint, instant bigint, lease bigint,
    announce bigint, pauses_seen bigint, rooms a_room[], lanes a_lane[],
    OUT more boolean, OUT next_expiry bigint, OUT pause_changes bigint, OUT claims a_claim[],
    OUT claimed_data a_datum[], OUT paused_names a_name[])
LANGUAGE plpgsql AS $$
DECLARE
    alive boolean;
    blocked bytea[] := pg_temp.blocked_jobs(pg_temp.other_nodes(me));
    q a_room;
    places tid[];
    locked record;
BEGIN
    -- Written even if the lease has just been lost: it makes the commit wait for the disk.
    UPDATE nodes SET seen = clock_timestamp(), expires = pg_temp.lease_end(lease)
    WHERE id = me AND attempt = this_attempt RETURNING state = 'alive' INTO STRICT alive;

    more := NOT alive;
    FOREACH q IN ARRAY CASE WHEN alive AND rooms IS NOT NULL THEN rooms ELSE '{}' END LOOP
        locked := pg_temp.lock_queue(q, lanes, instant, me, blocked);
        places := places || locked.places;
        more := more OR locked.more;
    END LOOP;

    IF cardinality(places) > 0 THEN
        blocked := pg_temp.blocked_jobs(pg_temp.other_nodes(me));
        claims := pg_temp.hold(me, this_sequence, places, blocked);
        more := more OR coalesce(cardinality(claims), 0) < cardinality(places);
        claimed_data := ARRAY(
            SELECT (d.job, d.name, d.value)::a_datum FROM (SELECT DISTINCT job FROM unnest(claims)) c,
            LATERAL (SELECT * FROM data WHERE job = c.job OFFSET 0) d);
    END IF;

    pause_changes := (SELECT changes FROM pauses);
    IF pause_changes <> pauses_seen THEN
        paused_names := ARRAY(SELECT ROW(name)::a_name FROM jobs WHERE paused ORDER BY name);
    END IF;

    next_expiry := coalesce(pg_temp.next_expiry(me), lease);
    IF announce = 1 THEN
        NOTIFY tickbox;
    END IF;
    COMMIT;
END $$;
