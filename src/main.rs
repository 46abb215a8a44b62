fn main() -> std::process::ExitCode {
    // SAFETY: nothing has run yet.
    unsafe { ulpmap::exact::allocate_with_mimalloc() };
    ulpmap::cli::main()
}
