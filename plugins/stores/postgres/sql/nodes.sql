-- Nodes and their leases, on the database's clock.

CREATE TYPE node_report AS (id bigint, name bytea, started bigint, seen bigint, claimed bigint);

CREATE FUNCTION to_instant(timestamptz) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (extract(epoch FROM $1) * 1000000000)::bigint
$$;

CREATE FUNCTION find_node(bigint) RETURNS SETOF nodes LANGUAGE sql STABLE AS $$
    SELECT * FROM nodes WHERE id = $1 ORDER BY id DESC, version DESC LIMIT 1
$$;

-- Waits until no other exchange is under way. The lock lasts until the transaction ends. A call
-- that its node has given up waits for no lock much longer than the node did.
CREATE FUNCTION lock_head(timeout_ms bigint) RETURNS head LANGUAGE plpgsql AS $$
DECLARE
    lock_class CONSTANT integer := x'54424f58'::integer; -- "TBOX"
    limit_ms CONSTANT text := set_config('lock_timeout', least(2 * timeout_ms, 60000)::text, true);
    h head;
BEGIN
    IF NOT pg_try_advisory_xact_lock(lock_class, -1) THEN
        PERFORM pg_advisory_xact_lock(lock_class, -1);
    END IF;

    SELECT * INTO STRICT h FROM head ORDER BY version DESC LIMIT 1;
    RETURN h;
END $$;

-- Returns its version.
CREATE FUNCTION save_head(h head, old_version bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    WITH old AS (DELETE FROM head WHERE version = old_version) INSERT INTO head SELECT h.*;

    -- Whatever the server's default is, what a node is told must be on disk.
    IF current_setting('synchronous_commit') NOT IN ('on', 'remote_apply') THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    RETURN h.version;
END $$;

-- Makes a node one that has gone. Its row stays for a month, so that it cannot join again.
CREATE FUNCTION remove_node(h head, node_id bigint) RETURNS head LANGUAGE plpgsql AS $$
DECLARE
    node nodes;
BEGIN
    SELECT * INTO node FROM find_node(node_id);
    PERFORM unbatch_before(node_id, never());
    UPDATE nodes SET version = h.version, gone = true, first_batch = NULL
    WHERE id = node_id AND version = node.version;
    DELETE FROM nodes WHERE gone AND seen < now() - interval '30 days';

    h.nodes := array_remove(h.nodes, node_id);
    IF node.claimed > 0 THEN
        h.gone := h.gone || node_id;
    END IF;
    RETURN h;
END $$;

CREATE FUNCTION end_lease(me bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    h head := lock_head(2000);
BEGIN
    IF me = ANY (h.nodes) THEN
        h.version := h.version + 1;
        PERFORM save_head(remove_node(h, me), h.version - 1);
        NOTIFY tickbox;
    END IF;
END $$;
