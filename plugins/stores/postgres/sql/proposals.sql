-- Proposals: schedules from applications, which replace nothing until a node has accepted them.
--
-- Each is an item in the lane 'proposals' and a row in the table of that name. The item has no key,
-- so that no other routine takes it for the key's own; the key is its `data`. While a key has a
-- proposal that is not void, its pending item is parked in a lane that nodes take nothing from.

-- The lane in which an item is parked, or to which it returns.
CREATE FUNCTION opposite_lane(lane bytea) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN lane LIKE 'keys%' THEN 'successors:' || lane
                ELSE substr(lane, length('successors:') + 1) END
$$;

-- Parks the pending items of the keys that these requests or items have, or brings them back.
CREATE FUNCTION update_parking(named anyarray, new_version bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    moves move[];
BEGIN
    WITH moved AS (
        UPDATE items SET lane = opposite_lane(lane) WHERE ctid = ANY (ARRAY(
            SELECT i.ctid FROM unnest(named) r, LATERAL (
                SELECT ctid, holder, lane FROM items WHERE job = r.job AND key = r.key OFFSET 0) i
            WHERE i.holder IS NULL AND CASE
                WHEN (SELECT true FROM proposals
                      WHERE job = r.job AND key = r.key AND NOT is_void LIMIT 1)
                THEN i.lane LIKE 'keys%' ELSE i.lane LIKE 'successors:%' END))
        RETURNING job, lane, due, ticket
    )
    SELECT array_agg((job, lane, 1, due, ticket)::move)
           || array_agg((job, opposite_lane(lane), -1, NULL, NULL)::move)
    INTO moves FROM moved;

    PERFORM update_lanes(moves, new_version);
END $$;

-- Voids the proposals for the keys of submits and cancels; for one that names a proposal, only
-- those before that.
CREATE FUNCTION void_proposals(requests request[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE proposals SET is_void = true WHERE ctid = ANY (ARRAY(
        SELECT p.ctid
        FROM (SELECT job, key, max(coalesce(nullif(named_ticket, 0), never())) AS before
              FROM unnest(requests) WHERE kind IN ('submit', 'cancel') GROUP BY job, key) r,
            LATERAL (SELECT ctid FROM proposals
                     WHERE job = r.job AND key = r.key AND ticket < r.before AND NOT is_void
                     OFFSET 0) p));
END $$;

-- Applies requests from the inbox, if they or earlier ones include proposals.
CREATE FUNCTION apply_with_proposals(h head, requests request[], me bigint) RETURNS head
LANGUAGE plpgsql AS $$
DECLARE
    others CONSTANT request[] := ARRAY(
        SELECT r FROM (SELECT unnest(requests) AS r) mail WHERE (r).kind <> 'propose');
    moves move[];
BEGIN
    PERFORM void_proposals(others), submit_and_cancel(others, h, me, h.ticket);
    h.ticket := h.ticket + cardinality(others);

    WITH proposed AS (
        SELECT *, h.ticket + ordinality AS ticket
        FROM (SELECT *, bool_and(kind = 'propose')
                     OVER (PARTITION BY key, job ORDER BY ordinality DESC) AS stands
              FROM unnest(requests) WITH ORDINALITY) r
        WHERE stands
    ), listed AS (
        INSERT INTO proposals SELECT job, key, ticket FROM proposed
    ), added AS (
        INSERT INTO items
        SELECT ticket, id, due, false, job, 'proposals', NULL, '', key || '\x00'::bytea, schedule
        FROM proposed ORDER BY ticket
    )
    SELECT array_agg((job, 'proposals', 1, due, ticket)::move) INTO moves FROM proposed;

    PERFORM update_lanes(moves, h.version), update_parking(requests, h.version);
    h.ticket := h.ticket + cardinality(requests);
    h.proposals := h.proposals + coalesce(cardinality(moves), 0);
    RETURN h;
END $$;

-- Applies the verdicts among a node's requests, and leaves the others.
CREATE FUNCTION apply_verdicts(INOUT h head, INOUT requests request[], me bigint)
LANGUAGE plpgsql AS $$
DECLARE
    verdicts request[];
    accepted request[];
    standing bigint[];
BEGIN
    SELECT array_agg(r) FILTER (WHERE (r).kind IN ('accept', 'reject')),
           array_agg(r) FILTER (WHERE (r).kind NOT IN ('accept', 'reject'))
    INTO verdicts, requests FROM (SELECT unnest(requests) AS r) asked;

    PERFORM void_proposals(requests);
    IF verdicts IS NULL THEN
        RETURN;
    END IF;

    WITH judged AS (
        DELETE FROM proposals WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM proposals
                    WHERE job = v.job AND key = v.key AND ticket = v.named_ticket)
            FROM unnest(verdicts) v))
        RETURNING ticket, is_void
    )
    SELECT h.proposals - count(*), array_agg(ticket) FILTER (WHERE NOT is_void)
    INTO h.proposals, standing FROM judged;

    accepted := ARRAY(
        SELECT ('submit', NULL, NULL, id, due, relative, job, lane, key, state, data, schedule,
                NULL, named_ticket, NULL, NULL, 0)::request
        FROM unnest(verdicts)
        WHERE kind = 'accept' AND (named_ticket IN (SELECT unnest(standing))) IS TRUE
        ORDER BY named_ticket);

    PERFORM void_proposals(accepted), submit_and_cancel(accepted, h, me, h.ticket);
    PERFORM update_parking(verdicts, h.version);
    h.ticket := h.ticket + cardinality(accepted);
END $$;
