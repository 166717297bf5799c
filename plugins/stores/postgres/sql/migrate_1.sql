-- The second half of the migration from version 1: its contents move to the new tables.
--
-- The host's values are fields that each end with a space: a number in decimal, or a string as its
-- length, a colon and its bytes. The state of an item in version 1 is:
--
--     1 due flags nominal previous anchor fired rhythm id cause origin
--     number-of-pairs {pair}... number-of-attempts {six numbers}...

CREATE FUNCTION old_number(bigint) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT convert_to($1::text || ' ', 'UTF8')
$$;

CREATE FUNCTION old_string(bytea) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT convert_to(coalesce(octet_length($1), 0)::text || ':', 'UTF8') || coalesce($1, '') || ' '
$$;

CREATE FUNCTION old_envelope(flags integer, due bigint, definition bigint, state bytea)
RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT old_number(0) || old_number(flags) || old_number(due) || old_number(definition) || state
$$;

CREATE FUNCTION old_bit(name text) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE name WHEN 'presumed' THEN 1 WHEN 'running' THEN 2 WHEN 'retrying' THEN 4
                     WHEN 'urgent' THEN 8 WHEN 'relative' THEN 32 WHEN 'removed' THEN 128 END
$$;

CREATE FUNCTION old_flag(flags integer, name text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT flags & old_bit(name) <> 0
$$;

-- Version 1 stored a definition mixed with the FNV-1a hash of the trigger's name and its NUL.
CREATE FUNCTION old_definition(name bytea, stored bytea) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    hash bigint := x'cbf29ce484222325'::bigint;
    half CONSTANT numeric := 9223372036854775808;
BEGIN
    IF coalesce(stored, '') = '' THEN
        RETURN 0;
    END IF;
    name := name || decode('00', 'hex');
    FOR i IN 0 .. octet_length(name) - 1 LOOP
        hash := (((hash # get_byte(name, i)) + 2 * half) * 1099511628211 + half)
            % (2 * half) - half;
    END LOOP;
    RETURN hash # ('x' || encode(stored, 'escape'))::bit(64)::bigint;
END $$;

-- All of it is NULL if the state cannot be parsed.
CREATE FUNCTION old_parse(state bytea, OUT id bigint, OUT data bytea, OUT attempts bigint)
LANGUAGE plpgsql STRICT AS $$
DECLARE
    start text := encode(substr(state, 1, 200), 'escape');
    numbers text[] := (string_to_array(start, ' '))[1:9];
    next integer := length(array_to_string(numbers, ' ')) + 2;
    strings integer := 2;
    field text;
    size integer;
    pairs bytea[] := '{}';
    rest text;
BEGIN
    IF start !~ '^1 (?:-?[0-9]{1,19} ){8}'
        OR numbers[9]::numeric NOT BETWEEN -never() - 1 AND never()
    THEN
        RETURN;
    END IF;

    -- The cause and the origin, then the number of pairs and those.
    FOR part IN 1 .. CASE WHEN substr(state, next) = '0: 0: 0 0 ' THEN 0 ELSE 2 END LOOP
        FOR i IN 1 .. strings LOOP
            field := split_part(encode(substr(state, next, 10), 'escape'), ':', 1);
            IF field !~ '^[0-9]{1,8}$' THEN
                RETURN;
            END IF;
            size := field;
            next := next + length(field) + 1 + size + 1;
            IF substr(state, next - 1, 1) <> ' ' THEN
                RETURN;
            ELSIF part = 2 THEN
                pairs := pairs || substr(state, next - 1 - size, size);
            END IF;
        END LOOP;

        field := split_part(encode(substr(state, next, 10), 'escape'), ' ', 1);
        IF field !~ '^[0-9]{1,8}$' THEN
            RETURN;
        END IF;
        strings := field;
        next := next + length(field) + 1;
        rest := encode(substr(state, next, CASE part WHEN 2 THEN octet_length(state) ELSE 0 END),
            'escape');
    END LOOP;

    IF rest IS NULL THEN
        strings := 0;
    ELSIF rest !~ '^(?:-?[0-9]+ )*$'
        OR length(rest) - length(replace(rest, ' ', '')) <> 6 * strings THEN
        RETURN;
    END IF;
    IF pairs <> '{}' THEN
        data := (SELECT string_agg(pair || decode('00', 'hex'), '') FROM unnest(pairs) pair);
    END IF;
    id := numbers[9];
    attempts := strings;
END $$;

-- ---- Items ----

-- What was running becomes a hold of the node 0, which has gone. A successor takes the place of an
-- item that was not. An unreadable item is kept, but leaves its key to its successor.
INSERT INTO items
SELECT ticket, coalesce(id, hashint8extended(ticket, 0)), due, old_flag(flags, 'relative'), job,
       CASE WHEN unreadable THEN 'unreadable'
            WHEN follows_hold THEN 'successors'
            WHEN old_flag(flags, 'urgent') THEN 'urgent'
            WHEN is_key THEN 'keys' ELSE 'runs' END::bytea
       || CASE WHEN old_flag(flags, 'retrying') AND NOT unreadable
           THEN ' retrying' ELSE '' END::bytea,
       CASE WHEN is_key AND NOT (unreadable AND has_successor) THEN name END,
       CASE WHEN is_key AND NOT unreadable AND attempts = 0
                 AND flags & ~old_bit('relative') = 0
            THEN '' ELSE old_envelope(flags, due, 0, state) END,
       data, NULL, hold, CASE WHEN hold IS NOT NULL THEN 0 END, NULL, NULL,
       CASE WHEN hold IS NOT NULL AND has_successor THEN 0 END
FROM (
    SELECT o.job, o.name, o.kind = 1 AS is_key, v.*, p.*, u.unreadable, CASE
               WHEN u.unreadable THEN NULL
               WHEN old_flag(v.flags, 'running') THEN 'running'
               WHEN old_flag(v.flags, 'presumed') THEN 'permitted' END::hold AS hold,
           CASE WHEN v.is_successor THEN
               (old_flag(o.flags, 'running') OR old_flag(o.flags, 'presumed')) AND o.due <> never()
               AND (old_parse(o.state)).id IS NOT NULL END AS follows_hold
    FROM old_items o, LATERAL (VALUES
        (false, o.arrival, o.due, o.flags, o.state, o.next_due IS NOT NULL),
        (true, o.arrival + (SELECT max(arrival) FROM old_items), o.next_due,
         coalesce(o.next_flags, 0), coalesce(o.next_state, ''), false)
    ) v (is_successor, ticket, due, flags, state, has_successor),
    old_parse(v.state) p, LATERAL (SELECT p.id IS NULL OR v.due = never()) u (unreadable)
    WHERE o.kind <> 0 AND v.due IS NOT NULL
) converted
WHERE NOT has_successor OR unreadable OR hold IS NOT NULL OR NOT is_key
ORDER BY job, due, ticket;

INSERT INTO lanes
SELECT job, lane, 1, count(*), (min(ARRAY[due, ticket]))[1], (min(ARRAY[due, ticket]))[2]
FROM items WHERE holder IS NULL GROUP BY job, lane;

-- ---- Facts ----

INSERT INTO fact_buckets
SELECT bucket_of(job, name), 1, array_agg((job, name, value, status, next, NULL)::fact)
FROM (
    SELECT job, 'trigger ' || name AS name,
           old_envelope(CASE WHEN definition = '' THEN flags | old_bit('removed')
                             ELSE flags & ~old_bit('removed') END,
                        due, old_definition(name, definition), state) AS value,
           'scheduled'::bytea AS status, due AS next
    FROM old_items WHERE kind = 0
    UNION ALL
    SELECT job, 'data ' || name, value, NULL, NULL FROM data
    UNION ALL
    SELECT CASE WHEN name = '[all]' OR name LIKE '[group] %' THEN '' ELSE name END,
           CASE WHEN name LIKE '[group] %' THEN 'paused group ' || substr(name, 9)
               ELSE 'paused' END,
           'migrated', NULL, NULL
    FROM jobs WHERE paused
    UNION ALL
    SELECT job, 'success', old_number(coalesce(newest[2], s.ended)), NULL, NULL
    FROM (SELECT job, max(ARRAY[id, ended]) AS newest FROM old_history
        WHERE outcome = 0 GROUP BY job) h
    FULL JOIN successes s USING (job)
    UNION ALL
    SELECT job, 'last',
           old_string(run) || old_string(key) || old_string(trigger_name) || old_string(executor)
           || old_string(thread) || old_string(node) || old_string(cause) || old_string(output)
           || old_number(planned) || old_number(started) || old_number(ended) || old_number(firings)
           || old_number(outcome) || old_number(attempt)
           || old_number(exit_status) || old_number(0),
           NULL, NULL
    FROM old_history WHERE id IN (SELECT max(id) FROM old_history GROUP BY job)
) f GROUP BY 1;

-- ---- History ----

-- Records keep their ids as positions, in batches of 1,024 ids and chunks of 24 records.
INSERT INTO history
SELECT batch, place, earliest, max(latest) OVER (ORDER BY batch), chunk_size(job, hashes, runs),
       count, has_failures, job, hashes, runs
FROM (
    SELECT batch, job, min(id - batch) AS place, min(ended) AS earliest, max(ended) AS latest,
           count(*), bool_or(is_failure(named_outcome)) AS has_failures,
           array_remove(array_agg(key_hash(run)) || array_agg(key_hash(key)), NULL) AS hashes,
           string_agg(pack_run((id - batch, planned, started, ended, firings, attempt, exit_status,
                                0, named_outcome, key, run, trigger_name, executor, thread, node,
                                cause, output)::run), '') AS runs
    FROM (SELECT *, (id - 1) / 1024 * 1024 AS batch,
                 ('{ok, failed, timed-out, crashed, cancelled, skipped, missed, lost}'::outcome[])
                     [outcome + 1] AS named_outcome,
                 (row_number() OVER (PARTITION BY (id - 1) / 1024, job ORDER BY id) - 1) / 24
                     AS chunk
          FROM old_history) h
    GROUP BY batch, job, chunk
) chunks;

UPDATE head
SET version = 1, folded = 1, ticket = (SELECT coalesce(max(ticket), 0) FROM items),
    gone = ARRAY(SELECT DISTINCT holder FROM items WHERE holder IS NOT NULL),
    records = (SELECT coalesce(max(id), 0) FROM old_history),
    (latest, oldest, history_size) = (
        SELECT coalesce(max(latest), 0), min(earliest), coalesce(sum(size), 0) FROM history);
