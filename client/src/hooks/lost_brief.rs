//! Some agents drop the brief, and run no hook that could give it again. The next prompt brings it.

use crate::agents::Agent;
use crate::agents::input::Input;
use crate::user_files::session_files;

pub fn note(input: &Input) -> Option<()> {
    session_files::write(&subject(input)?, "")
}

/// For a session that has just been given its brief.
pub fn note_the_delivery(agent: Agent, input: &Input) {
    is_newly_compressed(agent, input);
    subject(input).as_deref().map(session_files::remove);
}

pub fn is_due(agent: Agent, input: &Input) -> bool {
    if input.agent_id.is_some() {
        return false;
    }
    if is_newly_compressed(agent, input) {
        input.told().clear();
        note(input);
    }
    subject(input).and_then(|it| session_files::path(&it)).is_some_and(|file| file.exists())
}

/// True once for each compression.
fn is_newly_compressed(agent: Agent, input: &Input) -> bool {
    let latest = agent.last_silent_compaction(input);
    latest.is_some_and(|id| session_files::claim(&format!("compression {id}")))
}

fn subject(input: &Input) -> Option<String> {
    Some(format!("brief lost in {}", input.session_id.as_ref()?))
}
