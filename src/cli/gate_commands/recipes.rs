//! Reads the recipes of a Makefile or a justfile roughly, without running anything.

use super::project_folder::ProjectFolder;
use crate::util::text;

/// A variable's value may name another variable. This many such steps are followed.
const MAX_VARIABLE_DEPTH: usize = 3;
/// A line grows no further once it is this long.
const MAX_LINE_BYTES: usize = 10_000;

struct Recipe {
    names: Vec<String>,
    prerequisites: Vec<String>,
    lines: Vec<String>,
}

/// The recipes of one file.
pub struct RecipeFile {
    recipes: Vec<Recipe>,
    /// The name and the value of each variable.
    variables: Vec<(String, String)>,
}

impl RecipeFile {
    /// Reads the file that `program` would read in `folder`, if it is `make` or `just`.
    pub fn read(program: &str, folder: ProjectFolder) -> Option<Self> {
        // In `just`, only the first word before a colon is a name. The rest are parameters.
        let (file_names, max_names) = match program {
            "make" => (["GNUmakefile", "makefile", "Makefile"], usize::MAX),
            "just" => (["justfile", "Justfile", ".justfile"], 1),
            _ => return None,
        };
        let text = folder.read(folder.first_existing(&file_names)?)?;
        Some(Self::parse(&text.replace("\\\n", " "), max_names))
    }

    fn parse(source: &str, max_names: usize) -> Self {
        let mut recipes: Vec<Recipe> = Vec::new();
        let mut variables = vec![("MAKE".to_owned(), "make".to_owned())];
        for line in source.lines().filter(|line| !line.starts_with('#')) {
            if line.starts_with([' ', '\t']) {
                let command = line.trim_start_matches([' ', '\t', '@', '-', '+']);
                if let Some(recipe) = recipes.last_mut() {
                    recipe.lines.push(command.to_owned());
                }
            } else if let Some(variable) = parse_variable(line) {
                variables.push(variable);
            } else if let Some((head, rest)) = line.split_once(':') {
                let rest = rest.split('#').next().unwrap_or_default();
                let (prerequisites, command) = rest.split_once(';').unwrap_or((rest, ""));
                let names = head.trim_start_matches('@').split_whitespace();
                recipes.push(Recipe {
                    names: names.take(max_names).map(str::to_owned).collect(),
                    prerequisites: prerequisites.split_whitespace().map(Into::into).collect(),
                    lines: vec![command.to_owned()],
                });
            }
        }
        Self { recipes, variables }
    }

    pub fn has(&self, name: &str) -> bool {
        self.recipes_named(name).next().is_some()
    }

    /// Returns the commands of the recipes `names`, and of all that they depend on.
    pub fn commands(&self, names: &[String]) -> Vec<String> {
        let mut wanted = names.to_vec();
        let mut commands = Vec::new();
        let mut position = 0;
        while let Some(name) = wanted.get(position).cloned() {
            for recipe in self.recipes_named(&name) {
                commands.extend(recipe.lines.iter().map(|line| self.expand(line)));
                for prerequisite in &recipe.prerequisites {
                    if !wanted.contains(prerequisite) {
                        wanted.push(prerequisite.clone());
                    }
                }
            }
            position += 1;
        }
        commands
    }

    fn recipes_named(&self, name: &str) -> impl Iterator<Item = &Recipe> {
        let recipes = self.recipes.iter();
        recipes.filter(move |recipe| recipe.names.iter().any(|known| known == name))
    }

    fn expand(&self, line: &str) -> String {
        let mut line = line.to_owned();
        for _ in 0..MAX_VARIABLE_DEPTH {
            for (name, value) in &self.variables {
                if line.len() > MAX_LINE_BYTES || !line.contains(name) {
                    continue;
                }
                for (open, close) in [("$(", ")"), ("${", "}"), ("{{", "}}"), ("{{ ", " }}")] {
                    line = line.replacen(&format!("{open}{name}{close}"), value, 2);
                }
            }
        }
        line
    }
}

/// Reads a line such as `PYTHON ?= python3`.
fn parse_variable(line: &str) -> Option<(String, String)> {
    let (head, value) = line.trim_start_matches("export ").split_once('=')?;
    let name = head.trim_end_matches([':', '?', '+']).trim();
    let value = value.trim().trim_matches('"');
    text::is_identifier(&name.replace('-', "_")).then(|| (name.to_owned(), value.to_owned()))
}
