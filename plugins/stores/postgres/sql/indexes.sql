-- The indexes of the two large tables. A migration makes them after it has filled those.

CREATE INDEX items_in_lane ON items (job, lane, due, ticket) WHERE holder IS NULL;
CREATE INDEX items_by_key ON items (job, key) WHERE key IS NOT NULL;
CREATE INDEX items_with_schedule ON items (job, ticket)
    WHERE schedule IS NOT NULL AND key IS NOT NULL AND holder IS NULL;
CREATE INDEX items_failed ON items (due) WHERE holder IS NULL AND lane = 'failed';

-- For searches among failed items. `hold IS NULL` keeps other queries from using the first.
CREATE INDEX failed_ids ON items (job, id, due, ticket) WHERE lane = 'failed' AND hold IS NULL;
CREATE INDEX failed_keys ON items (job, failed_key, due, ticket) WHERE failed_key IS NOT NULL;
CREATE INDEX failed_triggers ON items (job, failed_trigger, due, ticket)
    WHERE failed_trigger IS NOT NULL;

-- The conditions all mean "held". They differ so that each query can use only its own index.
CREATE INDEX items_by_holder ON items (holder, ticket) WHERE holder IS NOT NULL;
CREATE INDEX items_held_by_job ON items (job, due, ticket) WHERE hold IS NOT NULL;
CREATE INDEX items_superseded ON items (superseded) WHERE superseded IS NOT NULL;

CREATE INDEX history_in_order ON history (batch);
CREATE INDEX history_of_job ON history (job, batch, place);
CREATE INDEX history_by_age ON history (earliest);
CREATE INDEX failures_in_order ON history (batch) WHERE has_failures;
CREATE INDEX failures_of_job ON history (job, batch, place) WHERE has_failures;
