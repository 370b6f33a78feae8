//! Which role a set of groups gives. These decisions look nothing up: `membership` does that.

use mcp_platform::names::{RoleName, ServiceName};
use mcp_platform::services::{Role, Service};

use crate::Result;

/// The service's first role whose group is among the user's `groups`.
pub fn choose<'a>(
    name: &ServiceName,
    service: &'a Service,
    user: &str,
    groups: &[&str],
) -> Result<&'a Role> {
    service.roles.iter().find(|role| is_held(role, groups)).ok_or_else(|| {
        let known: Vec<_> = service.roles.iter().map(|role| role.group.as_str()).collect();
        format!(
            "{user} is in none of the groups {}; ask an operator for access to {name}, then \
             connect anew",
            known.join(", ")
        )
        .into()
    })
}

/// Refuses unless the user's `current_groups` give exactly the role `claimed`.
pub fn confirm(
    name: &ServiceName,
    service: &Service,
    user: &str,
    current_groups: &[&str],
    claimed: &RoleName,
) -> Result<()> {
    let actual = &choose(name, service, user, current_groups)?.name;
    if actual != claimed {
        return Err(format!("{user} has the role {actual}, not {claimed}; connect anew").into());
    }
    Ok(())
}

/// Refuses unless the service account's process has the group of `role` as its effective group,
/// and holds no other role's group. With another, it could read that role's key and password.
pub fn check_account_groups(
    service: &Service,
    role: &RoleName,
    effective_group: &[&str],
    all_groups: &[&str],
) -> Result<()> {
    if let Some(other) = service.roles.iter().find(|r| r.name != *role && is_held(r, all_groups)) {
        let (name, group) = (&service.account, &other.group);
        return Err(format!("the account {name} must not hold the group {group} as {role}").into());
    }
    if !service.roles.iter().any(|r| r.name == *role && is_held(r, effective_group)) {
        return Err(format!("this process does not have the group of the role {role}").into());
    }
    Ok(())
}

fn is_held(role: &Role, groups: &[&str]) -> bool {
    groups.contains(&role.group.as_str())
}

#[cfg(test)]
mod tests {
    use mcp_platform::services::AllowList;

    use super::*;

    const NO_GROUP: &str = "ada is in none of the groups ops, devs; ask an operator for access to \
                            notes, then connect anew";

    fn notes() -> (ServiceName, Service) {
        let list = AllowList::parse(
            r#"[services.notes]
            account = "mcp"
            key_dir = "/etc/mcp/secrets"
            command = ["/usr/bin/notes"]
            roles = [{ name = "operator", group = "ops" }, { name = "dev", group = "devs" }]"#,
        );
        list.unwrap().services.pop_first().unwrap()
    }

    fn chosen(groups: &[&str]) -> String {
        let (name, service) = notes();
        choose(&name, &service, "ada", groups)
            .map_or_else(|error| error.to_string(), |role| role.name.to_string())
    }

    fn text(outcome: Result<()>) -> String {
        outcome.map_or_else(|error| error.to_string(), |()| "ok".into())
    }

    #[test]
    fn the_first_role_in_the_allow_list_wins_whatever_the_order_of_the_groups() {
        assert_eq!(chosen(&["devs", "ops"]), "operator");
        assert_eq!(chosen(&["ops", "devs"]), "operator");
        assert_eq!(chosen(&["staff", "devs"]), "dev");
    }

    #[test]
    fn a_user_in_no_listed_group_is_told_the_groups() {
        assert_eq!(chosen(&[]), NO_GROUP);
        assert_eq!(chosen(&["root", "sudo", "dev", "operator"]), NO_GROUP);
    }

    #[test]
    fn a_role_from_stale_groups_is_refused() {
        let (name, service) = notes();
        let check = |claimed: &str, current: &[&str]| {
            text(confirm(&name, &service, "ada", current, &claimed.parse().unwrap()))
        };
        assert_eq!(check("dev", &["devs"]), "ok");
        assert_eq!(check("dev", &[]), NO_GROUP);
        assert_eq!(
            check("operator", &["devs"]),
            "ada has the role dev, not operator; connect anew"
        );
        assert_eq!(
            check("dev", &["devs", "ops"]),
            "ada has the role operator, not dev; connect anew"
        );
    }

    #[test]
    fn the_service_account_runs_with_the_group_of_one_role_alone() {
        let check = |role: &str, effective: &[&str], all: &[&str]| {
            text(check_account_groups(&notes().1, &role.parse().unwrap(), effective, all))
        };
        assert_eq!(check("dev", &["devs"], &["devs", "docker"]), "ok");
        assert_eq!(
            check("dev", &["devs"], &["devs", "ops"]),
            "the account mcp must not hold the group ops as dev"
        );
        assert_eq!(
            check("operator", &["devs"], &["devs"]),
            "the account mcp must not hold the group devs as operator"
        );
        assert_eq!(
            check("dev", &[], &["devs"]),
            "this process does not have the group of the role dev"
        );
        assert_eq!(
            check("guest", &[], &[]),
            "this process does not have the group of the role guest"
        );
    }
}
