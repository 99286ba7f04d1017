//! The manual's examples are real.

use std::path::Path;

use crate::sandbox::Sandbox;

#[test]
fn every_workflow_and_config_in_the_manual_passes_check() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let mut checked = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        for (language, source) in text.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
            let file = match language {
                "yaml" if source.contains("states:") => ".loop/workflows/example.yaml",
                "kdl" => ".loop/workflows/example.kdl",
                "json" if source.contains("\"gates\"") || source.contains("\"agents\"") => ".loop/config.json",
                _ => continue,
            };
            Sandbox::new()
                .write(".loop/rubrics/code.md", "1. A")
                .write(file, source)
                .run(&["check"])
                .exits(0)
                .says("0 warnings");
            checked += 1;
        }
    }
    assert!(checked >= 3);
}
