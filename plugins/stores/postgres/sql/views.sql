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

-- The inbox is laid over the items, so this is right while no node runs.
CREATE VIEW pending AS
    WITH triggers AS (
        SELECT DISTINCT ON (f.job, f.name) f.*
        FROM (SELECT version, facts FROM fact_buckets
              UNION ALL SELECT version, facts FROM fact_log) s,
            unnest(s.facts) f
        WHERE f.name LIKE 'trigger %' ORDER BY f.job, f.name, s.version DESC
    ), requested AS (
        SELECT DISTINCT ON (job, key) * FROM inbox ORDER BY job, key, arrival DESC
    ), stored AS (
        SELECT job, key, due, data, schedule, CASE
            WHEN hold = 'waiting' THEN 'waiting'
            WHEN hold IS NOT NULL THEN 'running'
            WHEN lane = 'unreadable' THEN 'unreadable'
            WHEN lane LIKE '% paused:%' THEN 'paused'
            WHEN lane LIKE '% failing' THEN 'failing'
            WHEN lane LIKE '% retrying' OR lane LIKE 'node retrying:%' THEN 'retrying'
            ELSE 'scheduled' END AS state
        FROM (TABLE items UNION ALL TABLE batched_items) i
        WHERE lane <> 'failed' AND (hold = 'waiting' AND superseded IS NOT NULL) IS NOT TRUE
            AND NOT EXISTS (SELECT FROM inbox r WHERE (r.job, r.key) = (i.job, i.key)
                                AND coalesce(i.hold, 'waiting') = 'waiting')
        UNION ALL
        SELECT job, key, due, data, schedule, 'scheduled' FROM requested WHERE kind = 'submit'
    )
    SELECT to_text(job) AS job, to_text(key) AS key, NULL AS trigger,
           CASE WHEN schedule IS NOT NULL THEN 'schedule' WHEN key IS NULL THEN 'run'
                ELSE 'one-shot' END AS kind,
           state, to_time(due) AS next, coalesce(to_object(data), '{}') AS data,
           to_object(schedule) AS settings
    FROM stored
    UNION ALL
    SELECT to_text(job), NULL, to_text(substr(name, 9)), 'trigger', to_text(status), to_time(next),
           '{}', NULL
    FROM triggers WHERE value IS NOT NULL;

CREATE VIEW runs AS
    SELECT to_text(h.job) AS job, to_text(r.key) AS key, to_text(r.trigger_name) AS trigger,
           to_text(r.id) AS id, r.outcome::text AS outcome, to_text(r.cause) AS cause,
           to_time(r.planned) AS planned, to_time(r.started) AS started, to_time(r.ended) AS ended,
           r.attempt, r.firings, nullif(r.exit_status, -1) AS exit_status,
           to_text(r.output) AS output, to_text(r.node) AS node, h.batch + r.place AS position
    FROM history h, unnest(h.runs) r;
