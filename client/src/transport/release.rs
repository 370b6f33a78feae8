//! Compares the release that a server names in the handshake with this program's. Within one minor
//! version both sides read all that the other writes. Across two, a call may or may not work.

const OURS: &str = env!("CARGO_PKG_VERSION");

/// Says which side to upgrade, if they differ.
pub fn mismatch(server: &str) -> Option<String> {
    advice(OURS, server)
}

fn advice(client: &str, server: &str) -> Option<String> {
    let (ours, theirs) = (major_and_minor(client)?, major_and_minor(server)?);
    let step = match ours.cmp(&theirs) {
        std::cmp::Ordering::Equal => return None,
        std::cmp::Ordering::Less => "upgrade agent-memory on this machine",
        std::cmp::Ordering::Greater => "ask an operator to upgrade the server",
    };
    // Only the numbers are repeated, since the text may reach a model.
    let ((major, minor), (our_major, our_minor)) = (theirs, ours);
    Some(format!(
        "the server has agent-memory {major}.{minor} and this client has {our_major}.{our_minor}; {step}"
    ))
}

fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split('.').map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

#[cfg(test)]
mod tests {
    use super::advice;

    #[test]
    fn the_older_side_is_named() {
        assert_eq!(advice("0.2.0", "0.2.7"), None);
        assert!(advice("0.9.0", "0.10.0").unwrap().ends_with("on this machine"));
        assert!(advice("1.0.0", "0.10.3").unwrap().ends_with("upgrade the server"));
    }
}
