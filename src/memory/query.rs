//! A text that the vault is searched for, as terms that can be looked up quickly.

use std::collections::{BTreeSet, HashMap};

use super::terms::{for_each_word, is_stop_word, is_written_without_spaces, stem};
use crate::util::text;

/// Words that any task or any failure may hold, whatever it is about.
const EVERYDAY_WORDS: &str = "add allow already also change create error exit fail fix get give \
    implement keep let make move need new put remove run set show support turn update use want \
    work write";
/// The weight of an everyday word. It can order notes, but never makes one relevant.
const EVERYDAY_WEIGHT: f64 = 0.01;
/// A term of fewer bytes than this weighs less, because short words have many meanings.
const FULL_WEIGHT_BYTES: f64 = 6.0;
/// One line of a longer text counts as at least this many terms, so that it needs several matches.
const MIN_LINE_TERMS: f64 = 8.0;
/// A text of nothing but everyday words counts as this many terms.
const MIN_TEXT_TERMS: f64 = 0.5;
/// Of a longer text, only this many bytes from each end are searched for.
const TEXT_END_BYTES: usize = 8000;

/// The terms of a search, and the files that it names.
pub struct SearchQuery {
    /// The weight of each term, by the term's index.
    pub weights: Vec<f64>,
    /// The whole text, and then each of its lines if it has several.
    pub passages: Vec<Passage>,
    /// The words that look like the path of a file.
    pub paths: BTreeSet<String>,
    /// The index of each term.
    indexes: HashMap<String, usize>,
    /// The result of each look-up so far, which saves stemming a word twice.
    known_words: HashMap<String, Option<usize>>,
    /// Whether any term starts with a pair of bytes. This rules out most words without hashing.
    prefixes: Vec<bool>,
}

/// A part of the query that is scored by itself.
pub struct Passage {
    /// The indexes of its terms.
    pub terms: Vec<usize>,
    /// What its matches are divided by, since a long text matches more by chance.
    pub divisor: f64,
}

impl SearchQuery {
    pub fn new(text: &str) -> Self {
        let text = text::head_and_tail(text, TEXT_END_BYTES, TEXT_END_BYTES);
        let mut query = Self {
            weights: Vec::new(),
            passages: Vec::new(),
            paths: paths_in(&text).map(str::to_owned).collect(),
            indexes: HashMap::new(),
            known_words: HashMap::new(),
            prefixes: vec![false; 1 << 16],
        };
        let everyday: BTreeSet<String> = EVERYDAY_WORDS.split_whitespace().map(stem).collect();
        let text = text.trim().to_lowercase();
        query.add_passage(&text, MIN_TEXT_TERMS, &everyday);
        if text.contains('\n') {
            for line in text.lines() {
                query.add_passage(line, MIN_LINE_TERMS, &everyday);
            }
        }
        query
    }

    fn add_passage(&mut self, text: &str, min_length: f64, everyday: &BTreeSet<String>) {
        let mut terms = BTreeSet::new();
        let mut length = 0.0;
        for_each_word(text, |word| {
            if is_stop_word(word) {
                return;
            }
            let term = self.add_term(word, everyday);
            if terms.insert(term) {
                // Pairs of characters overlap, so a text has more of them than it has words.
                let share = if word.starts_with(is_written_without_spaces) {
                    0.5
                } else {
                    1.0
                };
                length += self.weights[term] * share;
            }
        });
        self.passages.push(Passage {
            terms: terms.into_iter().collect(),
            divisor: f64::max(length, min_length).sqrt(),
        });
    }

    /// Returns the index of the word's term, which is added if it is new.
    fn add_term(&mut self, word: &str, everyday: &BTreeSet<String>) -> usize {
        let term = stem(word);
        self.prefixes[prefix(word)] = true;
        self.prefixes[prefix(&term)] = true;
        *self.indexes.entry(term).or_insert_with_key(|term| {
            self.weights.push(if everyday.contains(term) {
                EVERYDAY_WEIGHT
            } else {
                (term.len() as f64 / FULL_WEIGHT_BYTES).min(1.0)
            });
            self.weights.len() - 1
        })
    }

    /// Returns the index of each term that `text` uses, once for each use up to `max_uses`, and the
    /// number of words in `text`.
    pub fn terms_in(&mut self, text: &str, max_uses: usize) -> (Vec<usize>, usize) {
        let mut terms = Vec::new();
        let mut words = 0;
        for_each_word(&text.to_lowercase(), |word| {
            words += 1;
            if let Some(term) = self.find_term(word) {
                terms.push(term);
            }
        });
        terms.sort_unstable();
        let limited = terms
            .chunk_by(usize::eq)
            .flat_map(|uses| uses.iter().take(max_uses));
        (limited.copied().collect(), words)
    }

    /// Returns the index of the term that a lower-case word is a form of.
    fn find_term(&mut self, word: &str) -> Option<usize> {
        if !self.prefixes[prefix(word)] {
            return None;
        }
        if let Some(known) = self.known_words.get(word) {
            return *known;
        }
        let index = self.indexes.get(&stem(word)).copied();
        self.known_words.insert(word.to_owned(), index);
        index
    }

    /// Returns whether the text names this file, by its path or by the end of its path.
    pub fn names_file(&self, file: &str) -> bool {
        let ends_with = |path: &str, end: &str| {
            path.strip_suffix(end)
                .is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        self.paths
            .iter()
            .any(|path| ends_with(path, file) || ends_with(file, path))
    }
}

fn prefix(word: &str) -> usize {
    match word.as_bytes() {
        [] => 0,
        [first] => usize::from(*first),
        [first, second, ..] => usize::from(*first) | usize::from(*second) << 8,
    }
}

/// Returns the words of a text that have a slash or a dot inside them.
pub fn paths_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && !"/._-".contains(character))
        .map(|word| word.trim_start_matches("./").trim_end_matches(['.', '/']))
        .filter(|word| word.contains(['/', '.']))
}
