-- The views for people: `pending` and `runs`.

CREATE FUNCTION decode_or_escape(bytes bytea) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN convert_from(bytes, 'UTF8');
EXCEPTION WHEN character_not_in_repertoire OR untranslatable_character THEN
    RETURN encode(bytes, 'escape');
END $$;

-- What is no UTF-8 is shown with octal escapes. Plain ASCII takes a shorter way.
CREATE FUNCTION to_text(bytes bytea) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN octet_length(encode(bytes, 'escape')) > octet_length(bytes)
                THEN tickbox.decode_or_escape(bytes) ELSE encode(bytes, 'escape') END
$$;

CREATE FUNCTION to_time(instant bigint) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT timestamptz 'epoch' + nullif(instant, tickbox.never()) / 1000000000 * interval '1 second'
        + instant % 1000000000 / 1000 * interval '1 microsecond'
$$;

-- The escaped form is split at each NUL, once escaped backslashes cannot be taken for one's start.
CREATE FUNCTION to_object(pairs bytea) RETURNS jsonb LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN (
        SELECT jsonb_object_agg(split_part(pair, '=', 1), substr(pair, strpos(pair, '=') + 1))
        FROM (SELECT tickbox.to_text(decode(escaped, 'escape')) AS pair
              FROM string_to_table(replace(encode(pairs, 'escape'), E'\\\\', E'\\134'),
                                   E'\\000') escaped
              WHERE escaped <> '') p);
END $$;

-- The inbox and the proposals are laid over the items, so this is right while no node runs.
CREATE VIEW pending AS
    WITH facts AS (
        SELECT * FROM (
            SELECT DISTINCT ON (f.job, f.name) f.*
            FROM (SELECT version, facts FROM fact_buckets
                  UNION ALL SELECT version, facts FROM fact_log) s,
                unnest(s.facts) f
            WHERE f.name LIKE 'trigger %' OR f.name LIKE 'paused%' OR f.name = 'group'
            ORDER BY f.job, f.name, s.version DESC) newest
        WHERE value IS NOT NULL
    ), pauses AS (
        SELECT job, name FROM facts WHERE name LIKE 'paused%'
        EXCEPT
        SELECT job, 'paused key ' || key FROM inbox WHERE kind = 'cancel'
        UNION
        SELECT job, 'paused' FROM facts
        WHERE name = 'group' AND 'paused group ' || value IN (SELECT name FROM facts WHERE job = '')
    ), all_items AS NOT MATERIALIZED (
        TABLE items UNION ALL TABLE batched_items
    ), requested AS (
        SELECT DISTINCT ON (job, key) *
        FROM (SELECT job, key, kind, due, data, schedule, true AS is_new, arrival FROM inbox
              UNION ALL
              SELECT p.job, p.key, 'propose', NULL, NULL, schedule, false, ticket
              FROM proposals p JOIN all_items USING (ticket) WHERE NOT is_void) r
        ORDER BY job, key, is_new DESC, arrival DESC
    ), work AS (
        SELECT job, key, NULL::bytea AS trigger, lane, due, data, schedule, CASE
            WHEN hold = 'waiting' THEN 'waiting'
            WHEN hold IS NOT NULL THEN 'running'
            WHEN lane = 'unreadable' THEN 'unreadable'
            WHEN lane LIKE '% paused:%' THEN 'scheduled'
            WHEN lane LIKE '% failing' THEN 'failing'
            WHEN lane LIKE '% retrying' OR lane LIKE 'node retrying:%' THEN 'retrying'
            ELSE 'scheduled' END AS state
        FROM all_items i
        WHERE lane NOT IN ('failed', 'proposals')
            AND (hold = 'waiting' AND superseded IS NOT NULL) IS NOT TRUE
            AND NOT EXISTS (SELECT FROM requested r WHERE (r.job, r.key) = (i.job, i.key)
                                AND coalesce(i.hold, 'waiting') = 'waiting')
        UNION ALL
        SELECT job, key, NULL, 'keys', due, data, schedule, 'scheduled'
        FROM requested WHERE kind <> 'cancel'
        UNION ALL
        SELECT job, NULL, substr(name, 9), 'triggers', next, NULL, NULL, to_text(status)
        FROM facts WHERE name LIKE 'trigger %'
    )
    SELECT to_text(w.job) AS job, to_text(key) AS key, to_text(trigger) AS trigger,
           CASE WHEN trigger IS NOT NULL THEN 'trigger' WHEN schedule IS NOT NULL THEN 'schedule'
                WHEN key IS NULL THEN 'run' ELSE 'one-shot' END AS kind,
           CASE WHEN state IN ('running', 'unreadable', 'disabled', 'removed')
                    OR lane LIKE 'urgent%' THEN state
                WHEN own.name IS NOT NULL OR of_job.name IS NOT NULL
                    OR lane NOT LIKE 'alerts%'
                        AND EXISTS (SELECT FROM pauses WHERE job = '' AND name = 'paused')
                THEN 'paused' ELSE state END AS state,
           to_time(due) AS next, coalesce(to_object(data), '{}') AS data,
           to_object(schedule) AS settings
    FROM work w
    LEFT JOIN pauses of_job ON (of_job.job, of_job.name) = (w.job, 'paused')
    LEFT JOIN pauses own ON own.job = w.job
        AND own.name = coalesce('paused key ' || key, 'paused trigger ' || trigger);

CREATE VIEW runs AS
    SELECT to_text(h.job) AS job, to_text(r.key) AS key, to_text(r.trigger_name) AS trigger,
           to_text(r.id) AS id, r.outcome::text AS outcome, to_text(r.cause) AS cause,
           to_time(r.planned) AS planned, to_time(r.started) AS started, to_time(r.ended) AS ended,
           r.attempt, r.firings, nullif(r.exit_status, -1) AS exit_status,
           to_text(r.output) AS output, to_text(r.node) AS node, h.batch + r.place AS position
    FROM history h, unpack_runs(h.runs) r;
