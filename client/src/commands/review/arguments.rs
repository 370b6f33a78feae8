//! The arguments of `review`, which are the same for an operator and for a member.

use clap::{Args, Subcommand};

const KINDS: [&str; 10] = [
    "documented",
    "new",
    "contradicted",
    "transient",
    "scope",
    "stale",
    "ignored",
    "conflict",
    "wrong",
    "exposed",
];
const VERDICTS: [&str; 4] = ["documented", "new", "contradicted", "transient"];

#[derive(Args)]
pub struct Review {
    #[command(subcommand)]
    pub command: Option<ReviewCommand>,
    /// Only this tenant's [default: every tenant's]
    #[arg(
        long = "tenant",
        alias = "role",
        global = true,
        value_name = "TENANT",
        value_delimiter = ','
    )]
    pub tenants: Vec<String>,
    /// Only the proposals of this run
    #[arg(long, global = true)]
    pub run: Option<String>,
    /// Only proposals with this verdict, guessed projects (`scope`), or notes with this doubt
    #[arg(long, global = true, value_parser = KINDS)]
    pub kind: Option<String>,
    /// Only notes that are in this project now
    #[arg(long = "in", global = true, value_name = "PROJECT")]
    pub within: Option<String>,
    /// Only notes that were written in or below such a folder
    #[arg(long, global = true, value_name = "GLOB")]
    pub path: Option<String>,
}

#[derive(Subcommand)]
pub enum ReviewCommand {
    /// Show the queue, and the branches that wait to be merged. This is the default
    List {
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
        page: u32,
    },
    /// Show items whole, with their evidence
    Show(Chosen),
    /// Apply proposals, confirm guessed projects, and keep notes that are in doubt
    Accept {
        #[command(flatten)]
        chosen: Chosen,
        /// Apply this verdict in place of the proposed one
        #[arg(long = "as", value_name = "VERDICT", value_parser = VERDICTS)]
        verdict: Option<String>,
        /// Reword the note of one proposal, and so its bullet
        #[arg(long, conflicts_with = "all")]
        text: Option<String>,
        /// Put the bullet at the end of this file, such as AGENTS.md, or under one of its headings
        #[arg(long, value_name = "FILE[#HEADING]")]
        to: Option<String>,
    },
    /// Turn down proposals, move notes with a guessed project to `general`, and forget those in doubt
    ///
    /// With `--all --kind conflict`, it forgets the older note of each conflict. An exposed note, one
    /// that supersedes a private note of yours, is made private.
    Reject(Chosen),
    /// Give notes with a guessed project their real one, or more tags
    Retag {
        #[command(flatten)]
        chosen: Chosen,
        #[arg(long, required_unless_present = "tags")]
        project: Option<String>,
        #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
        tags: Vec<String>,
    },
    /// Carry out what members have decided. On a team server, a timer does so every minute
    Work,
    /// Show what has been decided, by whom and on what evidence
    Log {
        #[arg(long, short = 'n', default_value_t = 50, value_parser = 1..=100_000)]
        limit: i64,
    },
}

#[derive(Args)]
pub struct Chosen {
    /// Proposals or notes, as `review` lists them
    #[arg(value_name = "ID", required_unless_present = "all", conflicts_with = "all")]
    pub ids: Vec<String>,
    /// All that `review` lists with the same filters. Notes in doubt need --kind
    #[arg(long)]
    pub all: bool,
}
