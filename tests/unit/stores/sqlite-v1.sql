-- A database as schema version 1 wrote it. Every later version must open it. Never edit it.
PRAGMA application_id = 1413631832;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE progress (
  stamp INTEGER NOT NULL,      -- of the last exchange that changed anything
  last_record INTEGER NOT NULL -- ids in history are never used twice
) STRICT;
INSERT INTO progress VALUES(2,2);
CREATE TABLE items (
  id INTEGER PRIMARY KEY,
  job TEXT NOT NULL,
  kind INTEGER NOT NULL CHECK (kind BETWEEN 0 AND 2), -- trigger, key, run
  name TEXT NOT NULL CHECK (instr(CAST(name AS BLOB), x'00') = 0),
  due INTEGER NOT NULL,                -- nanoseconds since 1970
  priority INTEGER NOT NULL,
  flags INTEGER NOT NULL,
  claim INTEGER NOT NULL DEFAULT 0,    -- the stamp of the exchange that claimed it
  presumed INTEGER NOT NULL DEFAULT 0, -- that flag, as it was before the claim
  state TEXT NOT NULL,
  definition INTEGER,                  -- of a trigger
  next_due INTEGER,                    -- these four are its successor
  next_priority INTEGER,
  next_flags INTEGER,
  next_state TEXT
) STRICT;
INSERT INTO items VALUES(1,'a',0,'t',30,0,0,0,0,'new',-1,NULL,NULL,NULL,NULL);
INSERT INTO items VALUES(2,'a',1,'running',1,0,2,1,0,'begun',NULL,40,0,0,'successor');
INSERT INTO items VALUES(3,'a',1,'pending',20,0,0,0,0,'café',NULL,NULL,NULL,NULL,NULL);
INSERT INTO items VALUES(4,'b',1,'k',5,0,0,0,0,'s',NULL,NULL,NULL,NULL,NULL);
CREATE TABLE paused (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
INSERT INTO paused VALUES('b');
CREATE TABLE data (
  job TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (job, name)
) STRICT, WITHOUT ROWID;
INSERT INTO data VALUES('a','count','7');
CREATE TABLE history (
  id INTEGER PRIMARY KEY,
  previous INTEGER NOT NULL CHECK (previous < id), -- the job's record before this one
  run TEXT, job TEXT NOT NULL, key TEXT, trigger_name TEXT, executor TEXT, thread TEXT,
  node TEXT, cause TEXT, output TEXT,
  planned INTEGER NOT NULL, started INTEGER NOT NULL, ended INTEGER NOT NULL,
  firings INTEGER NOT NULL, outcome INTEGER NOT NULL CHECK (outcome BETWEEN 0 AND 7),
  attempt INTEGER NOT NULL, exit_status INTEGER NOT NULL
) STRICT;
INSERT INTO history VALUES(1,0,'1','a',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,1,0,0,0,0);
INSERT INTO history VALUES(2,1,'2','a',NULL,NULL,NULL,NULL,NULL,'exit status 1',NULL,0,0,2,0,1,0,0);
CREATE TABLE jobs (
  name TEXT PRIMARY KEY, last_record INTEGER NOT NULL, last_success INTEGER
) STRICT, WITHOUT ROWID;
INSERT INTO jobs VALUES('a',2,1);
CREATE UNIQUE INDEX items_by_name ON items (job, kind, name);
CREATE INDEX one_shots ON items (job, due, priority DESC) WHERE kind > 0;
CREATE INDEX notable ON items (job, due, priority DESC) WHERE (flags & 14 OR next_due IS NOT NULL);
COMMIT;
