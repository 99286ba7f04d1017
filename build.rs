fn main() {
    // `include_dir!` does not tell cargo what it embeds.
    println!("cargo::rerun-if-changed=workflows");
    println!("cargo::rerun-if-changed=src/ui/templates");
}
