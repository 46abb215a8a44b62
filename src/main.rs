/// It stands in for C's `malloc` too. MPFR allocates every number, and so proves an enclosure a quarter sooner.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    ulpmap::cli::main()
}
