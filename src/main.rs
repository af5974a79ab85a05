// isl and libclang make many small allocations. With `override`, this serves theirs too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pragmatist::main()
}
