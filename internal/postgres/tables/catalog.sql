-- Everything that decides what is followed, as one JSON value. It reads the catalogs themselves,
-- since views such as pg_publication_tables lock the tables and so would wait for a migration.
WITH RECURSIVE publication AS (
  SELECT oid, xmin::text AS stamp, puballtables, pubviaroot, pubinsert AND pubupdate AND pubdelete AND pubtruncate AS complete,
    to_jsonb(p) ->> 'pubgencols' = 's' AS generated
  FROM pg_publication p WHERE pubname = $1
), relation AS (
  SELECT * FROM pg_class WHERE relkind IN ('r', 'p', 'f') AND relpersistence <> 't' AND oid >= 16384
), used(oid) AS (
  SELECT atttypid FROM pg_attribute JOIN relation ON relation.oid = attrelid WHERE attnum > 0
  UNION
  SELECT greatest(typbasetype, typelem) FROM pg_type JOIN used USING (oid)
)
SELECT json_build_object(
  'Role', quote_ident(current_user),
  'Publication', (
    SELECT json_build_object('OID', oid::int8, 'Stamp', stamp, 'All', puballtables, 'ViaRoot', pubviaroot, 'Complete', complete, 'Generated', generated)
    FROM publication),
  'Types', (
    SELECT json_object_agg(t.oid, json_build_object(
      'Name', CASE WHEN typtype = 'b' THEN typname END, 'Base', typbasetype::int8, 'Modifier', typtypmod, 'Delimiter', typdelim,
      'Element', CASE WHEN typoutput = 'array_out'::regproc AND typtype = 'b' THEN typelem::int8 END,
      'Stamp', CASE typtype
        WHEN 'e' THEN (SELECT md5(string_agg(xmin::text || enumlabel, ',' ORDER BY oid)) FROM pg_enum WHERE enumtypid = t.oid)
        WHEN 'c' THEN (SELECT md5(string_agg(attnum || ':' || atttypid, ',' ORDER BY attnum)) FROM pg_attribute WHERE attrelid = typrelid) END))
    FROM pg_type t JOIN used USING (oid)),
  'Relations', (
    SELECT json_agg(json_build_object(
      'OID', c.oid::int8, 'Schema', nspname, 'Name', relname, 'QuotedSchema', quote_ident(nspname), 'Source', format('%I.%I', nspname, relname),
      'Partitioned', relkind = 'p', 'Logged', relpersistence = 'p' AND relkind <> 'f',
      'Identity', relreplident, 'File', relfilenode::int8, 'Parent', inhparent::int8, 'Attached', i.xmin::text,
      'Empty', CASE WHEN $2 AND relispartition AND relkind = 'r' AND relpages = 0 THEN pg_relation_size(c.oid) = 0 END,
      -- Any other rewrite counts the rows as it builds the indexes, unless autovacuum is off.
      'Truncated', reltuples < 0 AND relhasindex AND current_setting('autovacuum')::bool AND strpos(concat(reloptions), 'autovacuum_enabled') = 0,
      'Rows', CASE WHEN reltuples > 0 THEN reltuples::int8 END,
      'Owned', pg_has_role(relowner, 'USAGE'), 'Reachable', has_schema_privilege(n.oid, 'USAGE'), 'Secured', row_security_active(c.oid),
      'RowSecurity', relrowsecurity, 'Inherits', ARRAY(SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = c.oid),
      'Extension', EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'),
      'Entry', entry.oid::int8, 'SchemaEntry', schema_entry.oid::int8, 'Listed', prattrs::int2[], 'Filtered', prqual IS NOT NULL,
      'Columns', (
        SELECT json_agg(json_build_object(
          'Name', attname, 'Number', attnum, 'Type', atttypid::int8, 'Modifier', atttypmod, 'Generated', attgenerated::text,
          'Readable', has_column_privilege(c.oid, attnum, 'SELECT'), 'Stamp', xmin::text) ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
      'Indexes', (
        SELECT json_agg(json_build_object(
          'Name', x.relname, 'Columns', (indkey::int2[])[:indnkeyatts - 1], 'Options', indoption::int2[],
          'Primary', indisprimary AND indimmediate, 'Identity', indisreplident) ORDER BY x.relname)
        FROM pg_index JOIN pg_class x ON x.oid = indexrelid JOIN pg_am ON pg_am.oid = x.relam
        WHERE indrelid = c.oid AND indisvalid AND amname IN ('btree', 'hash'))) ORDER BY c.oid)
    FROM relation c JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN pg_inherits i ON inhrelid = c.oid AND relispartition
    LEFT JOIN pg_publication_rel entry ON prrelid = c.oid AND prpubid = (SELECT oid FROM publication)
    LEFT JOIN pg_publication_namespace schema_entry ON pnnspid = n.oid AND pnpubid = (SELECT oid FROM publication)))
