-- Holds: taking items, updating them, and adopting those of nodes that have gone.

CREATE TYPE take AS (
    job bytea, lane bytea, until bigint, count bigint, hold hold, in_group bigint,
    from_ticket bigint);

-- Without a `hold`, it releases the item.
CREATE TYPE item_update AS (
    ticket bigint, id bigint, due bigint, relative boolean, lane bytea, state bytea, hold hold);

CREATE FUNCTION payload_size(state bytea, data bytea, schedule bytea) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$
    SELECT octet_length(state) + coalesce(octet_length(data), 0)
        + coalesce(octet_length(schedule), 0)
$$;

-- A take stops early once the answer has 128 MiB, and at the first key of a job in `backlog`.
CREATE FUNCTION take_items(
    takes take[], me bigint, this_sequence bigint, backlog inbox_range[], new_version bigint)
RETURNS batches[] LANGUAGE plpgsql AS $$
DECLARE
    share integer := (128 << 20) / greatest(cardinality(takes), 1) + 1;
    claims batches[];
BEGIN
    WITH taken AS (
        SELECT t.job, t.lane, t.hold, l.lane_place, l.count - size AS rest, b.*,
               CASE tickets[1] WHEN l.first_ticket THEN dues[size] ELSE l.first_due END AS next_due,
               CASE tickets[1] WHEN l.first_ticket THEN tickets[size] + 1 ELSE l.first_ticket END
                   AS next_ticket
        FROM unnest(takes) t, find_lane(t.job, t.lane) l (lane_place), LATERAL (
            SELECT count(*)::integer AS size, array_agg(place) AS places,
                   array_agg(ticket) AS tickets, array_agg(id) AS ids, array_agg(due) AS dues,
                   array_agg(relative) AS relatives, array_agg(key) AS keys,
                   array_agg(state) AS states, array_agg(data) AS data,
                   array_agg(schedule) AS schedules
            FROM (SELECT ctid AS place, ticket, id, due, relative, key, state, data, schedule,
                         sum(CASE WHEN backlog IS NOT NULL AND key IS NOT NULL
                                      AND t.job IN (SELECT b.job FROM unnest(backlog) b)
                                  THEN 1 << 30
                                  ELSE payload_size(state, data, schedule) END)
                             OVER (ORDER BY due, ticket ROWS UNBOUNDED PRECEDING) AS size_so_far
                  FROM items
                  WHERE holder IS NULL AND job = t.job AND lane = t.lane
                      AND (due, ticket) >= (
                          CASE t.from_ticket WHEN 0 THEN l.first_due ELSE t.until END,
                          CASE t.from_ticket WHEN 0 THEN l.first_ticket ELSE t.from_ticket END)
                      AND due <= t.until
                  ORDER BY due, ticket LIMIT least(t.count, l.count)) i
            WHERE size_so_far - payload_size(state, data, schedule) < share) b
        WHERE size > 0
    ), deleted AS (
        DELETE FROM items WHERE ctid = ANY (ARRAY(SELECT unnest(places) FROM taken))
    ), shortened AS (
        -- Unlike update_lanes(), this knows where the lane goes on, and steps over nothing.
        UPDATE lanes l
        SET version = new_version, count = t.rest, first_due = f.due, first_ticket = f.ticket
        FROM taken t LEFT JOIN LATERAL (
            SELECT due, ticket FROM items
            WHERE t.rest > 0 AND holder IS NULL AND job = t.job AND lane = t.lane
                AND (due, ticket) >= (t.next_due, t.next_ticket)
            ORDER BY due, ticket LIMIT 1) f ON true
        WHERE l.ctid = t.lane_place
    )
    SELECT array_agg((me, this_sequence, job, lane, hold, tickets, ids, dues, relatives, keys,
                      states, data, schedules)::batches)
    INTO claims FROM taken;
    RETURN claims;
END $$;

-- Does the take from 'schedules', if it is among these. It stops early once it has 32 MiB.
CREATE FUNCTION take_schedules(takes take[], me bigint, this_sequence bigint, new_version bigint)
RETURNS batches[] LANGUAGE plpgsql AS $$
DECLARE
    t take;
    claims batches[];
    places tid[];
BEGIN
    SELECT * INTO t FROM unnest(takes) WHERE lane = 'schedules';
    IF t.from_ticket = 0 THEN
        UPDATE items SET due = t.until WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM (SELECT ctid, schedule FROM items
                              WHERE holder IS NULL AND job = t.job AND lane = 'successors'
                                  AND due > t.until OFFSET 0) s
            WHERE schedule IS NOT NULL));
        IF found THEN
            PERFORM update_lanes(ARRAY[(t.job, 'successors', 0, t.until, 0)::move], new_version);
        END IF;
    END IF;

    SELECT ARRAY[(me, this_sequence, t.job, t.lane, t.hold, array_agg(ticket), array_agg(id),
                  array_agg(due), array_agg(relative), array_agg(key), array_agg(state),
                  array_agg(data), array_agg(schedule))::batches],
           array_agg(place)
    INTO claims, places
    FROM (SELECT ctid AS place, *, sum(payload_size(state, data, schedule))
                     OVER (ORDER BY ticket ROWS UNBOUNDED PRECEDING) AS size_so_far
          FROM items
          WHERE schedule IS NOT NULL AND key IS NOT NULL AND holder IS NULL
              AND job = t.job AND ticket >= t.from_ticket AND lane <> 'successors'
          ORDER BY ticket LIMIT coalesce(t.count, 0)) i
    WHERE size_so_far - payload_size(state, data, schedule) < 32 << 20 HAVING count(*) > 0;

    IF places IS NOT NULL THEN
        PERFORM delete_items(places, new_version);
    END IF;
    RETURN claims;
END $$;

-- The items as the updates leave them. Those that are finished have no update, and drop out.
CREATE FUNCTION updated_items(held items[], updates item_update[]) RETURNS items[]
LANGUAGE plpgsql SET enable_hashjoin = on SET enable_nestloop = off AS $$
BEGIN
    RETURN (
        SELECT array_agg((i.ticket, u.id, u.due, u.relative, i.job, u.lane, i.key, u.state, i.data,
                          i.schedule, u.hold, CASE WHEN u.hold IS NOT NULL THEN i.holder END, NULL,
                          NULL, i.superseded, NULL, NULL)::items)
        FROM unnest(held) i JOIN unnest(updates) u USING (ticket)
        WHERE u.hold IS NOT NULL OR i.superseded IS NULL);
END $$;

-- Moves the successors of these items to the lane of keys, unless their holds go on.
CREATE FUNCTION promote_successors(held items[], still_held items[]) RETURNS move[]
LANGUAGE plpgsql AS $$
DECLARE
    moves move[];
BEGIN
    WITH promoted AS (
        UPDATE items SET lane = 'keys' WHERE ctid = ANY (ARRAY(
            SELECT s.ctid FROM unnest(held) h, LATERAL (
                SELECT ctid, holder, lane FROM items WHERE job = h.job AND key = h.key OFFSET 0) s
            WHERE h.superseded IS NOT NULL AND s.holder IS NULL AND s.lane = 'successors'
                AND h.ticket NOT IN (SELECT ticket FROM unnest(still_held))))
        RETURNING job, due, ticket
    )
    SELECT array_agg((job, 'keys', 1, due, ticket)::move)
           || array_agg((job, 'successors', -1, NULL, NULL)::move)
    INTO moves FROM promoted;
    RETURN moves;
END $$;

-- `tickets` names all items that are finished or have one of `updates`. Returns how many holds end.
CREATE FUNCTION update_holds(
    tickets bigint[], updates item_update[], me bigint, has_batches boolean, new_version bigint,
    has_proposals boolean)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    unbatched bigint[] := tickets;
    held items[];
    lasting items[];
    ended bigint;
    has_successors boolean := false;
    moves move[];
BEGIN
    IF has_batches AND updates IS NOT NULL THEN
        held := find_batched(me, ARRAY(SELECT ticket FROM unnest(updates)));
    END IF;
    IF has_batches THEN
        unbatched := remove_batched(me, tickets);
    END IF;
    ended := cardinality(tickets) - coalesce(cardinality(unbatched), 0);

    IF unbatched IS NOT NULL THEN
        WITH deleted AS (
            DELETE FROM items i WHERE ctid = ANY (ARRAY(
                SELECT (SELECT ctid FROM items WHERE holder = me AND ticket = wanted LIMIT 1)
                FROM unnest(unbatched) wanted))
            RETURNING i AS item, superseded
        )
        SELECT held || array_agg(item), ended + count(*), count(superseded) > 0
        INTO held, ended, has_successors FROM deleted;
    END IF;

    lasting := CASE WHEN updates IS NOT NULL THEN updated_items(held, updates) END;
    IF lasting IS NOT NULL THEN
        WITH stored AS (
            INSERT INTO items SELECT * FROM unnest(lasting)
            RETURNING job, lane, due, ticket, holder
        )
        SELECT array_agg((job, lane, 1, due, ticket)::move) FILTER (WHERE holder IS NULL),
               ended - count(holder)
        INTO moves, ended FROM stored;
    END IF;

    IF has_successors THEN
        moves := moves || promote_successors(held, lasting);
    END IF;
    IF moves IS NOT NULL THEN
        PERFORM update_lanes(moves, new_version);
        IF has_proposals THEN
            PERFORM update_parking(held, new_version);
        END IF;
    END IF;
    RETURN ended;
END $$;

CREATE FUNCTION adopt_items(gone bigint[], me bigint, this_sequence bigint) RETURNS items[]
LANGUAGE plpgsql AS $$
DECLARE
    claims items[];
BEGIN
    WITH taken AS (
        UPDATE items i SET holder = me, claimed_in = this_sequence, adopted = true
        WHERE holder = ANY (gone) RETURNING i AS item
    )
    SELECT array_agg(item ORDER BY (item).due, (item).ticket) INTO claims FROM taken;
    RETURN claims;
END $$;

-- What an exchange that is now repeated has claimed, in the order in which it first told of it.
CREATE FUNCTION repeat_claims(takes take[], me bigint, this_sequence bigint)
RETURNS items[] LANGUAGE plpgsql SET enable_hashjoin = on AS $$
BEGIN
    RETURN ARRAY(
        SELECT item
        FROM (SELECT ROW(b.*)::items FROM batched_items b WHERE holder = me
              UNION ALL SELECT i FROM items i WHERE holder = me) held (item)
        LEFT JOIN unnest(takes) WITH ORDINALITY t
            ON (t.job, t.lane) = ((item).job, (item).lane) AND (item).adopted IS NULL
        WHERE (item).claimed_in = this_sequence
        ORDER BY t.ordinality, (item).due, (item).ticket);
END $$;
