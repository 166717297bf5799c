-- Facts. An exchange appends all of its own to `fact_log` as one row, and nodes read the log from
-- the version that they have. Nothing ever looks up a single fact.
--
-- What all nodes have read is folded, a step at a time, into rows of `fact_buckets`, by a hash of
-- the name; the log then starts after `head.folded`. Each fold earns `merge_credit` in proportion
-- to its size, which is spent on merging each bucket's rows into one, in turn from `merge_bucket`.
-- So a fact is copied a constant number of times, and the buckets stay near twice the live size.
-- The current round of merges began at the version `merge_round`, and the one before it at
-- `merge_floor`, so no live row is older than that.

CREATE FUNCTION weight(facts fact[]) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT coalesce(pg_column_size(facts), 0) / 128
$$;

CREATE FUNCTION bucket_of(job bytea, name bytea) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT hash_array(ARRAY[job, name]) & 255
$$;

-- The groups with a fact that another node has written since the version `known`.
CREATE FUNCTION refused_groups(h head, wanted fact[], me bigint, known bigint) RETURNS bigint[]
LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT array_agg(DISTINCT in_group) FROM unnest(wanted)
        WHERE in_group IS NOT NULL AND (known < h.folded OR full_name(job, name) IN (
            SELECT full_name((fact).job, (fact).name)
            FROM (SELECT unnest(facts) AS fact FROM fact_log
                WHERE version > known AND node <> me) f)));
END $$;

CREATE FUNCTION merge_buckets(h head) RETURNS head LANGUAGE plpgsql AS $$
DECLARE
    cost_of_visit CONSTANT integer := 8;
    cost bigint;
BEGIN
    WHILE h.merge_credit > 0 LOOP
        WITH old AS (
            DELETE FROM fact_buckets WHERE bucket = h.merge_bucket AND version >= h.merge_floor
            RETURNING version, facts
        ), merged AS (
            INSERT INTO fact_buckets
            SELECT h.merge_bucket, h.folded, array_agg(fact) FROM (
                SELECT DISTINCT ON ((fact).job, (fact).name) fact
                FROM (SELECT version, unnest(facts) AS fact FROM old) f
                ORDER BY (fact).job, (fact).name, version DESC) newest
            WHERE (fact).value IS NOT NULL HAVING count(*) > 0
        )
        SELECT cost_of_visit + coalesce(sum(weight(facts)), 0) INTO cost FROM old;

        h.merge_credit := h.merge_credit - cost;
        h.merge_bucket := (h.merge_bucket + 1) % 256;
        IF h.merge_bucket = 0 THEN
            h.merge_floor := h.merge_round;
            h.merge_round := h.folded;
            h.merge_credit := least(h.merge_credit, 0);
        END IF;
    END LOOP;
    RETURN h;
END $$;

-- Folds the log up to the version `until`.
CREATE FUNCTION fold_facts(h head, until bigint) RETURNS head LANGUAGE plpgsql AS $$
DECLARE
    added bigint;
BEGIN
    WITH old AS (
        DELETE FROM fact_log WHERE version > h.folded AND version <= until RETURNING version, facts
    ), folded AS (
        INSERT INTO fact_buckets
        SELECT bucket_of((fact).job, (fact).name), until, array_agg(fact) FROM (
            SELECT DISTINCT ON ((fact).job, (fact).name) fact
            FROM (SELECT version, unnest(facts) AS fact FROM old) f
            ORDER BY (fact).job, (fact).name, version DESC) newest
        GROUP BY 1 RETURNING facts
    )
    SELECT coalesce(sum(weight(facts) + 1), 0) INTO added FROM folded;

    -- Every node now knows that these lanes are empty. Few of them are ever used again.
    DELETE FROM lanes
    WHERE version > h.folded AND version <= until AND count = 0 AND name LIKE '% paused:%';

    h.folded := until;
    h.merge_credit := h.merge_credit + 2 * added;
    RETURN merge_buckets(h);
END $$;
