//! Benchmarks that time the real binary, each beside a baseline from the same run.
//!
//! Run them with `cargo bench [NAME…]`.

#[cfg(feature = "temporal")]
mod fleet;
mod harness;
mod landing;
mod scale;
mod speed;
mod suite;
mod ui;
mod watch;

fn main() {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let measures: &[(&str, fn())] = &[
        ("steps", speed::steps),
        ("sandbox", speed::sandbox),
        ("check", speed::check),
        ("task", speed::task),
        ("together", speed::judges_at_once),
        ("landing", landing::eight_items),
        ("large", speed::large_repository),
        ("hook", speed::idle_hook),
        ("line", speed::status_line),
        ("long", scale::long_run),
        ("watch", watch::idle_polls),
        ("ui", ui::pages),
        ("suite", suite::large_suite),
        ("states", scale::states),
        ("search", scale::search),
        ("checklist", scale::checklist),
        #[cfg(feature = "temporal")]
        ("fleet", fleet::fleet),
    ];
    for (_, measure) in measures
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        measure();
    }
}
