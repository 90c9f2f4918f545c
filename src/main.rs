fn main() -> std::process::ExitCode {
    gap_loop::cli::main()
}
