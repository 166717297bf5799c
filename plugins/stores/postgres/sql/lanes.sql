-- Lanes: keeping each one's count and first item exact, and the changes that touch every lane.

-- Items have entered or left a lane. None that entered is before `due` and `ticket`.
CREATE TYPE move AS (job bytea, lane bytea, change bigint, due bigint, ticket bigint);

CREATE FUNCTION find_lane(bytea, bytea)
RETURNS TABLE (place tid, count bigint, first_due bigint, first_ticket bigint)
LANGUAGE sql STABLE AS $$
    SELECT ctid, count, first_due, first_ticket FROM lanes
    WHERE job = $1 AND name = $2 ORDER BY job DESC, name DESC, version DESC LIMIT 1
$$;

-- Whoever changes pending items calls this afterwards.
CREATE FUNCTION update_lanes(moves move[], new_version bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF moves IS NULL OR moves = '{}' THEN
        RETURN;
    END IF;

    WITH moved AS (
        SELECT job, lane, sum(change)::bigint AS change, min(due) AS due, min(ticket) AS ticket
        FROM unnest(moves) GROUP BY job, lane
    ), counted AS (
        SELECT m.job, m.lane, l.place, coalesce(l.count, 0) + m.change AS count, f.due, f.ticket
        FROM moved m LEFT JOIN LATERAL find_lane(m.job, m.lane) l ON true
        LEFT JOIN LATERAL (
            SELECT due, ticket FROM items
            WHERE coalesce(l.count, 0) + m.change > 0
                AND holder IS NULL AND job = m.job AND lane = m.lane
                AND (due, ticket) >= (least(l.first_due, m.due), CASE
                    WHEN m.due < l.first_due THEN m.ticket
                    WHEN m.due > l.first_due THEN l.first_ticket
                    ELSE least(l.first_ticket, m.ticket) END)
            ORDER BY due, ticket LIMIT 1) f ON true
    ), updated AS (
        UPDATE lanes l
        SET version = new_version, count = c.count, first_due = c.due, first_ticket = c.ticket
        FROM counted c WHERE l.ctid = c.place
    )
    INSERT INTO lanes
    SELECT job, lane, new_version, count, due, ticket FROM counted WHERE place IS NULL;
END $$;

-- Deletes pending items, and returns their number.
CREATE FUNCTION delete_items(places tid[], new_version bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    moves move[];
BEGIN
    WITH deleted AS (DELETE FROM items WHERE ctid = ANY (places) RETURNING job, lane)
    SELECT ARRAY(SELECT (job, lane, -count(*), NULL, NULL)::move FROM deleted GROUP BY job, lane)
    INTO moves;

    PERFORM update_lanes(moves, new_version);
    RETURN cardinality(places);
END $$;

CREATE FUNCTION never() RETURNS bigint LANGUAGE sql IMMUTABLE AS 'SELECT 9223372036854775807';

-- Follows a step of the clock.
CREATE FUNCTION shift_items(step bigint, new_version bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moves move[];
BEGIN
    WITH shifted AS (
        UPDATE items SET due = greatest(-never(), least(never() - 1, due::numeric + step))
        WHERE holder IS NULL AND relative AND due <> never()
        RETURNING job, lane, due
    )
    SELECT ARRAY(SELECT (job, lane, 0, min(due), 0)::move FROM shifted GROUP BY job, lane)
    INTO moves;

    PERFORM update_lanes(moves, new_version);
END $$;
