-- The settings of the functions that the plugin calls. They last only as long as the call, so
-- nothing is left on a connection that a pooler lends to somebody else.
--
-- The tables swing between empty and huge faster than statistics follow. So the planner is left
-- only indexes and nested loops, and statements are written to have one such plan: a row is found
-- in a LATERAL subquery and changed by its ctid, and a set is tested as a hashed subquery.

DO $$
DECLARE
    entry regproc;
BEGIN
    FOREACH entry IN ARRAY '{make_exchange, end_lease, look, read_items, read_records}'::regproc[]
    LOOP
        EXECUTE format(
            'ALTER FUNCTION %s SET search_path = tickbox, pg_temp SET work_mem = ''256MB''
             SET standard_conforming_strings = on SET plan_cache_mode = force_generic_plan
             SET jit = off SET max_parallel_workers_per_gather = 0
             SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
             SET enable_incremental_sort = off SET enable_hashjoin = off SET enable_mergejoin = off
             SET enable_material = off SET enable_memoize = off', entry);
    END LOOP;
END $$;
