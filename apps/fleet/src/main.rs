fn main() -> std::process::ExitCode {
    fleet::commands::main()
}
