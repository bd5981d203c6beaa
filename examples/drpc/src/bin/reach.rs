//! The reach of a URL: how many different users follow someone who has shared it.
//!
//! ```sh
//! cargo run --bin reach -- examples/drpc/follows.csv examples/drpc/shares.csv &
//! curl -d example.org/rain localhost:7246/drpc/reach
//! ```

use std::path::PathBuf;

use rainband::aggregate::distinct;
use rainband::{CallOutput, Text, files};
use serde::{Deserialize, Serialize};

/// Reads a follower graph, and then answers calls of `reach` until it is stopped.
#[derive(clap::Args)]
struct Files {
    /// CSV with the columns `user` and `follower`
    follows: PathBuf,
    /// CSV with the columns `url` and `user`
    shares: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
struct Follow {
    user: Text,
    follower: Text,
}

#[derive(Clone, Serialize, Deserialize)]
struct Share {
    url: String,
    user: Text,
}

fn main() -> std::process::ExitCode {
    rainband::main_with(|t, files: &Files| {
        let followers = t
            .source("follows", files::lines([&files.follows]).csv::<Follow>())
            .key_by(|follow| &follow.user)
            .persistent_aggregate(
                "followers",
                distinct(|follow: &Follow| follow.follower.clone()),
            );
        let sharers = t
            .source("shares", files::lines([&files.shares]).csv::<Share>())
            .key_by(|share| &share.url)
            .persistent_aggregate("sharers", distinct(|share: &Share| share.user.clone()));

        t.function("reach")
            .query("find-sharers", &sharers.queryable(), |url| url)
            .flat_map("each-sharer", each_user)
            .query("find-followers", &followers.queryable(), |sharer| sharer)
            .parallelism(2)
            .flat_map("each-follower", each_user)
            .parallelism(2)
            .distinct("once-each")
            .parallelism(2)
            .count("reached")
            .reply();
    })
}

fn each_user<K>((_, users): &(K, Option<Vec<Text>>), out: &mut CallOutput<'_, Text>) {
    users
        .iter()
        .flatten()
        .for_each(|user| out.emit(user.clone()));
}
