-- What applications call: submit, schedule and cancel. Each only appends to the inbox and notifies,
-- so it takes effect with the caller's commit, and waits for nobody. The notification names the job
-- if there is something to run at once.

CREATE FUNCTION reject(complaint text) RETURNS bytea LANGUAGE plpgsql AS $$
BEGIN
    RAISE invalid_parameter_value USING MESSAGE = 'tickbox: ' || complaint;
END $$;

CREATE FUNCTION checked_name(what text, name text) RETURNS bytea LANGUAGE sql AS $$
    SELECT CASE WHEN octet_length(convert_to(name, 'UTF8')) BETWEEN 1 AND 1024
                THEN convert_to(name, 'UTF8')
                ELSE tickbox.reject(what || ' must have 1 to 1,024 bytes') END
$$;

CREATE FUNCTION checked_job(job text) RETURNS bytea LANGUAGE sql AS $$
    SELECT CASE WHEN job ~ E'[][\\x01-\\x1f\\x7f]'
                THEN tickbox.reject(
                    'the name of a job cannot have a bracket or a control character')
                ELSE tickbox.checked_name('the name of a job', job) END
$$;

-- An object as pairs. Members that are null are left out.
CREATE FUNCTION checked_pairs(what text, object jsonb) RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    pairs bytea;
BEGIN
    IF jsonb_typeof(object) IS DISTINCT FROM 'object' THEN
        RETURN reject(what || ' must be a JSON object');
    END IF;

    SELECT string_agg(CASE
        WHEN key = '' OR strpos(key, '=') > 0
            THEN reject(format('a name in %s cannot be empty or have "=": "%s"',
                what, left(key, 100)))
        WHEN jsonb_typeof(value) IN ('object', 'array')
            THEN reject(format('"%s" in %s must be a string, a number or a boolean',
                left(key, 100), what))
        ELSE convert_to(key || '=' || (value #>> '{}'), 'UTF8') || decode('00', 'hex') END, '')
    INTO pairs FROM jsonb_each(object);

    IF octet_length(pairs) > 1 << 20 THEN
        RETURN reject(what || ' cannot be larger than 1 MiB');
    END IF;
    RETURN pairs;
END $$;

CREATE FUNCTION submit(
    job text, key text, run_at timestamptz DEFAULT now(), data jsonb DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = tickbox, pg_temp AS $$
DECLARE
    job_bytes CONSTANT bytea := checked_job(job);
    key_bytes CONSTANT bytea := checked_name('a key', key);
    pairs bytea;
    due bigint;
    notified text;
BEGIN
    IF (run_at >= '1970-01-01 00:00Z' AND run_at < '2262-01-01 00:00Z') IS NOT TRUE THEN
        PERFORM reject('run_at must be a time from 1970 to 2261');
    END IF;
    IF data IS DISTINCT FROM '{}' THEN
        pairs := checked_pairs('data', data);
    END IF;
    due := to_instant(run_at);

    INSERT INTO inbox (due, kind, job, key, data)
    VALUES (due, 'submit', job_bytes, key_bytes, pairs);

    -- An assignment is much cheaper than PERFORM.
    notified := pg_notify('tickbox', CASE WHEN run_at <= clock_timestamp() THEN job ELSE '' END);
END $$;

CREATE FUNCTION schedule(job text, key text, settings jsonb)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = tickbox, pg_temp AS $$
DECLARE
    rules CONSTANT text[] := '{at, every, cron, nth_day, after}';
    others CONSTANT text[] := '{start, end, window, mode, count, timezone, except, jitter, priority,
                                misfire, grace, max_catch_up}';
    pairs CONSTANT bytea := checked_pairs('settings', settings);
    -- Beside a rule that repeats, `after` is only the first delay.
    given CONSTANT text[] := ARRAY(
        SELECT rule FROM unnest(rules) rule
        WHERE settings ->> rule <> '' AND (rule <> 'after' OR settings ->> 'at' <> ''));
BEGIN
    PERFORM reject(format('"%s" is no key of a trigger; those are %s and data.NAME',
        left(name, 100),
                          array_to_string(rules || others, ', ')))
    FROM jsonb_object_keys(settings) name
    WHERE name <> ALL (rules || others) AND name NOT LIKE 'data._%';

    IF NOT jsonb_strip_nulls(settings) ?| rules THEN
        PERFORM reject('settings must have one of ' || array_to_string(rules, ', '));
    ELSIF cardinality(given) > 1 THEN
        PERFORM reject('a schedule has one rule, and these settings have '
            || array_to_string(given, ' and '));
    END IF;

    INSERT INTO inbox (kind, job, key, schedule)
    VALUES ('propose', checked_job(job), checked_name('a key', key), pairs);
    NOTIFY tickbox;
END $$;

CREATE FUNCTION cancel(job text, key text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = tickbox, pg_temp AS $$
BEGIN
    INSERT INTO inbox (kind, job, key)
    VALUES ('cancel', checked_job(job), checked_name('a key', key));
    NOTIFY tickbox;
END $$;

-- Every other routine has only the rights of its caller.
REVOKE ALL ON FUNCTION submit, schedule, cancel FROM PUBLIC;
