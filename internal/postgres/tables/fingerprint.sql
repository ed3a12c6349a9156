-- A cheap value that changes whenever catalog.sql might give something else. A row's xmin changes with the row.
SELECT concat(count(*), ':', sum(hashtextextended(stamp, 0))) FROM (
  SELECT xmin::text FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't'
  UNION ALL SELECT a.xmin::text FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid
    WHERE attrelid >= 16384 AND attnum > 0 AND relkind IN ('r', 'p', 'c', 'v') AND relpersistence <> 't'
  UNION ALL SELECT i.xmin::text FROM pg_class c JOIN pg_index i ON indrelid = c.oid WHERE c.oid >= 16384 AND relpersistence <> 't'
  UNION ALL SELECT xmin::text FROM pg_type WHERE oid >= 16384 AND NOT pg_is_other_temp_schema(typnamespace)
  UNION ALL SELECT xmin::text FROM pg_constraint WHERE oid >= 16384 AND (contypid <> 0 OR NOT convalidated)
  UNION ALL SELECT xmin::text FROM pg_rewrite WHERE oid >= 16384
  UNION ALL SELECT d.xmin::text FROM pg_class c JOIN pg_attrdef d ON adrelid = c.oid WHERE c.oid >= 16384 AND relpersistence <> 't'
  UNION ALL SELECT xmin::text FROM pg_proc WHERE oid >= 16384
  UNION ALL SELECT xmin::text FROM pg_operator WHERE oid >= 16384
  UNION ALL SELECT xmin::text FROM pg_cast WHERE oid >= 16384
  UNION ALL SELECT xmin::text FROM pg_collation WHERE oid >= 16384
  UNION ALL SELECT xmin::text FROM pg_db_role_setting
  UNION ALL SELECT pg_conf_load_time()::text
  UNION ALL SELECT xmin::text FROM pg_namespace
  UNION ALL SELECT xmin::text FROM pg_enum
  UNION ALL SELECT xmin::text FROM pg_inherits
  UNION ALL SELECT xmin::text FROM pg_publication
  UNION ALL SELECT xmin::text FROM pg_publication_rel
  UNION ALL SELECT xmin::text FROM pg_publication_namespace
  UNION ALL SELECT xmin::text FROM pg_auth_members
  UNION ALL SELECT concat(rolname, rolsuper, rolbypassrls, rolinherit) FROM pg_roles WHERE rolname = current_user
) AS stamps(stamp)
