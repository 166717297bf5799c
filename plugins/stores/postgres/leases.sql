-- Leases, on the database's clock.

CREATE FUNCTION pg_temp.lease_end(lease bigint) RETURNS timestamptz LANGUAGE sql AS $$
    SELECT clock_timestamp() + lease / 1000 * interval '1 microsecond'
$$;

-- A claim reads these in its own snapshot, or it could take a local item of a node that just joined.
CREATE FUNCTION pg_temp.peers(me bigint) RETURNS SETOF bigint LANGUAGE sql STABLE AS $$
    SELECT id FROM nodes WHERE state <> 'gone' AND id <> me
$$;

CREATE FUNCTION pg_temp.other_nodes(me bigint) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(SELECT * FROM pg_temp.peers(me));
END $$;

-- Lets go of all that nodes without a lease hold, and returns whether there was such a node. It
-- never waits: what is locked is left for the next call, of any node.
CREATE FUNCTION pg_temp.reap(me bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    dead bigint;
    places tid[];
    reaped boolean := false;
BEGIN
    FOR dead IN
        SELECT id FROM nodes
        WHERE state <> 'gone' AND (state = 'lapsed' OR id <> me AND expires <= clock_timestamp())
        FOR UPDATE SKIP LOCKED
    LOOP
        places := ARRAY(SELECT ctid FROM items WHERE holder = dead FOR UPDATE SKIP LOCKED);
        UPDATE items SET holder = NULL WHERE ctid = ANY (places);
        reaped := reaped OR found;

        -- The row stays for a day: it tells a node that comes back what became of its last call.
        UPDATE nodes
        SET state = CASE WHEN EXISTS (SELECT FROM items WHERE holder = dead)
                         THEN 'lapsed' ELSE 'gone' END
        WHERE id = dead
        RETURNING reaped OR state = 'gone' INTO reaped;

        DELETE FROM nodes WHERE id = ANY (ARRAY(
            SELECT id FROM nodes WHERE state = 'gone' AND seen < now() - interval '1 day'
            FOR UPDATE SKIP LOCKED));
    END LOOP;
    RETURN reaped;
END $$;

-- Nanoseconds until there may be a node to reap; NULL if this one is alone.
CREATE FUNCTION pg_temp.next_expiry(me bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT 1e9 * least(extract(epoch FROM min(expires) - clock_timestamp()), 1e9)
            FROM nodes WHERE state <> 'gone' AND id <> me HAVING count(*) > 0);
END $$;

CREATE PROCEDURE pg_temp.leave(me bigint) LANGUAGE plpgsql AS $$
BEGIN
    UPDATE nodes SET state = 'lapsed', expires = now() WHERE id = me AND state = 'alive';
    PERFORM pg_temp.reap(me);
    NOTIFY tickbox;
END $$;
