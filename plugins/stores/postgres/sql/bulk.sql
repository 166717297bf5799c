-- Submitting many keys at once. It does what a call of submit() for each key would, in one insert,
-- which takes half the time.

CREATE FUNCTION submit_many(
    job text, keys text[], run_at timestamptz DEFAULT now(), data jsonb[] DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = tickbox, pg_temp AS $$
DECLARE
    job_bytes CONSTANT bytea := checked_job(job);
    instant bigint;
BEGIN
    IF (run_at >= '1970-01-01 00:00Z' AND run_at < '2262-01-01 00:00Z') IS NOT TRUE THEN
        PERFORM reject('run_at must be a time from 1970 to 2261');
    END IF;
    IF cardinality(data) <> coalesce(cardinality(keys), 0) THEN
        PERFORM reject('data must have one object for each key');
    END IF;
    instant := to_instant(run_at);

    INSERT INTO inbox (due, kind, job, key, data)
    SELECT instant, 'submit', job_bytes, checked_name('a key', key),
           CASE WHEN submit_many.data IS NOT NULL THEN checked_pairs('data', object) END
    FROM (SELECT unnest(keys), unnest(submit_many.data)) given (key, object);

    PERFORM pg_notify('tickbox', CASE WHEN run_at <= clock_timestamp() THEN job ELSE '' END);
END $$;

REVOKE ALL ON FUNCTION submit_many FROM PUBLIC;
