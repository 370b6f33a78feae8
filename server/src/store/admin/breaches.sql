-- Holes in the walls, as the catalog shows them: the fault, and the statement that mends it.
WITH tables AS (
    SELECT oid, format('memory.%I', relname) AS name, relispartition,
           relrowsecurity AND relforcerowsecurity AS is_forced
    FROM pg_class WHERE relnamespace = 'memory'::regnamespace AND relkind IN ('r', 'p')
), walls (column_name, policy, builder) AS (
    VALUES ('tableoid', 'operator', 'lock_down'),
           ('tenant', 'tenant_wall', 'wall_off_tenants'),
           ('audience', 'private_wall', 'wall_off_colleagues'),
           ('claimed_at', 'own_reviews', 'wall_off_reviews'),
           ('claimed_at', 'unclaimed', 'wall_off_reviews'),
           ('evidence', 'on_team_notes', 'wall_off_decisions')
)
SELECT format('row-level security is not forced on %s', name), format('CALL memory.lock_down(%L)', name)
FROM tables WHERE NOT is_forced
UNION ALL
SELECT format('%s lacks its policy %s', name, policy), format('CALL memory.%s(%L)', builder, name)
FROM tables JOIN pg_attribute ON attrelid = oid JOIN walls ON attname = column_name
WHERE NOT relispartition
  AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = attrelid AND polname = policy)
UNION ALL
SELECT format('%s has the foreign policy %I', name, polname), format('DROP POLICY %I ON %s', polname, name)
FROM tables JOIN pg_policy ON polrelid = tables.oid
WHERE polname NOT IN (SELECT policy FROM walls)
  AND NOT (polname = 'counts' AND polcmd = 'r' AND polroles = ARRAY[quote_ident(session_user)::regrole::oid])
  AND (name, polname::text) NOT IN (('memory.tenants', 'own_row'), ('memory.models', 'readable'),
                                    ('memory.migrations', 'readable'))
UNION ALL
SELECT format('%s takes writes from read-only logins', name), format('CALL memory.wall_off_tenants(%L)', name)
FROM tables JOIN pg_attribute ON attrelid = oid AND attname = 'tenant'
WHERE NOT relispartition AND name NOT LIKE '%\_events' AND NOT EXISTS (
    SELECT FROM pg_trigger WHERE tgrelid = attrelid AND tgname = 'read_only_wall' AND tgenabled <> 'D')
UNION ALL
SELECT format('the role %I bypasses row-level security', rolname),
       format('ALTER ROLE %I NOSUPERUSER NOBYPASSRLS', rolname)
FROM pg_roles JOIN tenants ON rolname::text IN (login, login || ':ro') WHERE rolsuper OR rolbypassrls
UNION ALL
SELECT format('the role %I can act as %s', rolname, roleid::regrole),
       format('REVOKE %s FROM %I', roleid::regrole, rolname)
FROM tenants JOIN pg_roles ON rolname::text IN (login, login || ':ro')
     JOIN pg_auth_members ON member = pg_roles.oid
WHERE pg_get_userbyid(roleid) || '__owner' <> session_user
UNION ALL
-- A hypertable's chunks inherit its grants but not its policies.
SELECT DISTINCT format('%s is granted to %s, past its view', name, grantee_name),
       format('REVOKE ALL ON %s FROM %s', name, grantee_name)
FROM tables JOIN pg_class USING (oid), aclexplode(relacl),
     LATERAL (SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END) g (grantee_name)
WHERE name LIKE '%\_events' AND grantee <> relowner
