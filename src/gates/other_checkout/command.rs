//! Finds the paths outside the project's root that a shell command names.

use std::path::{Path, PathBuf};

/// These end a path inside a word, as in `PYTHONPATH=/a:/b` and `open('/a')`.
const SEPARATORS: &str = "=:;,&|()<>'\"`*?${}[]\n";
const HOME_SPELLINGS: [&str; 3] = ["~/", "$HOME/", "${HOME}/"];
/// How many levels of quoting are removed, as in `sh -c "sh -c '...'"`.
const MAX_DEPTH: usize = 4;

/// Returns every absolute path that `command` may name. Some of them are not paths at all.
pub(super) fn named_paths(command: &str, root: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let mut words = Vec::new();
    add_words(command, MAX_DEPTH, &mut words);
    let mut paths = Vec::new();
    for mut word in words {
        if let Some(home) = home {
            for spelling in HOME_SPELLINGS {
                word = word.replace(spelling, &format!("{}/", home.display()));
            }
        }
        for (start, _) in word.match_indices('/') {
            let (before, rest) = word.split_at(start);
            let is_short_option = before.len() == 2 && before.starts_with('-');
            let follows_separator = before.ends_with(|c| "=:,;&|(<>'\"`".contains(c));
            if before.is_empty() || is_short_option || follows_separator {
                paths.push(path_at_start(rest));
            }
        }
        if word.starts_with("../") {
            paths.push(root.join(path_at_start(&word)));
        }
    }
    paths
}

fn add_words(script: &str, depth: usize, words: &mut Vec<String>) {
    let split = shlex::split(script);
    for word in split.unwrap_or_else(|| script.split_whitespace().map(str::to_owned).collect()) {
        // A word with spaces is a script for another shell, unless it is a file's name.
        if depth > 0 && word.contains(char::is_whitespace) && !Path::new(&word).exists() {
            add_words(&word, depth - 1, words);
        }
        words.push(word);
    }
}

/// Cuts `text` at a separator. A folder's name may hold one, so the longest path that exists wins.
fn path_at_start(text: &str) -> PathBuf {
    let ends = text.match_indices(|c| SEPARATORS.contains(c));
    let ends = ends.map(|(end, _)| end).chain([text.len()]);
    let paths: Vec<&Path> = ends.map(|end| Path::new(&text[..end])).collect();
    let path = paths.iter().rfind(|path| path.exists()).or(paths.first());
    path.map(PathBuf::from).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths_in(command: &str) -> Vec<PathBuf> {
        named_paths(command, Path::new("/no/root"), Some(Path::new("/no/home")))
    }

    #[test]
    fn a_path_is_found_however_it_is_written() {
        for (command, path) in [
            ("cd /no/app&&make test", "/no/app"),
            ("(cd '/no/my app'; make)", "/no/my app"),
            ("make -C/no/app", "/no/app"),
            ("PYTHONPATH=lib:/no/app/src pytest", "/no/app/src"),
            ("pytest --rootdir=/no/app", "/no/app"),
            ("sh -c 'cd \"/no/my app\" && make'", "/no/my app"),
            ("python -c \"open('/no/app/a.py')\"", "/no/app/a.py"),
            ("cd ~/app && make", "/no/home/app"),
            ("cd \"${HOME}/app\"", "/no/home/app"),
            ("shellcheck /no/app/bin/*.sh", "/no/app/bin"),
            ("cd ../app", "/no/root/../app"),
            ("cd /no/app && echo it's", "/no/app"),
        ] {
            assert!(paths_in(command).contains(&path.into()), "{command}");
        }
    }

    #[test]
    fn a_relative_path_is_not_taken_for_an_absolute_one() {
        assert!(paths_in("./run tests/unit \"$PWD/src\" ${PWD}/lib $(pwd)/bin").is_empty());
    }
}
