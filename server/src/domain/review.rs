//! What a member wants done with a proposal, and who may want what.

use std::sync::Arc;

use agent_memory_api::ReviewAction;

use super::caller::Tenant;
use super::decision::{Decision, Verdict};
use super::failure::{Code, Outcome};
use super::ids::DecisionId;

#[derive(Clone, Debug)]
pub struct Intent {
    pub member: String,
    pub decision: DecisionId,
    pub action: ReviewAction,
    pub verdict: Option<Verdict>,
    pub wording: Option<String>,
    pub destination: Option<String>,
    /// True if the member's agent has given the verdict.
    pub by_agent: bool,
}

/// The members whom the operator lets change the documentation. Each is `USER`, `TENANT/USER`,
/// `TENANT/*` or `*`.
#[derive(Clone, Debug, Default)]
pub struct Reviewers(pub Arc<[String]>);

impl Reviewers {
    pub fn include(&self, tenant: &Tenant, member: &str) -> bool {
        self.0.iter().any(|entry| {
            let (of_tenant, name) = entry.split_once('/').unwrap_or((tenant.as_str(), entry));
            of_tenant == tenant.as_str() && [member, "*"].contains(&name)
        })
    }
}

impl Intent {
    /// A destination makes sense only for a bullet, so it implies the verdict `new`.
    pub fn verdict(&self) -> Option<Verdict> {
        self.destination.as_ref().map(|_| Verdict::New).or(self.verdict)
    }

    /// Any member may do what they could also do to the note itself. To touch git, or to undo what
    /// someone else has decided, takes a reviewer.
    pub fn check(&self, decision: &Decision, is_a_reviewer: bool) -> Outcome<()> {
        let needs_one = match self.action {
            ReviewAction::Accept => self.verdict().or(decision.verdict) == Some(Verdict::New),
            ReviewAction::Reject => false,
            ReviewAction::Undo => {
                decision.decided_by.as_ref() != Some(&self.member)
                    || decision.promotion.as_ref().is_some_and(|it| it.commit.is_some())
            }
        };
        if needs_one && !is_a_reviewer {
            return Err(Code::Forbidden.because(format!(
                "{} may not change the documentation or undo a colleague's decision; an operator \
                 names who may, in the setting documentation_reviewers",
                self.member
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_names_a_member_or_all_of_them_in_one_tenant_or_in_any() {
        let admits = |entry: &str| {
            Reviewers([entry.into()].into()).include(&"developer".parse().unwrap(), "dev1")
        };
        assert!(["dev1", "*", "developer/dev1", "developer/*"].into_iter().all(admits));
        assert!(!["dev2", "", "support/dev1", "support/*", "developer"].into_iter().any(admits));
    }
}
