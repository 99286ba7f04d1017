//! Tests that the examples in the manual work.

use std::path::Path;

use crate::harness::TestProject;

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
        for (language, source) in text
            .split("\n```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| block.split_once('\n'))
        {
            let file = match language {
                "yaml" if source.contains("states:") => ".loop/workflows/example.yaml",
                "kdl" => ".loop/workflows/example.kdl",
                "json" if source.contains("\"gates\"") || source.contains("\"agents\"") => {
                    ".loop/config.json"
                }
                _ => continue,
            };
            TestProject::empty()
                .write(".loop/rubrics/code.md", "1. A")
                .write(file, source)
                .run(&["check"])
                .exits(0)
                .says("0 warnings");
            checked += 1;
        }
    }
    assert!(checked >= 4);
}

#[test]
fn the_tutorial_works_as_it_is_written() {
    let page = include_str!("../../docs/tutorial.md");
    let blocks = |language| {
        page.split("\n```")
            .skip(1)
            .step_by(2)
            .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
    };
    let [first, judge, cases] = blocks("yaml").collect::<Vec<_>>()[..] else {
        panic!("the tutorial has three pieces of YAML")
    };
    let project = TestProject::with_failing_gate();
    project
        .write_executable(
            &project.bin().join("loopcraft"),
            "exec \"$LOOPCRAFT\" \"$@\"",
        )
        .write_executable(&project.bin().join("make"), "sh tests/app.sh");
    let mut commands = blocks("sh");
    assert_eq!(
        project
            .write(".loop/workflows/fix.yaml", first)
            .sh(commands.next().unwrap()),
        blocks("text").next().unwrap()
    );
    let whole = first
        .replace("  - name: commit", &format!("{judge}\n  - name: commit"))
        .replace("[test]", "[test, review]");
    project
        .write(".loop/workflows/fix.yaml", &whole)
        .write(".loop/workflows/fix.test.yaml", cases);
    for command in commands {
        project.sh(command);
    }
    assert_eq!(project.commit_count(), 1);
}
