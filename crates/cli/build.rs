//! Notes where the library can be had, for the projects that `rainband new` makes: at the git URL
//! that cargo has fetched this source from, or else at its path.

use std::fs;
use std::path::Path;

use serde_json::json;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("it is in `crates`");
    // The keys of a dependency. TOML reads JSON's strings.
    let source = match fetched_from(root) {
        Some((url, revision)) => format!("git = {}, rev = {}", json!(url), json!(revision)),
        None => format!("path = {}", json!(root.join("crates").join("rainband"))),
    };
    println!("cargo::rustc-env=RAINBAND_SOURCE={source}");
    println!("cargo::rerun-if-changed=build.rs");
}

/// Cargo puts a checkout in `git/checkouts/NAME/REVISION`, and what it has fetched in `git/db/NAME`.
fn fetched_from(root: &Path) -> Option<(String, String)> {
    let repository = root.parent()?;
    let checkouts = repository
        .parent()
        .filter(|path| path.ends_with("git/checkouts"))?;
    let database = checkouts.with_file_name("db").join(repository.file_name()?);
    // Each line ends in the URL, after a tab or the word "of".
    let fetched = fs::read_to_string(database.join("FETCH_HEAD")).ok()?;
    let last = fetched.lines().next()?.rsplit('\t').next()?;
    let url = last.split_once("' of ").map_or(last, |(_, url)| url);
    Some((url.into(), root.file_name()?.to_str()?.into()))
}
