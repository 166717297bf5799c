-- One row for the job $1 or, for NULL, for each job: its counts, and then its newest record.

WITH RECURSIVE having_items (name) AS (
    (SELECT job FROM items ORDER BY job LIMIT 1)
    UNION ALL
    SELECT (SELECT job FROM items WHERE job > h.name ORDER BY job LIMIT 1)
    FROM having_items h WHERE name IS NOT NULL
), having_records (name) AS (
    (SELECT job FROM history ORDER BY job LIMIT 1)
    UNION ALL
    SELECT (SELECT job FROM history WHERE job > h.name ORDER BY job LIMIT 1)
    FROM having_records h WHERE name IS NOT NULL
), wanted (name) AS (
    SELECT $1::bytea
    UNION SELECT name FROM having_items WHERE $1 IS NULL
    UNION SELECT name FROM having_records WHERE $1 IS NULL
    UNION SELECT job FROM successes WHERE $1 IS NULL
)
SELECT w.name, (SELECT name FROM nodes WHERE id = i.holder), success.ended, i.next_due,
       i.running, i.retrying, i.one_shots, last.id,
       run, job, key, trigger_name, executor, thread, node, cause, output,
       planned, started, last.ended, firings, outcome, attempt, exit_status
FROM wanted w
CROSS JOIN LATERAL (
    SELECT count(*) AS items,
           max(holder) FILTER (WHERE flags & 2 <> 0) AS holder,
           min(CASE WHEN flags & 2 = 0 THEN due ELSE next_due END) AS next_due,
           count(*) FILTER (WHERE flags & 2 <> 0) AS running,
           count(*) FILTER (WHERE flags & 4 <> 0) AS retrying,
           count(*) FILTER (WHERE kind = 1 AND flags & 2 = 0) + count(next_due) AS one_shots
    FROM items WHERE job = w.name) i
LEFT JOIN LATERAL (
    SELECT h.* FROM generate_series(0, 1) failed, LATERAL (
        SELECT * FROM history WHERE job = w.name AND least(outcome, 1) = failed
        ORDER BY -id LIMIT 1) h
    ORDER BY id DESC LIMIT 1) last ON true
CROSS JOIN LATERAL (
    SELECT coalesce(
        (SELECT ended FROM history WHERE job = w.name AND least(outcome, 1) = 0 ORDER BY -id LIMIT 1),
        (SELECT ended FROM successes WHERE job = w.name)) AS ended OFFSET 0) success
WHERE i.items > 0 OR last.id IS NOT NULL OR success.ended IS NOT NULL
ORDER BY w.name
