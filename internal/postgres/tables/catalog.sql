-- Everything that decides what is followed and how it is described, as one JSON value. It reads the catalogs themselves,
-- since views such as pg_publication_tables and functions such as pg_get_viewdef lock tables and so would wait for a migration.
-- A column that some versions lack is read through to_jsonb.
WITH RECURSIVE publication AS (
  SELECT oid, xmin::text AS stamp, puballtables, pubviaroot, pubinsert AND pubupdate AND pubdelete AND pubtruncate AS complete,
    to_jsonb(p) ->> 'pubgencols' = 's' AS generated
  FROM pg_publication p WHERE pubname = $1
), namespace AS (
  -- freshet_private has the receipts of mutations.
  SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'freshet_private')
), relation AS (
  SELECT * FROM pg_class WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND oid >= 16384 AND relnamespace IN (SELECT oid FROM namespace)
), overload(namespace, name, args, defaults, variadic_type) AS (
  SELECT pronamespace, proname, proargtypes::oid[], pronargdefaults, provariadic FROM pg_proc WHERE oid >= 16384 AND prokind <> 'p'
  UNION ALL SELECT oprnamespace, oprname, array_remove(ARRAY[oprleft, oprright], 0), 0, 0 FROM pg_operator WHERE oid >= 16384
), definition(key, classid, objid, stamp) AS (
  SELECT 'view ' || ev_class, tableoid, oid, xmin::text FROM pg_rewrite WHERE rulename = '_RETURN' AND oid >= 16384
  UNION ALL SELECT concat('column ', adrelid, ' ', adnum), d.tableoid, d.oid, d.xmin::text
    FROM pg_attrdef d JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE attgenerated <> ''
  UNION ALL SELECT 'index ' || indexrelid, 'pg_class'::regclass, indexrelid, '' FROM pg_index WHERE indexprs IS NOT NULL
), mention AS (
  SELECT DISTINCT key, objid, stamp, refclassid, refobjid FROM definition LEFT JOIN pg_depend USING (classid, objid)
), used(oid) AS (
  SELECT atttypid FROM pg_attribute JOIN relation ON relation.oid = attrelid WHERE attnum > 0 AND relkind IN ('r', 'p')
  UNION SELECT t.oid FROM pg_type t JOIN namespace n ON n.oid = typnamespace LEFT JOIN pg_class c ON c.oid = typrelid
    WHERE t.oid >= 16384 AND (typtype = 'd' OR typoutput <> 'array_out'::regproc) AND coalesce(relkind, 'c') = 'c'
  UNION SELECT unnest(args) FROM overload
  UNION SELECT refobjid FROM mention WHERE refclassid = 'pg_type'::regclass
  UNION SELECT part FROM used JOIN pg_type t USING (oid), LATERAL (
    SELECT greatest(typbasetype, typelem)
    UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0
    UNION ALL SELECT rngsubtype FROM pg_range WHERE typtype IN ('r', 'm') AND t.oid IN (rngtypid, rngmultitypid)) AS parts(part)
)
SELECT json_build_object(
  'Role', quote_ident(current_user), 'User', current_user, 'Encoding', getdatabaseencoding(),
  'LSN', CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_insert_lsn() - '0/0' END,
  'ConfigLoaded', pg_conf_load_time(),
  'RolePath', (
    SELECT substr(setting, length('search_path=') + 1) FROM pg_db_role_setting, unnest(setconfig) AS setting
    WHERE starts_with(setting, 'search_path=') AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
      AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
    ORDER BY setrole = 0, setdatabase = 0 LIMIT 1),
  'Schemas', ARRAY(SELECT nspname FROM namespace WHERE has_schema_privilege(oid, 'USAGE')),
  'Publication', (
    SELECT json_build_object('OID', oid::int8, 'Stamp', stamp, 'All', puballtables, 'ViaRoot', pubviaroot, 'Complete', complete, 'Generated', generated)
    FROM publication),
  'Collation', (
    SELECT json_build_object('Name', 'default', 'Provider', datlocprovider, 'Collate', datcollate, 'Ctype', datctype, 'Deterministic', true,
      'Locale', coalesce(j ->> 'datlocale', j ->> 'daticulocale'), 'Rules', j ->> 'daticurules')
    FROM pg_database d, to_jsonb(d) AS j WHERE datname = current_database()),
  'Collations', (
    SELECT json_object_agg(c.oid, json_build_object(
      'Name', collname, 'Provider', collprovider, 'Collate', collcollate, 'Ctype', collctype, 'Deterministic', collisdeterministic,
      'Locale', coalesce(j ->> 'colllocale', j ->> 'colliculocale'), 'Rules', j ->> 'collicurules'))
    FROM pg_collation c, to_jsonb(c) AS j
    WHERE collprovider <> 'd' AND c.oid IN (SELECT attcollation FROM pg_attribute UNION SELECT typcollation FROM pg_type)),
  'Overloads', (
    SELECT json_agg(json_build_object('Schema', nspname, 'Name', name, 'Args', args::int8[], 'Defaults', defaults,
      'Variadic', variadic_type::int8) ORDER BY name, args, nspname)
    FROM overload JOIN namespace n ON n.oid = overload.namespace),
  'Definitions', (
    SELECT json_object_agg(key, json_build_object('OID', objid::int8, 'Stamp', md5(concat(stamp, names)), 'Types', types)) FROM (
      SELECT key, objid, stamp, array_agg(refobjid::int8 ORDER BY refobjid) FILTER (WHERE refclassid = 'pg_type'::regclass) AS types,
        string_agg(CASE refclassid
          WHEN 'pg_class'::regclass THEN (
            SELECT concat(relnamespace::regnamespace, '.', relname,
              ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = refobjid AND attnum > 0 ORDER BY attnum))
            FROM pg_class WHERE oid = refobjid)
          WHEN 'pg_proc'::regclass THEN refobjid::regproc::text
          WHEN 'pg_operator'::regclass THEN refobjid::regoper::text
          WHEN 'pg_collation'::regclass THEN refobjid::regcollation::text END, ',' ORDER BY refclassid, refobjid) AS names
      FROM mention GROUP BY key, objid, stamp) AS definitions),
  'Types', (
    SELECT json_object_agg(t.oid, json_build_object(
      'Schema', nspname, 'Name', typname, 'Class', typtype, 'Base', typbasetype::int8, 'Modifier', typtypmod, 'Delimiter', typdelim,
      'Collation', typcollation::int8, 'OfTable', (SELECT relkind <> 'c' FROM pg_class WHERE oid = typrelid),
      'Element', CASE WHEN typoutput = 'array_out'::regproc AND typtype = 'b' THEN typelem::int8 END,
      'Subtype', (SELECT rngsubtype::int8 FROM pg_range WHERE typtype IN ('r', 'm') AND t.oid IN (rngtypid, rngmultitypid)),
      'Citext', typname = 'citext' AND EXISTS (SELECT FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
        WHERE classid = 'pg_type'::regclass AND objid = t.oid AND deptype = 'e' AND extname = 'citext'),
      'OwnJSON', typsubscript = 'array_subscript_handler'::regproc
        OR EXISTS (SELECT FROM pg_cast WHERE castsource = t.oid AND casttarget IN ('json'::regtype, 'jsonb'::regtype)),
      'Checked', typnotnull OR EXISTS (SELECT FROM pg_constraint WHERE contypid = t.oid),
      'Labels', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
      'Stamp', (SELECT md5(string_agg(xmin::text || enumlabel, ',' ORDER BY oid)) FROM pg_enum WHERE enumtypid = t.oid),
      'Fields', (
        SELECT json_agg(json_build_object(
          'Name', attname, 'Number', attnum, 'Type', atttypid::int8, 'Modifier', atttypmod, 'Collation', attcollation::int8) ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped)))
    FROM pg_type t JOIN used USING (oid) JOIN pg_namespace n ON n.oid = typnamespace),
  'Relations', (
    SELECT json_agg(json_build_object(
      'OID', c.oid::int8, 'Schema', nspname, 'Name', relname, 'QuotedSchema', quote_ident(nspname), 'Source', format('%I.%I', nspname, relname),
      'Kind', relkind, 'Partitioned', relkind = 'p', 'Logged', relpersistence = 'p' AND relkind <> 'f',
      'Identity', relreplident, 'File', relfilenode::int8, 'Parent', inhparent::int8, 'Attached', i.xmin::text,
      'Empty', CASE WHEN $2 AND relispartition AND relkind = 'r' AND relpages = 0 THEN pg_relation_size(c.oid) = 0 END,
      -- Any other rewrite counts the rows as it builds the indexes, unless autovacuum is off.
      'Truncated', reltuples < 0 AND relhasindex AND current_setting('autovacuum')::bool AND strpos(concat(reloptions), 'autovacuum_enabled') = 0,
      'Rows', CASE WHEN reltuples > 0 THEN reltuples::int8 END,
      'Owned', pg_has_role(relowner, 'USAGE'), 'Reachable', has_schema_privilege(n.oid, 'USAGE'), 'Secured', row_security_active(c.oid),
      'Selectable', has_table_privilege(c.oid, 'SELECT'),
      'RowSecurity', relrowsecurity, 'Inherits', ARRAY(SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = c.oid),
      'Extension', EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'),
      'Entry', entry.oid::int8, 'SchemaEntry', schema_entry.oid::int8, 'Listed', prattrs::int2[], 'Filtered', prqual IS NOT NULL,
      'Columns', (
        SELECT json_agg(json_build_object(
          'Name', attname, 'Number', attnum, 'Type', atttypid::int8, 'Modifier', atttypmod, 'Generated', attgenerated::text,
          'Collation', attcollation::int8, 'Readable', has_column_privilege(c.oid, attnum, 'SELECT'), 'Stamp', xmin::text,
          'NotNull', attnotnull) ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
      'Unvalidated', ARRAY(SELECT conkey[1] FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated),
      'Indexes', (
        SELECT json_agg(json_build_object(
          'OID', indexrelid::int8, 'Name', x.relname, 'Columns', (indkey::int2[])[:indnkeyatts - 1], 'Options', indoption::int2[],
          'Primary', indisprimary, 'Deferrable', NOT indimmediate, 'Identity', indisreplident, 'Searchable', amname IN ('btree', 'hash'),
          'Unique', indisunique AND indimmediate AND indpred IS NULL AND indexprs IS NULL AND NOT EXISTS (
            SELECT FROM generate_series(0, indnkeyatts - 1) AS k
            WHERE NOT (SELECT opcdefault FROM pg_opclass WHERE oid = indclass[k])
              -- Text's own class tells apart values of citext that are equal.
              OR (SELECT opcintype IN ('text'::regtype, 'bpchar'::regtype) FROM pg_opclass WHERE oid = indclass[k])
                AND (SELECT typoutput NOT IN ('textout'::regproc, 'varcharout'::regproc, 'bpcharout'::regproc)
                  FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid WHERE attrelid = c.oid AND attnum = indkey[k])
              OR indcollation[k] <> (SELECT attcollation FROM pg_attribute WHERE attrelid = c.oid AND attnum = indkey[k]))) ORDER BY x.relname)
        FROM pg_index JOIN pg_class x ON x.oid = indexrelid JOIN pg_am ON pg_am.oid = x.relam
        WHERE indrelid = c.oid AND indisvalid)) ORDER BY c.oid)
    FROM relation c JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN pg_inherits i ON inhrelid = c.oid AND relispartition
    LEFT JOIN pg_publication_rel entry ON prrelid = c.oid AND prpubid = (SELECT oid FROM publication)
    LEFT JOIN pg_publication_namespace schema_entry ON pnnspid = n.oid AND pnpubid = (SELECT oid FROM publication)))
