//! Holds the imports in `src/` to the rows in `docs/architecture.md`, and forbids import cycles.

mod imports;

use std::collections::BTreeMap;
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

use imports::{ModulePath, SourceTree};

/// Reads the row of each top-level module from lines such as "| 4 | `engine/` | ... |".
fn documented_rows() -> BTreeMap<String, u32> {
    let page = std::fs::read_to_string("docs/architecture.md").unwrap();
    let mut rows = BTreeMap::new();
    for line in page.lines() {
        if let ["", row, module, ..] = line.split('|').map(str::trim).collect::<Vec<_>>()[..]
            && let Ok(row) = row.parse()
        {
            rows.insert(module.trim_matches(['`', '/']).to_owned(), row);
        }
    }
    rows
}

fn upward_imports(tree: &SourceTree, rows: &BTreeMap<String, u32>) -> Vec<String> {
    let row_of = |module: &ModulePath| module.first().map_or(u32::MAX, |name| rows[name]);
    tree.imports()
        .iter()
        .filter(|(from, to)| row_of(from) < row_of(to))
        .map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::")))
        .collect()
}

/// Returns the imports that are part of a cycle among the files and folders of any one folder.
fn imports_in_cycles(tree: &SourceTree) -> Vec<String> {
    let mut graph = DiGraph::<(), String>::new();
    let mut nodes = BTreeMap::new();
    for (from, to) in tree.imports() {
        // Inside the folder that holds both ends, a subfolder counts as one node. The folder's own
        // `mod.rs` is a node too, and the depth keeps it apart from the folder as a whole.
        let depth = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        let [source, target] = [&from, &to].map(|module| {
            let member = module[..module.len().min(depth + 1)].to_vec();
            *nodes
                .entry((depth, member))
                .or_insert_with(|| graph.add_node(()))
        });
        let label = format!("{} -> {}", from.join("::"), to.join("::"));
        graph.add_edge(source, target, label);
    }
    let groups = tarjan_scc(&graph);
    let is_in_cycle = |source, target| {
        groups
            .iter()
            .any(|group| group.contains(&source) && group.contains(&target))
    };
    graph
        .raw_edges()
        .iter()
        .filter(|edge| is_in_cycle(edge.source(), edge.target()))
        .map(|edge| edge.weight.clone())
        .collect()
}

fn sample_crate(files: &[(&str, &str)]) -> SourceTree {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    SourceTree::read(folder.path())
}

#[test]
fn the_architecture_page_lists_every_module() {
    let mut modules = SourceTree::read(Path::new("src"))
        .top_level_modules()
        .to_vec();
    modules.sort();
    assert_eq!(modules, Vec::from_iter(documented_rows().into_keys()));
}

#[test]
fn no_module_imports_from_a_higher_row() {
    let found = upward_imports(&SourceTree::read(Path::new("src")), &documented_rows());
    assert!(found.is_empty(), "upward imports:\n{}", found.join("\n"));
}

#[test]
fn there_are_no_import_cycles() {
    let found = imports_in_cycles(&SourceTree::read(Path::new("src")));
    assert!(found.is_empty(), "import cycles:\n{}", found.join("\n"));
}

#[test]
fn an_upward_path_inside_a_macro_is_found() {
    let tree = sample_crate(&[
        ("lib.rs", "mod high; mod low;"),
        ("high.rs", "pub const N: u8 = 1;"),
        ("low.rs", r#"fn f() { format!("{}", crate::high::N); }"#),
    ]);
    let rows = BTreeMap::from([("high".to_owned(), 1), ("low".to_owned(), 0)]);
    assert_eq!(upward_imports(&tree, &rows), ["low -> high"]);
}

#[test]
fn a_cycle_through_a_re_export_is_found() {
    let tree = sample_crate(&[
        ("lib.rs", "mod top;"),
        ("top/mod.rs", "mod a; mod b; mod c; pub use a::A;"),
        ("top/a.rs", "use super::b::B; use super::c::C;"),
        ("top/b.rs", "use super::A;"),
        ("top/c.rs", ""),
    ]);
    let expected = ["top::a -> top::b", "top::b -> top::a"];
    assert_eq!(imports_in_cycles(&tree), expected);
}
