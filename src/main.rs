fn main() -> std::process::ExitCode {
    ulpmap::cli::main()
}
