//! Real coding agents on members' laptops, against a stand-in model. A laptop is an account on a team's
//! host, so it has a home of its own and no network but loopback.

mod model;
mod programs;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use self::model::LAST_WORDS;
use self::model::Model;
pub use self::programs::{Agent, Step};
use crate::{Database, Ran, Run, Team, target_folder};

/// Booting takes longer than an agent's run, so all laptops share one server. Each has its own member.
static TEAM: LazyLock<Team> = LazyLock::new(|| {
    let team = Team::start(Database::Plain);
    team.share_folder(&target_folder().join("tools/agents"), "agents");
    team
});

pub struct Laptop {
    agent: Agent,
    model: Model,
    account: String,
    pub member: String,
}

/// What an agent sent its model. Request `n` came before step `n`, and the last after all steps.
pub struct Requests {
    requests: Vec<String>,
    ran: Ran,
}

impl Laptop {
    pub fn team() -> &'static Team {
        &TEAM
    }

    /// It has a clone of `project` with these files, and has been through `client-config --write` with
    /// these options, `member add` and `doctor`.
    pub fn set_up(agent: Agent, project: &str, files: &[(&str, &str)], options: &str) -> Self {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        let (account, member) = (format!("laptop{serial}"), format!("member{serial}"));
        let laptop = Self { agent, model: Model::on(TEAM.listen()), account, member };
        let Self { account, member, .. } = &laptop;
        TEAM.add_user(account);
        TEAM.commit(account, "~/work", files);
        let (file, settings) = agent.settings(&laptop.model.url());
        TEAM.write(account, &format!("~/{file}"), &settings);
        laptop.run(&format!("git remote add origin git@git.test:{project}")).ok();
        laptop
            .run(&format!("agent-memory --ssh {member}@localhost client-config --write {options}"))
            .ok();
        let key = format!("~{account}/.ssh/agent-memory_ed25519.pub");
        TEAM.run(&format!("agent-memory member add {member} --role developer --key {key}")).ok();
        laptop.run("agent-memory doctor").says("handshake");
        laptop
    }

    /// A shell line in the repository, with the agents on the `PATH`.
    pub fn run(&self, line: &str) -> Ran {
        TEAM.run_as(&self.account, &format!("cd ~/work; PATH=$PATH:/share/agents/bin; {line}"))
    }

    /// Has the agent answer one prompt, with a model that takes these steps.
    #[track_caller]
    pub fn ask(&self, prompt: &str, steps: &[Step]) -> Requests {
        self.ask_with("", prompt, steps)
    }

    /// With more options for the agent's program.
    #[track_caller]
    pub fn ask_with(&self, options: &str, prompt: &str, steps: &[Step]) -> Requests {
        let repository = format!("/home/{}/work", self.account);
        self.model.follow(steps.iter().map(|step| self.agent.call_for(step, &repository)));
        let agent = self.agent.command_line(&self.model.url(), options);
        let line = format!(
            "cd ~/work; PATH=$PATH:/share/agents/bin; prompt=$(cat); timeout 120 env {agent} < /dev/null"
        );
        let ran = TEAM.command(&self.account, &line).run_with(prompt);
        let requests = self.model.take_requests();
        assert!(
            ran.code == Some(0) && requests.len() > steps.len(),
            "{} requests: {ran:#?}",
            requests.len()
        );
        Requests { requests, ran }
    }
}

impl Requests {
    /// How many steps the model had taken when these words first reached it.
    pub fn first_with(&self, words: &str) -> Option<usize> {
        self.requests.iter().position(|request| request.contains(words))
    }

    /// The words reached the model after exactly so many steps, and only once.
    #[track_caller]
    pub fn get_after(&self, steps: usize, words: &str) {
        let request = &self.requests[steps];
        let found = (self.first_with(words), request.matches(words).count());
        let conversation = request
            .match_indices(r#""tools":["#)
            .last()
            .map_or(&**request, |(end, _)| &request[..end]);
        let end = &conversation
            [conversation.floor_char_boundary(conversation.len().saturating_sub(3000))..];
        assert_eq!(found, (Some(steps), 1), "{words:?}\n\n…{end}\n\n{}", self.ran.stderr);
    }

    pub fn count_with(&self, words: &str) -> usize {
        self.requests.iter().filter(|request| request.contains(words)).count()
    }

    pub fn last(&self) -> &str {
        self.requests.last().unwrap()
    }
}
