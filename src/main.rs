fn main() -> std::process::ExitCode {
    // SAFETY: nothing has run yet.
    unsafe { ulpmap::set_up_allocators() };
    ulpmap::main()
}
