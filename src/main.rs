fn main() -> std::process::ExitCode {
    pragmatist::main()
}
