//! Holds writes in the database, so that a test can act while one is under way.

use agent_memory_tests::Tenants;

pub fn with_slow_writes(team: &impl Tenants, test: impl FnOnce()) {
    team.superuser_sql(
        "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql
         AS 'BEGIN PERFORM pg_sleep(600); RETURN NEW; END';
         CREATE TRIGGER slow AFTER INSERT ON note_versions FOR EACH ROW EXECUTE FUNCTION slow()",
    );
    test();
    // Writes that were held may be going on now, and can deadlock with this.
    team.superuser_sql(
        "DO $$ BEGIN LOOP
             BEGIN DROP FUNCTION slow CASCADE; EXIT; EXCEPTION WHEN deadlock_detected THEN END;
         END LOOP; END $$",
    );
}

pub fn sleepers(team: &impl Tenants) -> String {
    team.superuser_sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
}
