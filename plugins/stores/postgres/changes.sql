-- Writing what an exchange brings: one function for each of its lists. They run under the locks
-- that `apply` takes, so only a claim or a reaper can change an item meanwhile.

CREATE FUNCTION pg_temp.locate(bytea, bigint, bytea)
RETURNS TABLE (place tid, holder bigint, busy boolean, succeeded boolean, outdated boolean,
               definition bytea)
LANGUAGE sql STABLE AS $$
    SELECT ctid, holder, holder IS NOT NULL OR flags & 3 <> 0, next_due IS NOT NULL, flags & 64 <> 0,
           definition
    FROM items WHERE job = $1 AND kind = $2 AND name = $3 OFFSET 0
$$;

CREATE FUNCTION pg_temp.stepped(due bigint, step bigint) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN due IS NULL OR due = 9223372036854775807 THEN due
           ELSE greatest(-9e18, least(9e18, due::numeric + step))::bigint END
$$;

CREATE FUNCTION pg_temp.step_clock(step bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE items SET due = pg_temp.stepped(due, step) WHERE flags & 32 <> 0 AND holder IS NULL;
    UPDATE items SET next_due = pg_temp.stepped(next_due, step) WHERE next_flags & 32 <> 0;
END $$;

-- Returns the triggers that the node goes on holding, and does not know as they now are. The flags
-- 135 are removed (128), presumed, running and retrying.
CREATE FUNCTION pg_temp.apply_updates(me bigint, updates an_update[], OUT unaware an_item[])
LANGUAGE plpgsql AS $$
BEGIN
    WITH held AS (
        SELECT CASE WHEN u.action = 1 AND i.definition = '' AND u.flags & 135 = 128 THEN 2
                    ELSE u.action END AS action,
               u.job, u.name, u.state, u.due, u.flags, i.place, i.succeeded,
               i.outdated AND (i.definition = '' OR (
                   SELECT position(i.definition IN definitions) > 0 FROM offers WHERE job = u.job
               ) IS NOT true) AS outdated
        FROM unnest(updates) u, pg_temp.locate(u.job, u.kind, u.name) i WHERE i.holder = me
    ), finished AS (
        DELETE FROM items i USING held h WHERE i.ctid = h.place AND h.action = 2 AND NOT h.succeeded
    ), replaced AS (
        UPDATE items i
        SET holder = NULL, due = next_due, owner = next_owner, state = coalesce(next_state, ''),
            priority = coalesce(next_priority, 0), flags = coalesce(next_flags, 0), next_due = NULL,
            next_owner = NULL, next_priority = NULL, next_flags = NULL, next_state = NULL
        FROM held h WHERE i.ctid = h.place AND h.action = 2 AND h.succeeded
    ), stored AS (
        UPDATE items i
        SET state = h.state, holder = CASE h.action WHEN 0 THEN me END,
            due = CASE WHEN h.outdated THEN i.due ELSE h.due END,
            flags = CASE WHEN h.outdated THEN h.flags | 72 ELSE h.flags END
        FROM held h WHERE i.ctid = h.place AND h.action < 2
    )
    SELECT array_agg((job, name)::an_item) INTO unaware
    FROM held WHERE action = 0 AND outdated;
END $$;

CREATE FUNCTION pg_temp.register_offers(offered an_offer[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM offers WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM offers WHERE job = o.job)
        FROM unnest(offered) o WHERE o.is_new = 1));
    INSERT INTO offers
    SELECT job, queue, exclusive = 1, keys_exclusive = 1, presume = 1, definitions
    FROM unnest(offered) WHERE definitions IS NOT NULL ON CONFLICT DO NOTHING;
END $$;

-- The flags 72 are outdated and urgent.
CREATE FUNCTION pg_temp.store_triggers(
    me bigint, instant bigint, offered an_offer[], triggers a_trigger[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    removed tid[];
BEGIN
    INSERT INTO jobs (name)
    SELECT job FROM unnest(offered) WHERE definitions IS NOT NULL ON CONFLICT DO NOTHING;
    INSERT INTO items AS i (job, kind, name, state, due, flags, priority, definition, owner, parked)
    SELECT t.*, me, (SELECT paused FROM jobs WHERE name = t.job) FROM unnest(triggers) t
    ON CONFLICT (job, kind, name) DO UPDATE
    SET flags = i.flags | 72, due = instant, priority = excluded.priority,
        definition = excluded.definition
    WHERE i.definition IS DISTINCT FROM excluded.definition;

    removed := ARRAY(
        SELECT i.ctid FROM unnest(offered) o, LATERAL (
            SELECT ctid FROM items
            WHERE job = o.job AND kind = 0 AND coalesce(position(definition IN o.definitions), 0) = 0
            FOR UPDATE) i
        WHERE o.is_new = 1 AND o.definitions IS NOT NULL);
    DELETE FROM items WHERE ctid = ANY (removed) AND holder IS NULL AND flags & 7 = 0;
    UPDATE items SET flags = flags | 72, due = instant, definition = '' WHERE ctid = ANY (removed);
END $$;

-- The plugin has folded the requests for each item into one. Returns the tags that are answered.
CREATE FUNCTION pg_temp.apply_requests(me bigint, requests a_request[])
RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    removed bigint[];
BEGIN
    -- This also locks what is to be cancelled, against claims.
    SELECT array_agg(r.tag) FILTER (WHERE r.tag IS NOT NULL AND i.pending) INTO removed
    FROM unnest(requests) r, LATERAL (
        SELECT holder IS NULL AND flags & 3 = 0 OR next_due IS NOT NULL AS pending
        FROM items WHERE job = r.job AND kind = r.kind AND name = r.name FOR UPDATE) i
    WHERE r.submits = 0 OR r.tag IS NOT NULL;

    WITH cancelled AS (
        SELECT l.* FROM unnest(requests) r, pg_temp.locate(r.job, r.kind, r.name) l
        WHERE r.submits = 0
    ), deleted AS (
        DELETE FROM items i USING cancelled c WHERE i.ctid = c.place AND NOT c.busy
    )
    UPDATE items i
    SET next_due = NULL, next_owner = NULL, next_priority = NULL, next_flags = NULL, next_state = NULL
    FROM cancelled c WHERE i.ctid = c.place AND c.busy AND c.succeeded;

    INSERT INTO items AS i (job, kind, name, state, due, flags, priority, owner)
    SELECT job, kind, name, state, due, flags, priority, me FROM unnest(requests) WHERE submits = 1
    ON CONFLICT (job, kind, name) DO UPDATE
    SET (state, due, flags, priority, owner,
         next_state, next_due, next_flags, next_priority, next_owner) = (
        SELECT excluded.state, excluded.due, excluded.flags, excluded.priority, me,
               NULL, NULL, NULL, NULL, NULL
        WHERE i.holder IS NULL AND i.flags & 3 = 0
        UNION ALL
        SELECT i.state, i.due, i.flags, i.priority, i.owner,
               excluded.state, excluded.due, excluded.flags, excluded.priority, me
        WHERE i.holder IS NOT NULL OR i.flags & 3 <> 0);

    RETURN removed;
END $$;

CREATE FUNCTION pg_temp.apply_pauses(changed a_pause[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    turned tid[];
BEGIN
    INSERT INTO jobs (name, paused)
    SELECT DISTINCT ON (job) job, paused = 1 FROM unnest(changed) WITH ORDINALITY
    ORDER BY job, ordinality DESC
    ON CONFLICT (name) DO UPDATE SET paused = excluded.paused;

    -- Parked triggers leave the index, so that overdue ones are not in every claim's way.
    turned := ARRAY(
        SELECT i.ctid FROM unnest(changed) p, LATERAL (
            SELECT ctid FROM items
            WHERE job = p.job AND kind = 0 AND parked <> (SELECT paused FROM jobs WHERE name = p.job)
            FOR UPDATE) i);
    UPDATE items SET parked = NOT parked WHERE ctid = ANY (turned);
    UPDATE pauses SET changes = changes + 1;
END $$;

-- Runs of one job may end on several nodes at once. Sorted writes keep them from deadlocking, so a
-- deletion too is first written as a value.
CREATE FUNCTION pg_temp.apply_data(changed a_datum[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    last a_datum[] := ARRAY(
        SELECT DISTINCT ON (job, name) (job, name, value)::a_datum
        FROM unnest(changed) WITH ORDINALITY ORDER BY job, name, ordinality DESC);
BEGIN
    INSERT INTO data SELECT job, name, coalesce(value, '') FROM unnest(last)
    ON CONFLICT (job, sha256(name)) DO UPDATE SET value = excluded.value;

    DELETE FROM data WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM data WHERE job = d.job AND sha256(name) = sha256(d.name))
        FROM unnest(last) d WHERE d.value IS NULL));
END $$;

-- Deletes records from the old end, on one node at a time. Those from beyond `horizon` were written
-- under a wrong clock, or are read under one: they go only once an expired record follows them.
CREATE FUNCTION pg_temp.prune(expiry bigint, horizon bigint, batch bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    after bigint := (SELECT pruned FROM progress);
    until bigint;
    oldest record;
BEGIN
    FOR oldest IN
        SELECT id, ended FROM history WHERE id > after AND ended <= horizon ORDER BY id LIMIT batch
    LOOP
        EXIT WHEN oldest.ended >= expiry;
        until := oldest.id;
    END LOOP;

    IF until IS NULL THEN
        RETURN;
    END IF;
    PERFORM FROM progress WHERE pruned = after FOR UPDATE SKIP LOCKED;
    IF NOT found THEN
        RETURN;
    END IF;

    WITH deleted AS (DELETE FROM history WHERE id > after AND id <= until RETURNING *)
    INSERT INTO successes
    SELECT DISTINCT ON (job) job, ended FROM deleted WHERE outcome = 0 ORDER BY job, id DESC
    ON CONFLICT (job) DO UPDATE SET ended = excluded.ended;
    UPDATE progress SET pruned = until;
END $$;
