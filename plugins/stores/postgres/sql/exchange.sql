-- An exchange. It runs under one lock, and commits before it answers, so a node that freezes at any
-- moment stalls nobody. Each step is skipped if it has no input.

-- What the plugin sends; see input.c. Its lists are arguments of their own, so that they are not
-- copied with this row from call to call. A list without elements is NULL.
CREATE TYPE exchange_input AS (
    schema_version bigint,
    node bigint,
    name bytea,
    sequence bigint,
    written bigint,      -- the last sequence number that the node knows to be stored
    must_write boolean,  -- a call has failed; storing this one's number shuts that one out
    era bigint,
    informed bigint,     -- the version after which it wants the news
    known bigint,        -- the version from which it made its decisions
    exchanged bigint,    -- the version of its last exchange
    timeout_ms bigint,
    lease_us bigint,
    now bigint,
    expiry bigint,       -- of history
    max_history_size bigint,
    clock_step bigint,
    takes_schedules boolean,
    adopt boolean,
    last_ended bigint);  -- of its records

CREATE TYPE hold_report AS (job bytea, key bytea, ticket bigint);

-- A node is `behind` if the news that it wants is no longer there. It must look, and call again.
CREATE TYPE standing AS ENUM ('current', 'behind', 'gone');

-- What the plugin gets back, here and from look(); see reply.c.
CREATE TYPE reply AS (
    standing standing,
    era bigint,
    version bigint,
    written bigint,
    store_time bigint,
    revisit bigint,
    facts bytea[],
    lanes bytea[],
    nodes node_report[],
    refused bigint[],
    answers bytea[],
    batches bytea[],
    claims bytea[],      -- those that are adopted or repeated
    superseded hold_report[]);

-- Rows in the form in which they are sent. If the server is left to do this, it takes a kilobyte
-- for each field, and frees none of it before the end.
CREATE FUNCTION encode_rows(list anyarray) RETURNS bytea[] LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN (SELECT array_agg(record_send(element)) FROM (SELECT unnest(list) AS element) e);
END $$;

-- Changes with a restart, a failover or a restore, after which versions may have been used twice.
CREATE FUNCTION era() RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT timestamp_hash_extended(pg_postmaster_start_time() AT TIME ZONE 'UTC',
                                   'head'::regclass::oid::bigint)
$$;

-- Does all that an exchange asks of items, and applies the inbox. `ended` counts holds, and
-- `resumes` are the facts that follow from the inbox. The caller stores the `claims`, and deletes
-- the rows of the inbox that are `consumed`.
CREATE FUNCTION work_on_items(
    x exchange_input, tickets bigint[], updates item_update[], requests request[], takes take[],
    INOUT h head, INOUT first_batch bigint, OUT ended bigint, OUT claims batches[],
    OUT consumed tid[], OUT answers answer[], OUT resumes fact[])
LANGUAGE plpgsql AS $$
DECLARE
    oldest_batch CONSTANT bigint := x.sequence - 3; -- what is held for longer gets rows
    step record;
    mail record;
BEGIN
    IF x.clock_step <> 0 THEN
        PERFORM shift_items(x.clock_step, h.version);
    END IF;

    ended := 0;
    IF tickets IS NOT NULL THEN
        ended := update_holds(tickets, updates, x.node, first_batch IS NOT NULL, h.version,
                              h.proposals > 0);
    END IF;
    IF first_batch < oldest_batch THEN
        PERFORM unbatch_before(x.node, oldest_batch);
    END IF;
    IF first_batch IS NOT NULL THEN
        first_batch := (SELECT claimed_in FROM batches
                        WHERE holder = x.node AND claimed_in >= first_batch
                        ORDER BY claimed_in LIMIT 1);
    END IF;

    mail := read_inbox(h.inbox_snapshot, h.inbox_backlog, x.now, x.timeout_ms);
    h.inbox_snapshot := mail.snapshot;
    h.inbox_backlog := mail.backlog;
    IF (mail.names IS NOT NULL OR requests IS NOT NULL)
        AND (first_batch IS NOT NULL OR cardinality(h.nodes) > 1)
    THEN
        PERFORM unbatch_keys(mail.names || ARRAY(
            SELECT full_name(job, key) FROM unnest(requests) WHERE key IS NOT NULL));
    END IF;

    IF mail.requests IS NOT NULL THEN
        consumed := mail.places;
        resumes := mail.resumes;
        IF mail.has_proposals OR h.proposals > 0 THEN
            h := apply_with_proposals(h, mail.requests, x.node);
            mail.requests := NULL;
        END IF;
    END IF;

    IF mail.requests IS NOT NULL THEN
        IF cardinality(mail.requests) = 1 AND mail.backlog IS NULL AND requests IS NULL
            AND cardinality(takes) = 1
        THEN
            claims := hand_over(mail.requests[1], takes[1], h.ticket + 1, x.node, x.sequence);
        END IF;
        IF claims IS NULL THEN
            answers := submit_and_cancel(mail.requests, h, x.node, h.ticket);
        END IF;
        h.ticket := h.ticket + cardinality(mail.requests);
    END IF;

    IF requests IS NOT NULL AND h.proposals > 0 THEN
        step := apply_verdicts(h, requests, x.node);
        h := step.h;
        requests := step.requests;
    END IF;
    IF requests IS NOT NULL THEN
        step := apply_requests(h, requests, x.node);
        h := step.h;
        answers := step.answers;
        IF h.proposals > 0 THEN
            PERFORM update_parking(requests, h.version);
        END IF;
    END IF;

    IF takes IS NOT NULL AND claims IS NULL THEN
        claims := take_items(takes, x.node, x.sequence, h.inbox_backlog, h.version);
    END IF;
    IF x.takes_schedules THEN
        claims := claims || take_schedules(takes, x.node, x.sequence, h.version);
    END IF;
END $$;

CREATE FUNCTION has_written() RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_current_xact_id_if_assigned() IS NOT NULL
$$;

CREATE FUNCTION make_exchange(
    x exchange_input, tickets bigint[], updates item_update[], requests request[], new_facts fact[],
    chunks chunk[], takes take[])
RETURNS reply LANGUAGE plpgsql AS $$
DECLARE
    fold_step CONSTANT integer := 8192;
    most_unfolded CONSTANT integer := 1 << 21; -- a node that is further behind must look afresh
    h head := lock_head(x.timeout_ms);
    old_version CONSTANT bigint := h.version;
    clock timestamptz := clock_timestamp();
    lease CONSTANT interval := x.lease_us * interval '1 microsecond';
    me nodes;
    other record;
    applied record;
    r reply;
    claims batches[];
    consumed tid[];
    adopted items[];
    logged fact[];
    all_informed bigint := least(x.informed, old_version);
    next_expiry timestamptz;
    oldest_failed bigint;
    concerns_others boolean;
BEGIN
    IF x.schema_version <> 2 THEN
        RAISE 'another version of tickbox has changed the schema';
    END IF;
    h.version := h.version + 1;
    r.era := era();

    -- The node joins, or must still be alive.
    SELECT * INTO me FROM find_node(x.node);
    IF NOT found AND x.sequence = 1 THEN
        INSERT INTO nodes VALUES (x.node, h.version, x.name, clock, clock, clock)
        RETURNING * INTO me;
        h.nodes := h.nodes || x.node;
        h.inbox_snapshot := NULL; -- after a restore it would be that of another server
    ELSIF NOT found OR me.gone THEN
        r.standing := 'gone';
        RETURN r;
    ELSIF me.sequence > x.sequence THEN
        RAISE 'a later call has overtaken this one';
    ELSIF me.sequence < x.written THEN
        -- The database has lost what it had acknowledged, in a failover or a restore.
        PERFORM save_head(remove_node(h, me.id), old_version), pg_notify('tickbox', '');
        r.standing := 'gone';
        RETURN r;
    END IF;

    -- Each other node is reported, or has gone.
    IF cardinality(h.nodes) > 1 THEN
        FOR other IN
            SELECT id, expires, informed,
                   (id, name, to_instant(started), to_instant(seen), claimed)::node_report AS report
            FROM unnest(h.nodes) live, find_node(live) n WHERE live <> me.id
        LOOP
            IF other.expires <= clock THEN
                h := remove_node(h, other.id);
            ELSE
                r.nodes := r.nodes || other.report;
                all_informed := least(all_informed, other.informed);
                next_expiry := least(next_expiry, other.expires);
            END IF;
        END LOOP;
    END IF;

    -- What the node asks is done, unless it is behind or repeats an exchange that was committed.
    r.standing := 'current';
    IF x.era <> r.era OR x.informed NOT BETWEEN h.folded AND old_version THEN
        r.standing := 'behind';
        h.inbox_snapshot := NULL;
    ELSIF me.sequence = x.sequence THEN
        r.claims := encode_rows(repeat_claims(takes, me.id, x.sequence));
    ELSE
        me.sequence := x.sequence;
        me.refused := CASE WHEN new_facts IS NOT NULL AND x.known < old_version
                           THEN refused_groups(h, new_facts, me.id, x.known) END;
        IF me.refused IS NOT NULL THEN
            WITH refused AS (SELECT unnest(me.refused))
            SELECT (SELECT array_agg(f) FROM unnest(new_facts) f
                    WHERE coalesce(in_group, 0) NOT IN (TABLE refused)),
                   (SELECT array_agg(q) FROM unnest(requests) q
                    WHERE in_group NOT IN (TABLE refused)),
                   (SELECT array_agg(t) FROM unnest(takes) t WHERE in_group NOT IN (TABLE refused))
            INTO new_facts, requests, takes;
        END IF;
        logged := new_facts;

        applied := work_on_items(x, tickets, updates, requests, takes, h, me.first_batch);
        h := applied.h;
        IF applied.resumes IS NOT NULL THEN
            -- As with its requests, what the node writes comes after the inbox, and wins.
            logged := ARRAY(
                SELECT f FROM unnest(applied.resumes) f
                WHERE full_name(job, name) NOT IN (
                    SELECT full_name(own.job, own.name) FROM unnest(new_facts) own)) || new_facts;
        END IF;
        me.first_batch := applied.first_batch;
        me.answers := applied.answers;
        me.claimed := me.claimed - applied.ended;
        claims := applied.claims;
        consumed := applied.consumed;

        IF x.adopt AND h.gone <> '{}' THEN
            adopted := adopt_items(h.gone, me.id, x.sequence);
            r.claims := encode_rows(adopted);
            me.claimed := me.claimed + coalesce(cardinality(adopted), 0);
            h.gone := '{}';
        END IF;
        IF chunks IS NOT NULL THEN
            h := add_history(h, chunks, x.last_ended);
        END IF;
    END IF;
    concerns_others := has_written() OR logged IS NOT NULL OR tickets IS NOT NULL
        OR consumed IS NOT NULL;
    h := maintain_history(h, x.now, x.expiry, x.max_history_size);

    -- The news, of which the node's own facts come last.
    IF r.standing = 'current' AND (x.exchanged < old_version OR has_written()) THEN
        SELECT array_agg(record_send((job, name, count, first_due))),
               min(first_due) FILTER (WHERE name = 'failed'),
               ARRAY(SELECT record_send(unnest(facts)) FROM fact_log WHERE version > x.informed
                     ORDER BY version),
               ARRAY(SELECT (job, key, ticket)::hold_report FROM items
                     WHERE superseded > x.exchanged AND holder IS NOT DISTINCT FROM me.id)
        INTO r.lanes, oldest_failed, r.facts, r.superseded FROM lanes WHERE version > x.informed;
        h.oldest := least(h.oldest, oldest_failed);
    END IF;

    -- These two writes make no news, so a submit that was handed over has not had to look for any.
    IF consumed IS NOT NULL THEN
        DELETE FROM inbox WHERE ctid = ANY (consumed);
    END IF;
    IF claims IS NOT NULL THEN
        applied := store_batches(claims);
        r.batches := applied.encoded;
        me.claimed := me.claimed + applied.taken;
        me.first_batch := coalesce(me.first_batch, x.sequence);
    END IF;

    IF logged IS NOT NULL THEN
        h.version := h.version + weight(logged);
        INSERT INTO fact_log VALUES (h.version, me.id, logged);
        r.facts := r.facts || encode_rows(logged);
    END IF;

    -- The head and the lease are written only if something has changed, or the lease needs it.
    r.version := old_version;
    r.written := x.written;
    IF concerns_others OR has_written() OR x.must_write OR r.standing = 'behind'
        OR me.expires NOT BETWEEN clock + lease * 0.95 AND clock + lease
    THEN
        all_informed := greatest(all_informed, old_version - most_unfolded);
        IF all_informed - h.folded >= fold_step THEN
            h := fold_facts(h, least(all_informed,
                                     h.folded + fold_step + 2 * (h.version - old_version)));
        END IF;

        clock := clock_timestamp();
        me.seen := clock;
        UPDATE nodes
        SET version = h.version, seen = clock, expires = clock + lease, claimed = me.claimed,
            informed = CASE r.standing WHEN 'behind' THEN old_version ELSE x.informed END,
            sequence = me.sequence, refused = me.refused, answers = me.answers,
            first_batch = me.first_batch
        WHERE id = me.id AND version = me.version;
        r.version := save_head(h, old_version);
        r.written := me.sequence;

        IF concerns_others AND cardinality(h.nodes) > 1 THEN
            NOTIFY tickbox;
        END IF;
    END IF;

    r.refused := me.refused;
    r.answers := encode_rows(me.answers);
    r.nodes := r.nodes
        || (me.id, me.name, to_instant(me.started), to_instant(me.seen), me.claimed)::node_report;
    r.store_time := to_instant(clock);
    r.revisit := CASE
        WHEN h.inbox_backlog IS NOT NULL OR h.history_size > x.max_history_size THEN 0
        WHEN h.oldest < x.expiry AND h.expired IS DISTINCT FROM x.now / 1000000000 THEN 0
        WHEN next_expiry IS NOT NULL THEN greatest(to_instant(next_expiry) - r.store_time, 0) END;
    RETURN r;
END $$;

-- Each statement of an exchange must see all that was committed before it got the lock, whatever
-- the default isolation level is.
CREATE PROCEDURE exchange(
    x exchange_input, tickets bigint[], updates item_update[], requests request[], facts fact[],
    chunks chunk[], takes take[], OUT r reply)
LANGUAGE plpgsql AS $$
BEGIN
    IF pg_catalog.current_setting('transaction_isolation') <> 'read committed' THEN
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    END IF;
    r := tickbox.make_exchange(x, tickets, updates, requests, facts, chunks, takes);
    COMMIT;
END $$;

CREATE PROCEDURE leave(node bigint) LANGUAGE plpgsql AS $$
BEGIN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    PERFORM tickbox.end_lease(node);
    COMMIT;
END $$;
