//! A release build embeds the pages, and Cargo does not see by itself that they have new files.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("PROFILE").is_ok_and(|it| it == "release") {
        println!("cargo::rerun-if-changed=web/dist");
        if !std::path::Path::new("web/dist/index.html").exists() {
            println!(
                "cargo::warning=fleet will have no pages; `cargo xtask fleet --build` builds them too"
            );
        }
    }
}
