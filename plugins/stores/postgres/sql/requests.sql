-- Requests: submitting, cancelling, reviving and forgetting. They see every item that they name as
-- a row, because the exchange has first taken those out of the nodes' batches.

-- One from the inbox has no tag. It gets no answer, and does not wait for a hold to end.
CREATE TYPE request AS (
    kind request_kind, tag bigint, in_group bigint, id bigint, due bigint, relative boolean,
    job bytea, lane bytea, key bytea, state bytea, data bytea, schedule bytea,
    failed_due bigint, named_ticket bigint, -- of the item to revive, or of a proposal
    failed_key bytea, failed_trigger bytea, replaced_due bigint);

-- Applies submits and cancels, with tickets after `last_ticket`. Of those for one key, the last
-- decides what is stored, and only the first has an answer that depends on what was there.
CREATE FUNCTION submit_and_cancel(
    requests request[], h head, me bigint, last_ticket bigint)
RETURNS answer[] LANGUAGE plpgsql AS $$
DECLARE
    answers answer[];
    moves move[];
BEGIN
    WITH asked AS (
        SELECT r.*, k.pending, k.held, k.prevents_run,
               r.tag IS NOT NULL AND r.key IS NOT NULL
                   AND (k.permitted_elsewhere IS TRUE
                        OR r.job IN (SELECT b.job FROM unnest(h.inbox_backlog) b)) AS must_wait
        FROM (SELECT *, lag(kind) OVER same_key AS previous,
                     key IS NULL OR lead(kind) OVER same_key IS NULL AS is_last
              FROM unnest(requests) WITH ORDINALITY
              WINDOW same_key AS (PARTITION BY key, job ORDER BY ordinality)) r,
        LATERAL (
            SELECT max(ctid) FILTER (WHERE holder IS NULL) AS pending,
                   max(ctid) FILTER (WHERE holder IS NOT NULL) AS held,
                   bool_or(hold = 'permitted' AND holder <> me AND holder = ANY (h.nodes))
                       AS permitted_elsewhere,
                   bool_or(holder IS NULL OR superseded IS NULL AND (
                       hold = 'waiting' OR schedule IS NOT NULL OR holder <> ALL (h.nodes)))
                       AS prevents_run
            FROM items WHERE job = r.job AND key = r.key) k
    ), deleted AS (
        DELETE FROM items WHERE ctid = ANY (ARRAY(
            SELECT pending FROM asked WHERE pending IS NOT NULL AND NOT must_wait))
        RETURNING job, lane
    ), marked AS (
        UPDATE items SET superseded = h.version
        WHERE ctid = ANY (ARRAY(SELECT held FROM asked WHERE held IS NOT NULL AND NOT must_wait))
            AND superseded IS NULL
    ), added AS (
        INSERT INTO items (ticket, id, due, relative, job, lane, key, state, data, schedule,
                           failed_key, failed_trigger)
        SELECT last_ticket + ordinality, id, due, relative, job,
               CASE WHEN key IS NULL THEN lane WHEN held IS NULL THEN 'keys' ELSE 'successors' END,
               key, state, data, schedule, failed_key, failed_trigger
        FROM asked WHERE kind = 'submit' AND is_last AND NOT must_wait ORDER BY ordinality
        RETURNING job, lane, due, ticket
    )
    SELECT ARRAY(SELECT (job, lane, -1, NULL, NULL)::move FROM deleted
                 UNION ALL SELECT (job, lane, 1, due, ticket)::move FROM added),
           ARRAY(SELECT (tag, CASE WHEN must_wait THEN 'again'
                                   ELSE 'nothing' END::answer_kind)::answer
                 FROM asked
                 WHERE must_wait OR tag IS NOT NULL AND kind = 'cancel'
                     AND coalesce(previous = 'submit', prevents_run) IS NOT TRUE)
    INTO moves, answers;

    PERFORM update_lanes(moves, h.version);
    RETURN answers;
END $$;

CREATE FUNCTION revive(r request, new_ticket bigint, new_version bigint) RETURNS answer_kind
LANGUAGE plpgsql AS $$
DECLARE
    new_lane bytea := CASE WHEN r.key IS NULL THEN r.lane ELSE 'keys' END;
    replaced tid[] := ARRAY(
        SELECT ctid FROM items
        WHERE job = r.job AND key = r.key AND holder IS NULL AND id = r.id AND due = r.replaced_due
            AND r.replaced_due <> 0);
BEGIN
    DELETE FROM items
    WHERE holder IS NULL AND job = r.job AND lane = 'failed' AND due = r.failed_due
        AND ticket = r.named_ticket
        AND (r.replaced_due = 0 OR replaced <> '{}')
        AND NOT EXISTS (
            SELECT FROM items WHERE job = r.job AND key = r.key AND ctid <> ALL (replaced));
    IF NOT found THEN
        RETURN 'nothing';
    END IF;

    IF replaced <> '{}' THEN
        PERFORM delete_items(replaced, new_version);
    END IF;

    INSERT INTO items
    VALUES (new_ticket, r.id, r.due, r.relative, r.job, new_lane, r.key, r.state,
            r.data, r.schedule);
    PERFORM update_lanes(ARRAY[(r.job, 'failed', -1, NULL, NULL)::move,
                               (r.job, new_lane, 1, r.due, new_ticket)::move], new_version);
    RETURN 'done';
END $$;

-- One step of deleting a job's pending items and records.
CREATE FUNCTION forget(INOUT h head, of_job bytea, OUT kind answer_kind) LANGUAGE plpgsql AS $$
DECLARE
    most_items CONSTANT integer := 4096;
    deleted bigint := delete_items(ARRAY(
        SELECT i.ctid FROM lanes l, LATERAL (
            SELECT ctid FROM items
            WHERE holder IS NULL AND job = l.job AND lane = l.name
                AND (due, ticket) >= (l.first_due, l.first_ticket)
            ORDER BY due, ticket LIMIT l.count) i
        WHERE l.job = of_job LIMIT most_items), h.version);
    withdrawn bigint;
BEGIN
    DELETE FROM proposals
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM proposals WHERE job = of_job LIMIT most_items));
    GET DIAGNOSTICS withdrawn = ROW_COUNT;
    h.proposals := h.proposals - withdrawn;

    h := trim_history(tally_history(h, h.records), of_job, never());
    kind := CASE WHEN most_items IN (deleted, withdrawn)
                      OR of_job IN (SELECT b.job FROM unnest(h.inbox_backlog) b)
                      OR EXISTS (SELECT FROM find_history_job(of_job)) THEN 'again' ELSE 'done' END;
END $$;

-- Applies a node's requests in order; submits and cancels that follow each other, in one statement.
CREATE FUNCTION apply_requests(INOUT h head, requests request[], me bigint, OUT answers answer[])
LANGUAGE plpgsql AS $$
DECLARE
    done integer := 0;
    single record;
    forgotten record;
BEGIN
    FOR single IN
        SELECT request, place
        FROM (SELECT unnest(requests), generate_subscripts(requests, 1)) r (request, place)
        WHERE (request).kind IN ('revive', 'forget')
    LOOP
        IF single.place > done + 1 THEN
            answers := answers
                || submit_and_cancel(requests[done + 1:single.place - 1], h, me, h.ticket + done);
        END IF;
        done := single.place;

        IF (single.request).kind = 'revive' THEN
            answers := answers
                || ((single.request).tag,
                    revive(single.request, h.ticket + done, h.version))::answer;
        ELSE
            forgotten := forget(h, (single.request).job);
            h := forgotten.h;
            answers := answers || ((single.request).tag, forgotten.kind)::answer;
        END IF;
    END LOOP;

    IF done < cardinality(requests) THEN
        answers := answers || submit_and_cancel(requests[done + 1:], h, me, h.ticket + done);
    END IF;
    h.ticket := h.ticket + cardinality(requests);
END $$;
