-- The first half of the migration from version 1: its tables make way for those of version 2.
--
-- Every write of an old node begins with `nodes`, so none gets past this lock. Afterwards its
-- statements fit no table, and when it connects again it finds the newer version and stops.

LOCK TABLE nodes;
LOCK TABLE progress, pauses, jobs, items, data, history, successes;

-- Old nodes' temporary routines go with the tables. Somebody's view must not go unnoticed.
DO $$
DECLARE
    views text := (
        SELECT string_agg(DISTINCT r.ev_class::regclass::text, ', ')
        FROM pg_depend d JOIN pg_rewrite r ON (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
        JOIN pg_class t ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, t.oid)
        WHERE t.relnamespace = 'tickbox'::regnamespace);
BEGIN
    IF views IS NOT NULL THEN
        RAISE 'the migration replaces all tables, so first drop the views that read them: %', views;
    END IF;
END $$;

DROP TABLE progress, pauses CASCADE;
ALTER TABLE nodes RENAME TO old_nodes;
ALTER TABLE items RENAME TO old_items;
ALTER TABLE history RENAME TO old_history;
ALTER INDEX nodes_pkey RENAME TO old_nodes_pkey;
