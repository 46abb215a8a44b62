fn main() -> std::process::ExitCode {
    // SAFETY: nothing has run yet.
    unsafe { ulpmap::memory::set_up() };
    ulpmap::cli::main()
}
