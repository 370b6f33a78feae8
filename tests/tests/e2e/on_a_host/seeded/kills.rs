//! Eight writers in two tenants, while each part of the server is killed in turn. They add notes,
//! rate them and end their sessions, so the job queue is at work too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use agent_memory_tests::{Database, Mcp, Team, dice, eventually, soak_seed};
use serde_json::{Value, json};

const MEMBERS: [&str; 8] = ["dev1", "admin1", "dev2", "admin1", "dev1", "admin1", "dev2", "admin1"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Stdio,
    Models,
    Worker,
    Postgres,
    Link,
    Container,
}

/// What one writer was told.
#[derive(Default)]
pub struct Log {
    /// Each with its id.
    pub acknowledged: Vec<(String, String)>,
    /// The notes whose rating was acknowledged, and the sessions whose end was.
    rated: Vec<String>,
    ended: Vec<String>,
    pub failed: usize,
    pub reconnects: usize,
}

/// Writers, and how many writes of each have been acknowledged.
#[derive(Default)]
pub struct Crowd {
    progress: [AtomicUsize; 8],
    reconnects: AtomicUsize,
    is_over: AtomicBool,
}

#[test]
fn every_acknowledged_write_outlasts_the_kills_exactly_once() {
    match soak_seed() {
        // A part takes a second or more to come back, so three hosts at a time share the kills.
        // Each takes a tenth, and then gives way to a new one.
        Some(_) => thread::scope(|scope| {
            use Database::*;
            let hosts: [&[_]; 3] = [&[Container, Container, Plain], &[Timescale; 4], &[Plain; 3]];
            let kills: usize = std::env::var("SOAK_KILLS").map_or(1000, |it| it.parse().unwrap());
            for databases in hosts {
                let on_one = move |it: &Database| survives(&Team::start(*it), kills / 10);
                scope.spawn(move || databases.iter().for_each(on_one));
            }
        }),
        None => survives(&Team::start(Database::Timescale), 10),
    }
}

pub fn survives(team: &Team, rounds: usize) {
    use Fault::*;
    let in_containers = team.database() == Database::Container;
    let faults = [Stdio, Models, Worker, Postgres, Link]
        .into_iter()
        .chain(in_containers.then_some(Container));
    let (mut dice, mut dealt) = (dice(), BTreeMap::<_, usize>::new());
    let logs = Crowd::writes_during(team, |crowd| {
        for fault in faults.cycle().take(rounds) {
            if fault == Stdio {
                team.run("agent-memory metrics").ok();
            }
            thread::sleep(Duration::from_millis(dice.u64(..300)));
            let before = crowd.reconnects.load(SeqCst);
            let oldest = |pattern: &str| {
                eventually(pattern, || !team.processes(pattern).is_empty());
                team.run(&format!("kill -KILL {}", team.processes(pattern)[0])).ok();
            };
            match fault {
                Stdio => oldest("^[^ ]*agent-memory stdio"),
                Models => oldest("^[^ ]*agent-memory models"),
                Worker => oldest("^[^ ]*agent-memory worker"),
                Container => oldest("^sleep infinity"),
                Postgres if in_containers => oldest("^postgres -D"),
                // Debian's unit does not restart by itself.
                Postgres => team.crash_postgres("main", "systemctl restart postgresql@17-main"),
                Link => drop(team.sql(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE \
                     application_name = 'agent-memory'",
                )),
            }
            *dealt.entry(fault).or_default() += 1;
            crowd.carries_on();
            let lost = crowd.reconnects.load(SeqCst) - before;
            assert!(
                fault == Container || lost == usize::from(fault == Stdio),
                "{fault:?} ended {lost} clients"
            );
        }
    });
    nothing_is_lost(team, &logs, |sql| team.sql(sql));
    let count = |of: fn(&Log) -> usize| logs.iter().map(of).sum::<usize>();
    println!(
        "{dealt:?}: none lost of {} notes, {} ratings and {} summaries; {} failed calls, \
         {} reconnections",
        count(|log| log.acknowledged.len()),
        count(|log| log.rated.len()),
        count(|log| log.ended.len()),
        count(|log| log.failed),
        count(|log| log.reconnects)
    );
    let counted = team.run("agent-memory metrics | grep 'calls_total.*developer.*add_memory'").ok();
    let recorded =
        "SELECT count(*) FROM audit_events WHERE tenant = 'developer' AND tool = 'add_memory'";
    assert_eq!(counted.split(' ').next_back().unwrap(), team.sql(recorded));
}

impl Crowd {
    pub fn writes_during(team: &Team, events: impl FnOnce(&Self)) -> Vec<Log> {
        let crowd = &Self::default();
        thread::scope(|scope| {
            let writers: Vec<_> =
                (0..8).map(|number| scope.spawn(move || crowd.write(team, number))).collect();
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                crowd.carries_on();
                events(crowd)
            }));
            crowd.is_over.store(true, SeqCst);
            let logs = writers.into_iter().map(|writer| writer.join().unwrap()).collect();
            outcome.map(|()| logs).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Waits until every writer has begun, and finished, another write.
    pub fn carries_on(&self) {
        for progress in &self.progress {
            let before = progress.load(SeqCst);
            eventually("every writer gets on", || progress.load(SeqCst) > before + 1);
        }
    }

    /// Odd writers send a failed write again, as the error invites them to. The others go on.
    fn write(&self, team: &Team, number: usize) -> Log {
        let line =
            format!("exec ssh -T {}@localhost 'mcp agent-memory' 2> /dev/null", MEMBERS[number]);
        let connect = || Mcp::without_greeting(team.command("root", &line));
        let (mut client, mut log, mut serial, mut has_answered) =
            (connect(), Log::default(), 0, false);
        // After five notes come a rating and the session's end. Those are sent until they succeed.
        let mut due: Vec<(&str, Value)> = Vec::new();
        while !self.is_over.load(SeqCst) {
            let content = format!("{} writer {number} note {serial}", MEMBERS[number]);
            let session = format!("kills-{number}-{}", log.acknowledged.len() / 5);
            let note = json!({ "content": content, "project": "kills", "session_id": session, "files": ["a.rs"] });
            let (tool, arguments) = due.last().cloned().unwrap_or(("add_memory", note));
            let reply = client.attempt_unless_gone(tool, arguments.clone());
            let is_acknowledged = matches!(reply, Some(Ok(_)));
            let text = |value: &Value| value.as_str().unwrap().to_owned();
            match &reply {
                Some(Ok(added)) if tool == "add_memory" => {
                    let id = text(&added["memory"]["id"]);
                    if log.acknowledged.len() % 5 == 4 {
                        due.push(("end_session", json!({ "session_id": session })));
                        due.push(("rate_memory", json!({ "id": id, "rating": "helpful" })));
                    }
                    log.acknowledged.push((content, id));
                }
                Some(Ok(_)) => {
                    due.pop();
                    log.rated.extend(arguments.get("id").map(text));
                    log.ended.extend(arguments.get("session_id").map(text));
                }
                Some(Err(text)) => assert!(text.starts_with("DATABASE_UNAVAILABLE"), "{text}"),
                None => {
                    log.reconnects += usize::from(has_answered);
                    self.reconnects.fetch_add(has_answered.into(), SeqCst);
                    client = connect();
                }
            }
            has_answered = reply.is_some();
            self.progress[number].fetch_add(is_acknowledged.into(), SeqCst);
            log.failed += usize::from(!is_acknowledged);
            serial += usize::from(is_acknowledged || number % 4 < 2);
            thread::sleep(Duration::from_millis(if is_acknowledged { 30 } else { 200 }));
        }
        log
    }
}

/// A write that was not acknowledged may be there or not, but never twice and never in part.
pub fn nothing_is_lost(team: &Team, logs: &[Log], sql: impl Fn(&str) -> String) {
    ["dev1", "admin1"].iter().for_each(|member| team.ssh(member).settle());
    let stored = sql("SELECT content, id FROM notes WHERE project = 'kills'");
    let ids: BTreeMap<_, _> = stored.lines().map(|line| line.split_once('|').unwrap()).collect();
    assert_eq!(ids.len(), stored.lines().count(), "a note is there twice");
    for (content, id) in logs.iter().flat_map(|log| &log.acknowledged) {
        assert_eq!(ids.get(&**content), Some(&&**id), "{content}");
    }
    let lacking = "SELECT content FROM notes n WHERE project = 'kills' AND NOT (
        content LIKE author || ' %' AND (tenant = 'administrator') = (author = 'admin1')
        AND (tenant, id, author) IN (SELECT tenant, affected[1], member FROM audit_events
                                     WHERE tool = 'add_memory' AND status = 'OK')
        AND (tenant, id) IN (SELECT tenant, note FROM postings WHERE term = 'writer')
        AND (tenant, id) IN (SELECT tenant, note FROM passages))";
    assert_eq!(sql(lacking), "");
    assert_eq!(sql(crate::service::tallies::WRONG_TALLIES), "");

    let lines = |query| BTreeSet::from_iter(sql(query).lines().map(String::from));
    let rated = lines("SELECT note FROM ratings JOIN uses USING (tenant, note, member)");
    assert!(
        logs.iter().flat_map(|log| &log.rated).all(|id| rated.contains(id)),
        "a rating is lost"
    );
    eventually("every job is done", || sql("SELECT count(*) FROM jobs") == "0");
    let summarised = lines("SELECT session_id FROM summaries WHERE cardinality(notes) >= 5");
    for session in logs.iter().flat_map(|log| &log.ended) {
        assert!(summarised.contains(session), "{session} has no whole summary");
    }
}
