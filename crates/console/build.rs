fn main() {
    // Cargo cannot see what `include_dir!` reads.
    println!("cargo::rerun-if-changed=pages");
}
