-- The first half of an exchange: the lease is checked, all changes are applied as one transaction,
-- and the node learns which of its jobs have one-shots due.
--
-- Both halves commit before they answer. So a node that freezes, at any moment, holds no lock.

-- Jobs are spread over 32 advisory locks, taken in order. Updates touch only the node's own items
-- and share them; offers and requests touch anybody's and do not. Hence no two nodes deadlock.
CREATE FUNCTION pg_temp.lock_jobs(shared bigint, sole bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM CASE WHEN sole >> stripe & 1 = 1 THEN pg_advisory_xact_lock(x'54424f58'::int, stripe)
                 ELSE pg_advisory_xact_lock_shared(x'54424f58'::int, stripe) END
    FROM generate_series(0, 31) stripe WHERE (shared | sole) >> stripe & 1 = 1;
END $$;

-- Leaps from job to job in the index, so that the number of one-shots does not matter.
CREATE FUNCTION pg_temp.look_ahead(instant bigint, OUT due_jobs a_due_job[], OUT next_due bigint)
LANGUAGE plpgsql AS $$
BEGIN
    WITH RECURSIVE first AS (
        (SELECT job, due FROM items WHERE kind > 0 AND holder IS NULL ORDER BY job, due LIMIT 1)
        UNION ALL
        SELECT following.* FROM first, LATERAL (
            SELECT job, due FROM items WHERE kind > 0 AND holder IS NULL AND job > first.job
            ORDER BY job, due LIMIT 1) following
    )
    SELECT array_agg((job, due, (SELECT paused FROM jobs WHERE name = job))::a_due_job)
               FILTER (WHERE due <= instant),
           min(CASE WHEN due > instant THEN due ELSE (
               SELECT i.due FROM items i
               WHERE kind > 0 AND holder IS NULL AND i.job = first.job AND i.due > instant
               ORDER BY i.due LIMIT 1) END)
    INTO due_jobs, next_due
    FROM first WHERE (SELECT true FROM offers o WHERE o.job = first.job);

    next_due := least(next_due, 9223372036854775807, (
        SELECT due FROM items
        WHERE kind = 0 AND holder IS NULL AND (NOT parked OR flags & 8 <> 0) AND due > instant
        ORDER BY due LIMIT 1));
END $$;

-- Locks and returns the node's row, or NULLs if it has none. A node may join only once under an id.
CREATE FUNCTION pg_temp.enter(me bigint, node_name bytea, joining boolean, this_attempt bigint)
RETURNS nodes LANGUAGE plpgsql AS $$
DECLARE
    node nodes;
BEGIN
    IF joining THEN
        INSERT INTO nodes VALUES (me, node_name, 'alive', now(), now(), now(), 0)
        ON CONFLICT DO NOTHING;
    END IF;

    SELECT * INTO node FROM nodes WHERE id = me FOR UPDATE;
    IF node.attempt > this_attempt THEN
        RAISE 'a later call has overtaken this one';
    END IF;
    RETURN node;
END $$;

CREATE PROCEDURE pg_temp.apply(
    me bigint, this_attempt bigint, this_sequence bigint, instant bigint, lease bigint,
    known_version bigint, node_name bytea, joining bigint, applied_before bigint, clock_step bigint,
    shared_locks bigint, sole_locks bigint, expiry bigint, horizon bigint, prune_batch bigint,
    updates an_update[], offered an_offer[], triggers a_trigger[], requests a_request[],
    paused a_pause[], data a_datum[], records a_record[],
    OUT alive boolean, OUT repeated boolean, OUT reaped boolean, OUT next_due bigint,
    OUT answered a_tag[], OUT due_jobs a_due_job[], OUT outdated an_item[])
LANGUAGE plpgsql AS $$
DECLARE
    node nodes := pg_temp.enter(me, node_name, joining = 1, this_attempt);
BEGIN
    IF (SELECT version FROM progress) <> known_version THEN
        RAISE 'a newer tickbox has changed the schema';
    END IF;

    alive := coalesce(node.state = 'alive', false);
    repeated := coalesce(node.sequence = this_sequence, false);
    IF NOT alive THEN
        answered := ARRAY(SELECT ROW(unnest(node.removed))::a_tag WHERE repeated);
        COMMIT;
        RETURN;
    END IF;

    -- The commit of the second half always waits for the disk, and so for this one too.
    SET LOCAL synchronous_commit = off;
    IF offered IS NOT NULL THEN
        PERFORM pg_temp.register_offers(offered);
    END IF;

    IF repeated THEN
        PERFORM pg_temp.lock_jobs(-1, 0);
        UPDATE items SET holder = NULL, flags = flags & ~1 | presumed
        WHERE holder = me AND claim = this_sequence;
    ELSIF applied_before = 0 THEN
        PERFORM pg_temp.lock_jobs(shared_locks, sole_locks);
        PERFORM pg_temp.step_clock(clock_step) WHERE clock_step <> 0 AND pg_temp.other_nodes(me) = '{}';
        outdated := CASE WHEN updates IS NOT NULL THEN pg_temp.apply_updates(me, updates) END;
        PERFORM pg_temp.store_triggers(me, instant, offered, triggers) WHERE offered IS NOT NULL;
        node.removed := CASE WHEN requests IS NOT NULL THEN pg_temp.apply_requests(me, requests) END;
        PERFORM pg_temp.apply_pauses(paused) WHERE paused IS NOT NULL;
        PERFORM pg_temp.apply_data(data) WHERE data IS NOT NULL;

        INSERT INTO history (run, job, key, trigger_name, executor, thread, node, cause, output,
                             planned, started, ended, firings, outcome, attempt, exit_status)
        SELECT * FROM unnest(records);
        PERFORM pg_temp.prune(expiry, horizon, prune_batch);
    END IF;

    reaped := pg_temp.reap(me);
    UPDATE nodes
    SET attempt = this_attempt, sequence = this_sequence, removed = node.removed,
        expires = pg_temp.lease_end(lease)
    WHERE id = me;

    answered := ARRAY(SELECT ROW(unnest(node.removed))::a_tag);
    SELECT * INTO due_jobs, next_due FROM pg_temp.look_ahead(instant);
    COMMIT;
END $$;
