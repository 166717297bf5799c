-- Batches: the items that nodes have taken lately.
--
-- Most items are finished an exchange or two after they were taken. So a take deletes their rows
-- and keeps them all in one row of `batches`. An item gets a row of its own again only if it stays,
-- is updated, or is named by a request. Hence no item in a batch is superseded.

-- It goes by what the head and the nodes said before the exchange that is under way.
CREATE VIEW live_batches AS
    SELECT b.ctid AS place, live AS holder, claimed_in, job, lane, hold, tickets, ids, dues,
           relatives, keys, states, data, schedules
    FROM (SELECT nodes FROM head ORDER BY version DESC LIMIT 1) h, unnest(h.nodes) live,
        LATERAL (SELECT first_batch FROM nodes WHERE id = live
                 ORDER BY id DESC, version DESC LIMIT 1) n,
        LATERAL (SELECT ctid, * FROM batches
                 WHERE holder = live AND claimed_in >= n.first_batch OFFSET 0) b;

-- It has the columns of `items`.
CREATE VIEW batched_items AS
    SELECT * FROM (
        SELECT unnest(tickets) AS ticket, unnest(ids) AS id, unnest(dues) AS due,
               unnest(relatives) AS relative, job, lane, unnest(keys) AS key,
               unnest(states) AS state, unnest(data) AS data, unnest(schedules) AS schedule, hold,
               holder, claimed_in, NULL::boolean AS adopted, NULL::bigint AS superseded,
               NULL::bytea AS failed_key, NULL::bytea AS failed_trigger
        FROM live_batches) i
    WHERE ticket IS NOT NULL;

-- One string for two, so that a set of them can be hashed.
CREATE FUNCTION full_name(job bytea, name bytea) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT job || '\x00'::bytea || name
$$;

-- Returns the batches in the form in which they are sent, and the number of their items.
CREATE FUNCTION store_batches(list batches[], OUT encoded bytea[], OUT taken bigint)
LANGUAGE plpgsql AS $$
DECLARE
    batch batches;
BEGIN
    INSERT INTO batches SELECT (b).* FROM (SELECT unnest(list) AS b) l;

    taken := 0;
    FOREACH batch IN ARRAY list LOOP
        encoded := encoded || record_send(batch);
        taken := taken + cardinality(batch.tickets);
    END LOOP;
END $$;

CREATE FUNCTION find_batched(node bigint, named bigint[]) RETURNS items[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(SELECT ROW(i.*)::items FROM batched_items i
                 WHERE holder = node AND (ticket IN (SELECT unnest(named))) IS TRUE);
END $$;

-- Removes items from a node's batches, and returns the tickets that were in none.
CREATE FUNCTION remove_batched(node bigint, named bigint[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    others bigint[];
BEGIN
    WITH counted AS (
        SELECT place, tickets, cardinality(array_remove(tickets, NULL)) AS present,
               (SELECT count(*) FROM (SELECT unnest(tickets) AS ticket) t
                WHERE (ticket IN (SELECT unnest(named))) IS TRUE) AS removed
        FROM live_batches WHERE holder = node
    ), emptied AS (
        DELETE FROM batches
        WHERE ctid = ANY (ARRAY(SELECT place FROM counted WHERE removed = present))
    ), thinned AS (
        UPDATE batches
        SET tickets = ARRAY(SELECT CASE WHEN ticket NOT IN (SELECT unnest(named)) THEN ticket END
                            FROM unnest(tickets) ticket)
        WHERE ctid = ANY (ARRAY(SELECT place FROM counted WHERE removed BETWEEN 1 AND present - 1))
    )
    SELECT CASE WHEN coalesce(sum(removed), 0) < cardinality(named)
                THEN ARRAY(SELECT unnest(named) EXCEPT SELECT unnest(tickets) FROM counted) END
    INTO others FROM counted;
    RETURN others;
END $$;

-- Gives rows to the items with these full names, in the batches of all nodes.
CREATE FUNCTION unbatch_keys(names bytea[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    node bigint;
    named bigint[];
BEGIN
    FOR node, named IN
        SELECT holder, array_agg(ticket)
        FROM (SELECT holder, job, unnest(keys) AS key, unnest(tickets) AS ticket
              FROM live_batches) i
        WHERE ticket IS NOT NULL AND (full_name(job, key) IN (SELECT unnest(names))) IS TRUE
        GROUP BY holder
    LOOP
        INSERT INTO items SELECT * FROM unnest(find_batched(node, named));
        PERFORM remove_batched(node, named);
    END LOOP;
END $$;

-- Gives rows to the items in a node's batches from before the sequence number `until`.
CREATE FUNCTION unbatch_before(node bigint, until bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH stored AS (
        INSERT INTO items SELECT * FROM batched_items WHERE holder = node AND claimed_in < until
    )
    DELETE FROM batches WHERE ctid = ANY (ARRAY(
        SELECT place FROM live_batches WHERE holder = node AND claimed_in < until));
END $$;
