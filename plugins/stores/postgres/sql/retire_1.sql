-- The first half of the migration from version 1: its tables make way for those of version 2.
--
-- Every write of an old node begins with `nodes`, so none gets past this lock. Afterwards its
-- statements fit no table, and when it connects again it finds the newer version and stops.

LOCK TABLE nodes;
LOCK TABLE progress, pauses, jobs, items, data, history, successes;

DROP TABLE progress, pauses CASCADE;
ALTER TABLE nodes RENAME TO old_nodes;
ALTER TABLE items RENAME TO old_items;
ALTER TABLE history RENAME TO old_history;
ALTER INDEX nodes_pkey RENAME TO old_nodes_pkey;
