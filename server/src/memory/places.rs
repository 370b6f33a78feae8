//! Reads project names out of git remotes and paths. The server never looks at the paths
//! themselves: they are on the client's machine.

use globset::{GlobBuilder, GlobMatcher};

use crate::note::{Route, RouteKind};

/// Folders that hold projects, without being one.
const SHELVES: &str = "build code desktop dev development documents git github go home mnt opt \
                       private projects repos repositories source src srv tmp users usr var work \
                       workspace workspaces www";

/// `acme/api` for every way of cloning that repository.
pub fn repository_name(remote: &str) -> Option<String> {
    let remote = remote.trim().to_lowercase().replace('\\', "/");
    let (has_scheme, rest) =
        remote.split_once("://").map_or((false, &*remote), |(_, rest)| (true, rest));
    let first = rest.split('/').next().unwrap_or_default();
    let is_local = rest.starts_with(['/', '.', '~']) || first.len() == 2 && first.ends_with(':');
    let path = match rest
        .rsplit_once('@')
        .filter(|(user, _)| !user.contains('/'))
        .map_or(rest, |(_, rest)| rest)
    {
        rest if is_local => {
            rest.trim_end_matches('/').trim_end_matches("/.git").rsplit('/').next()?
        }
        rest if has_scheme => rest.split_once('/')?.1,
        rest if first.contains(':') => rest.split_once(':')?.1,
        rest if first.contains('.') => rest.split_once('/').map_or(rest, |(_host, path)| path),
        rest => rest,
    };
    // Azure and Bitbucket Server spell their ssh and https paths differently.
    let is_part = |&(place, part): &(usize, &str)| {
        !part.is_empty() && part != "_git" && !(place == 0 && ["v3", "scm"].contains(&part))
    };
    let parts: Vec<_> = path.split('/').enumerate().filter(is_part).map(|(_, part)| part).collect();
    Some(parts.join("/").trim_end_matches(".git").to_owned()).filter(|name| !name.is_empty())
}

/// The folders of an absolute path that could name a project, outermost first.
pub fn project_folders(path: &str) -> Vec<&str> {
    let mut parts = path.split(['/', '\\']).peekable();
    if !parts.next().is_some_and(|root| root.is_empty() || root == "~" || root.ends_with(':')) {
        return Vec::new();
    }
    parts.next_if_eq(&"root");
    if parts.next_if(|part| ["home", "Users"].contains(part)).is_some() {
        parts.next();
    }
    let is_shelf = |part: &str| SHELVES.split(' ').any(|shelf| shelf.eq_ignore_ascii_case(part));
    parts.filter(|part| !part.is_empty() && !part.contains('.') && !is_shelf(part)).collect()
}

/// The project of the most specific route that matches. A path route covers all that is below it.
pub fn routed<'a>(routes: &'a [Route], path: Option<&str>, repo: Option<&str>) -> Option<&'a str> {
    let path = path.map(|path| path.replace('\\', "/") + "/");
    let repo = repo.and_then(repository_name);
    let matches = |route: &&Route| match (route.kind, matcher(route), &path, &repo) {
        (RouteKind::Path, Ok(glob), Some(path), _) => path
            .match_indices('/')
            .any(|(end, _)| glob.is_match(&path[..end]) || glob.is_match(&path[..=end])),
        (RouteKind::Remote, Ok(glob), _, Some(repo)) => glob.is_match(repo),
        _ => false,
    };
    // A path can point into a monorepo, so it says more than the remote.
    let specificity = |route: &&Route| (route.kind == RouteKind::Path, route.pattern.len());
    routes.iter().filter(matches).max_by_key(specificity).map(|route| route.project.as_str())
}

pub fn matcher(route: &Route) -> Result<GlobMatcher, globset::Error> {
    let pattern = match route.kind {
        RouteKind::Path => route.pattern.replace('\\', "/"),
        RouteKind::Remote => repository_name(&route.pattern).unwrap_or_default(),
    };
    Ok(GlobBuilder::new(&pattern).literal_separator(true).build()?.compile_matcher())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_clone_of_a_repository_has_one_name() {
        for remote in [
            "git@github.com:Acme/API.git",
            "https://github.com/acme/api",
            "https://ci:[masked:password]@github.com/acme/api.git/",
            "ssh://git@git.example.com:2222/acme/api.git",
            "https://git.example.com/scm/acme/api.git",
            "https://dev.azure.com/acme/_git/api",
            "work-alias:acme/api",
            "github.com/acme/api",
            "acme/api",
        ] {
            assert_eq!(repository_name(remote).as_deref(), Some("acme/api"), "{remote}");
        }
        assert_eq!(repository_name("/srv/git/api.git").as_deref(), Some("api"));
        assert_eq!(repository_name("https://github.com/"), None);
    }

    #[test]
    fn a_path_offers_the_folders_below_home_and_its_shelves() {
        assert_eq!(project_folders("/home/dev1/code/api/src/db/pool.rs"), ["api", "db"]);
        assert_eq!(project_folders(r"C:\Users\dev1\source\repos\Billing"), ["Billing"]);
        assert!(project_folders("/home/dev1").is_empty());
        assert!(project_folders("db/pool.rs").is_empty());
    }

    #[test]
    fn the_most_specific_route_wins() {
        let route = |kind, pattern: &str, project: &str| Route {
            kind,
            pattern: pattern.into(),
            project: project.into(),
        };
        let routes = [
            route(RouteKind::Remote, "git@github.com:acme/*", "acme"),
            route(RouteKind::Path, "**/mono", "mono"),
            route(RouteKind::Path, "**/mono/billing/**", "billing"),
        ];
        let repo = Some("https://github.com/acme/mono");
        assert_eq!(routed(&routes, None, repo), Some("acme"));
        assert_eq!(routed(&routes, Some("/w/mono/web"), repo), Some("mono"));
        assert_eq!(routed(&routes, Some(r"C:\w\mono\billing"), repo), Some("billing"));
        assert_eq!(routed(&routes, Some("/w/monorail"), None), None);
    }
}
