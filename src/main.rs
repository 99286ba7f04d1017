fn main() -> std::process::ExitCode {
    loopcraft::main()
}
