//! Project names: their normal form, and the name that a git remote gives.

use caseless::Caseless;
use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

/// The normal form of a project's name. Two names mean the same project when their keys are equal,
/// whatever their letter case, width, spacing or Unicode composition.
///
/// Keys are stored, so a change here needs a migration.
pub fn key(name: &str) -> String {
    spelling(&spelling(name).chars().nfd().default_case_fold().collect::<String>())
}

/// A name as it is shown: in its own letter case, but otherwise in the normal form.
pub fn spelling(name: &str) -> String {
    let is_invisible = |c: &char| matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}');
    let composed: String = name.chars().filter(|c| !is_invisible(c)).nfkc().collect();
    composed.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The last part of a name: `api` for `acme/api`.
pub fn short_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// True for a remote that is a folder and not a server.
pub fn is_folder(remote: &str) -> bool {
    let remote = remote.trim();
    let has_drive = matches!(remote.as_bytes(), [_, b':', b'/' | b'\\', ..]);
    has_drive || remote.starts_with(['/', '\\', '.', '~']) || remote.starts_with("file://")
}

/// The project's key for a repository: `acme/api`, however it was cloned.
pub fn of_remote(remote: &str) -> Option<String> {
    let remote = remote.trim().to_lowercase().replace('\\', "/");
    let parts = if is_folder(&remote) {
        let mut folders = remote.rsplit('/');
        vec![folders.find(|name| !["", ".", "..", ".git"].contains(name))?]
    } else {
        let (host, path) = host_and_path(&remote)?;
        forge_path(host, path.split('/').filter(|part| !part.is_empty()).collect())
    };
    let name = percent_decode_str(&parts.join("/")).decode_utf8_lossy().replace('\0', "");
    Some(key(name.trim_end_matches(".git"))).filter(|name| !name.is_empty())
}

/// The host keeps the user's name before it, which is where Azure's ssh addresses have the
/// organisation. It is empty for a bare `acme/api`.
fn host_and_path(remote: &str) -> Option<(&str, &str)> {
    if let Some((scheme, rest)) = remote.split_once("://") {
        return match scheme.starts_with("codecommit") {
            true => Some(("codecommit", rest.rsplit('@').next()?)),
            false => rest.split_once('/'),
        };
    }
    let first = remote.split('/').next()?;
    let after_user = first.rfind('@').map_or(0, |at| at + 1);
    Some(match first[after_user..].find(':') {
        Some(colon) => (&remote[..after_user + colon], &remote[after_user + colon + 1..]),
        None if first.contains('.') => remote.split_once('/').unwrap_or(("", remote)),
        None => ("", remote),
    })
}

/// Leaves out what a forge has in one form of its addresses and not in another.
fn forge_path<'a>(host: &'a str, mut parts: Vec<&'a str>) -> Vec<&'a str> {
    let (user, host) = host.rsplit_once('@').unwrap_or(("", host));
    let is_gerrit = host.contains("gerrit") || host.contains("review") || host.contains("googles");
    match parts[..] {
        _ if host == "codecommit" => return [vec!["v1", "repos"], parts].concat(),
        // Bitbucket Data Center, cloned over https or copied from the browser.
        ["scm", _, ..] => return parts.split_off(1),
        [_, "scm", project, name] if !host.contains("gitlab") => return vec![project, name],
        ["projects", project, "repos", name, ..] => return vec![project, name],
        ["a", _, ..] if is_gerrit => return parts.split_off(1),
        // Azure DevOps over ssh.
        ["v3", _, ..] => drop(parts.remove(0)),
        // Its older addresses have the organisation before the path.
        [_, ..] if host.contains(".visualstudio.com") => {
            let subdomain = host.split('.').next().filter(|name| *name != "vs-ssh");
            parts.retain(|part| *part != "defaultcollection");
            parts.insert(0, subdomain.unwrap_or(user));
        }
        _ => {}
    }
    parts.retain(|part| !["_git", "_ssh", "_optimized", "_full"].contains(part));
    // Over https, Azure leaves out a project that is named like its repository.
    let is_azure = host.contains("azure.com") || host.contains(".visualstudio.com");
    if is_azure && matches!(parts[..], [_, project, name] if project == name) {
        parts.pop();
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_name_has_one_key() {
        for (expected, spellings) in [
            ("café", &["Café", "Cafe\u{301}", "CAFE\u{301}", " café\u{200b} "][..]),
            ("api", &["API", "ＡＰＩ", "\u{feff}Api"]),
            ("strasse 1", &["Straße 1", "STRASSE\u{a0} 1"]),
            ("οδοσ", &["ΟΔΟΣ", "οδος"]),
            ("ガイド", &["ｶﾞｲﾄﾞ", "カ\u{3099}イド"]),
        ] {
            for name in spellings {
                assert_eq!([key(name), key(&key(name)), key(&spelling(name))], [expected; 3]);
            }
        }
        assert_ne!(key("cafe"), key("café"));
        assert_eq!(spelling("Ｃafe\u{301}"), "Café");
    }

    #[test]
    fn every_clone_of_a_repository_has_one_name() {
        let cases = "
            acme/api
                git@github.com:Acme/API.git  https://github.com/acme/api  github.com/acme/api
                https://ci:[masked:password]@github.com/acme/api.git/  acme/api  work-alias:acme/api
                ssh://git@git.example.com:2222/acme/api.git  ssh://git@ssh.github.com:443/acme/api
                https://dev1@bitbucket.org/acme/api.git  git+ssh://git@codeberg.org/acme/api.git
                https://git.example.com/scm/acme/api.git  https://example.com/stash/scm/acme/api.git
                https://git.example.com/projects/ACME/repos/api/browse
                https://gerrit.example.com/a/acme/api  ssh://dev1@gerrit.example.com:29418/acme/api
                https://dev.azure.com/acme/_git/api  git@ssh.dev.azure.com:v3/acme/api/api
                https://acme.visualstudio.com/_git/api
            contoso/web/cart
                https://contoso.visualstudio.com/Web/_git/cart
                https://contoso.visualstudio.com/DefaultCollection/Web/_git/cart
                contoso@vs-ssh.visualstudio.com:v3/contoso/Web/cart
                ssh://contoso@vs-ssh.visualstudio.com:22/Web/_ssh/cart
                https://contoso@dev.azure.com/contoso/Web/_git/cart
                ssh://git@ssh.dev.azure.com/v3/contoso/Web/cart
            acme/café/api
                https://gitlab.com/acme/Caf%C3%A9/api.git  git@gitlab.com:acme/Cafe\u{301}/api.git
            v1/repos/api
                https://git-codecommit.eu-west-1.amazonaws.com/v1/repos/api
                ssh://KEYID@git-codecommit.eu-west-1.amazonaws.com/v1/repos/api
                codecommit::eu-west-1://work@api
            ~dev1/api
                https://git.sr.ht/~dev1/api  git@git.sr.ht:~dev1/api
            a/api
                https://github.com/a/api
            api
                /srv/git/api.git  file:///srv/api/.git/  C:\\src\\API  ../api/.";
        let mut expected = "";
        for line in cases.lines().skip(1) {
            if !line.starts_with(&" ".repeat(16)) {
                expected = line.trim();
                continue;
            }
            for remote in line.split_whitespace() {
                assert_eq!(of_remote(remote).as_deref(), Some(expected), "{remote}");
            }
        }
        assert_eq!(of_remote("https://github.com/"), None);
    }
}
