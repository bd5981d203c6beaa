//! Notes where the library can be had, for the projects that `rainband new` makes: beside this
//! package, at the git URL that cargo has fetched this source from, or else in this checkout.

use std::fs;
use std::path::Path;

use serde_json::json;

fn main() {
    let source = library_source(Path::new(env!("CARGO_MANIFEST_DIR")));
    println!("cargo::rustc-env=RAINBAND_SOURCE={source}");
    println!("cargo::rerun-if-changed=build.rs");
}

/// The keys of a dependency. TOML reads JSON's strings.
fn library_source(own: &Path) -> String {
    // Only `cargo package` writes this file.
    if own.join("Cargo.toml.orig").exists() {
        let library = own.with_file_name(concat!("rainband-", env!("CARGO_PKG_VERSION")));
        return format!("path = {}", json!(library));
    }
    let root = own.ancestors().nth(2).expect("it is in `crates`");
    match fetched_from(root) {
        Some((url, revision)) => format!("git = {}, rev = {}", json!(url), json!(revision)),
        None => format!("path = {}", json!(own.with_file_name("rainband"))),
    }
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
