-- The end of the migration from version 1, once the new tables have their indexes.

DO $$
DECLARE
    h head;
    until bigint;
BEGIN
    SELECT * INTO h FROM head;
    SET LOCAL enable_seqscan = off;
    FOR until IN SELECT DISTINCT batch / 8192 * 8192 + 8192 FROM history ORDER BY 1 LOOP
        h.version := h.version + 1;
        h := tally_history(h, least(until, h.records));
    END LOOP;
    SET LOCAL enable_seqscan = on;
    PERFORM save_head(h, 1);
END $$;

-- An old node that is still at work stops its runs when it cannot renew its lease. Their reruns
-- wait for that, as they would have in version 1.
SELECT pg_sleep_until(least(max(expires), clock_timestamp() + interval '1 minute'))
FROM old_nodes WHERE state = 'alive' AND id IN (SELECT holder FROM old_items) HAVING count(*) > 0;

DROP TABLE old_nodes, old_items, old_history, jobs, data, successes CASCADE;
DROP FUNCTION old_number, old_string, old_envelope, old_bit, old_flag, old_definition, old_parse;
