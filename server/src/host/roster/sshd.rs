//! Finds the setting or shell for which sshd would refuse a member who has a valid key.

use std::process::Command;

use globset::Glob;
use nix::unistd::User;

use crate::unix;

pub fn obstacle(user: &User) -> Option<String> {
    let name = &user.name;
    if user.shell.ends_with("nologin") || user.shell.ends_with("false") {
        return Some(format!("{name} has no login shell, through which sshd runs the dispatcher"));
    }
    let settings =
        unix::run(Command::new("sshd").args(["-T", "-C", &format!("user={name}")])).ok()?;
    let values = |key: &str| values_of(key, &settings);
    let groups = users::get_user_by_name(name)?.groups()?;
    let groups: Vec<_> =
        groups.iter().map(|group| group.name().to_string_lossy().into_owned()).collect();
    // A pattern's `@host` part is taken to match.
    let lists = |key, names: &[String]| {
        let globs = values(key)
            .into_iter()
            .filter_map(|pattern| Glob::new(pattern.split('@').next()?).ok());
        globs
            .map(|glob| glob.compile_matcher())
            .any(|glob| names.iter().any(|name| glob.is_match(name)))
    };
    let omits = |key, names| !values(key).is_empty() && !lists(key, names);
    let own = std::slice::from_ref(name);
    let rules = [
        ("AllowUsers", omits("allowusers", own)),
        ("AllowGroups", omits("allowgroups", &groups)),
        ("DenyUsers", lists("denyusers", own)),
        ("DenyGroups", lists("denygroups", &groups)),
        ("PubkeyAuthentication", values("pubkeyauthentication") == ["no"]),
        (
            "AuthorizedKeysFile",
            !values("authorizedkeysfile").concat().contains(".ssh/authorized_keys"),
        ),
    ];
    rules
        .iter()
        .find(|(_, bars)| *bars)
        .map(|(setting, _)| format!("sshd's {setting} setting keeps {name} out"))
}

/// The values of one key in what `sshd -T` has printed. From OpenSSH 10.4 on, its keys are in mixed case.
pub fn values_of<'a>(key: &str, settings: &'a str) -> Vec<&'a str> {
    let pairs = settings.lines().filter_map(|line| line.split_once(' '));
    pairs.filter(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_is_found_in_either_case_and_its_value_keeps_its_own() {
        let settings = "AllowUsers Dev1\nallowusers dev2\nAllowUsersToo x";
        assert_eq!(super::values_of("allowusers", settings), ["Dev1", "dev2"]);
    }
}
