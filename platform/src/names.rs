//! Names that end up in file names, sudo rules and command lines, checked once on the way in.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_LENGTH: usize = 32;

#[derive(Debug, thiserror::Error)]
#[error("{name:?} is not a valid {kind} name: use {rule}, {MAX_LENGTH} characters at most")]
pub struct InvalidName {
    name: String,
    kind: &'static str,
    rule: &'static str,
}

macro_rules! name_type {
    ($(#[$doc:meta])* $type:ident, $kind:literal, $rule:literal, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $type(String);

        impl $type {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $type {
            type Error = InvalidName;

            fn try_from(name: String) -> Result<Self, InvalidName> {
                if name.len() <= MAX_LENGTH && $is_valid(&name) {
                    return Ok(Self(name));
                }
                Err(InvalidName { name: name.chars().take(64).collect(), kind: $kind, rule: $rule })
            }
        }

        impl FromStr for $type {
            type Err = InvalidName;

            fn from_str(name: &str) -> Result<Self, InvalidName> {
                name.to_owned().try_into()
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name_type!(
    /// An MCP server on the allow-list, started by `mcp-<name>`.
    ServiceName,
    "service",
    "a-z, 0-9, - and _, starting with a letter, and neither `wrapper` nor `dispatcher`",
    |name: &str| is_slug(name) && !["wrapper", "dispatcher"].contains(&name)
);

name_type!(
    /// What a member of a Unix group is to a service.
    RoleName,
    "role",
    "a-z, 0-9, - and _, starting with a letter",
    is_slug
);

name_type!(
    /// A Unix user or group, or a container, in a spelling that needs no quoting in a sudo rule.
    SystemName,
    "user, group or container",
    "letters, digits, -, _ and ., starting with a letter or _, and not all in capitals",
    // sudoers reads a word in capitals as an alias, and `ALL` as everyone.
    |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            && name.contains(|c: char| c.is_ascii_lowercase())
    }
);

fn is_slug(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_name_cannot_leave_its_directory_or_name_the_platform() {
        for name in ["", "../sh", "a/b", "a b", "-n", "Memory", "a\n", "wrapper", &"a".repeat(33)] {
            assert!(name.parse::<ServiceName>().is_err(), "{name:?}");
        }
        assert_eq!("agent-memory".parse::<ServiceName>().unwrap().as_str(), "agent-memory");
    }

    #[test]
    fn a_system_name_cannot_widen_a_sudo_rule() {
        for name in ["ALL", "a,b", "a b", "#0", "%wheel", "a)", "!root"] {
            assert!(name.parse::<SystemName>().is_err(), "{name:?}");
        }
        assert!("Team.Platform".parse::<SystemName>().is_ok());
    }
}
