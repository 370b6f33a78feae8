//! Reads project names out of paths and routes. The server never looks at the paths
//! themselves: they are on the client's machine.

use agent_memory_api::project;
use globset::{GlobBuilder, GlobMatcher};

use crate::domain::note::{Route, RouteKind};

/// Folders that hold projects, without being one.
const SHELVES: &str = "build code desktop dev development documents git github go home mnt opt \
                       private projects repos repositories source src srv tmp users usr var work \
                       workspace workspaces www";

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
    let repo = repo.and_then(project::of_remote);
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
        RouteKind::Remote => project::of_remote(&route.pattern).unwrap_or_default(),
    };
    Ok(GlobBuilder::new(&pattern).literal_separator(true).build()?.compile_matcher())
}

#[cfg(test)]
mod tests {
    use super::*;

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
