-- The packed form of the records in a chunk, which chunks.c writes too. The server then does no
-- work for each field of a record until somebody reads it.
--
-- A record is the fields of `run`, each followed by a NUL, and one more NUL. Numbers are decimal.
-- A string is "-" for NULL, and otherwise "=" and its bytes.

CREATE FUNCTION pack_string(bytea) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce('=' || $1, '-') || '\x00'::bytea
$$;

CREATE FUNCTION pack_run(r run) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT decode(concat_ws('\000', r.place, r.planned, r.started, r.ended, r.firings, r.attempt,
                            r.exit_status, r.output_size, r.outcome, ''), 'escape')
        || pack_string(r.key) || pack_string(r.id) || pack_string(r.trigger_name)
        || pack_string(r.executor) || pack_string(r.thread) || pack_string(r.node)
        || pack_string(r.cause) || pack_string(r.output) || '\x00'::bytea
$$;

CREATE FUNCTION unpack_string(escaped text) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT decode(substr(escaped, 2), 'escape')
$$;

-- The escaped form is split at the NULs, once escaped backslashes cannot be taken for one's start.
CREATE FUNCTION unpack_runs(packed bytea) RETURNS SETOF run LANGUAGE sql STABLE AS $$
    SELECT f[1]::bigint, f[2]::bigint, f[3]::bigint, f[4]::bigint, f[5]::bigint, f[6]::bigint,
           f[7]::bigint, f[8]::bigint, f[9]::tickbox.outcome, tickbox.unpack_string(f[10]),
           tickbox.unpack_string(f[11]), tickbox.unpack_string(f[12]), tickbox.unpack_string(f[13]),
           tickbox.unpack_string(f[14]), tickbox.unpack_string(f[15]), tickbox.unpack_string(f[16]),
           tickbox.unpack_string(f[17])
    FROM (SELECT string_to_array(line, E'\\000', '-') AS f
          FROM unnest(string_to_array(replace(encode(packed, 'escape'), E'\\\\', E'\\134'),
                                      E'\\000\\000')) line
          WHERE line <> '' OFFSET 0) records
$$;

-- The upper 31 bits of the 32-bit FNV-1a hash of a key or of a run's id.
CREATE FUNCTION key_hash(key bytea) RETURNS integer LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    hash bigint := 2166136261;
BEGIN
    FOR i IN 0 .. octet_length(key) - 1 LOOP
        hash := ((hash # get_byte(key, i)) * 16777619) & 4294967295;
    END LOOP;
    RETURN hash >> 1;
END $$;

-- What a chunk takes on disk, with its row and its index entries.
CREATE FUNCTION chunk_size(job bytea, hashes integer[], runs bytea) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$
    SELECT 2 * octet_length(job) + 4 * coalesce(cardinality(hashes), 0) + octet_length(runs) + 190
$$;
