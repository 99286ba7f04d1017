//! Ranking the vault's notes for a query, by the BM25 formula.

use std::collections::HashMap;

use serde::Serialize;

use super::note::Note;
use super::terms::{TermSet, for_each_term};
use super::vault::Vault;
use crate::config::VAULT_FOLDER;

/// BM25's `k1`, which says how soon more occurrences of a term stop raising the score.
const SATURATION: f64 = 1.2;
/// BM25's `b`, which says how much a note's length lowers its score.
const LENGTH_WEIGHT: f64 = 0.75;
/// The weight of a term in a note's slug, title or tags.
const HEADING_WEIGHT: f64 = 2.0;
const BODY_WEIGHT: f64 = 1.0;

/// A note that a search found.
#[derive(Serialize)]
pub struct SearchHit {
    pub slug: String,
    pub title: String,
    /// The note's path from the project's root.
    pub path: String,
    pub verified: bool,
    /// The note's relevance. It can be compared only with other scores of the same search.
    pub score: f64,
    #[serde(skip)]
    pub body: String,
}

impl SearchHit {
    fn new(note: &Note, score: f64) -> Self {
        Self {
            slug: note.slug.clone(),
            title: note.title(),
            path: format!("{VAULT_FOLDER}/{}", note.path),
            verified: note.is_verified(),
            score,
            body: note.body().trim().to_owned(),
        }
    }
}

impl Vault {
    /// Returns at most `limit` notes that share a term with the query, with the best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<SearchHit> {
        let terms = TermSet::from_text(query);
        let query = SearchQuery::new(&terms);
        let notes = self.read_notes();
        let counts: Vec<TermCounts> = notes.iter().map(|note| query.count_in(note)).collect();
        let scorer = Bm25Scorer::new(&query, &counts);
        let mut ranked: Vec<(&Note, f64)> = notes
            .iter()
            .zip(counts.iter().map(|counts| scorer.score(counts)))
            .filter(|(_, score)| *score > 0.0)
            .collect();
        ranked.sort_by(|(_, left), (_, right)| right.total_cmp(left));
        ranked
            .into_iter()
            .take(limit)
            .map(|(note, score)| SearchHit::new(note, score))
            .collect()
    }
}

/// The terms of a query, prepared so that every term of every note can be looked up quickly.
struct SearchQuery<'a> {
    /// The index of each term in [`TermCounts::occurrences`].
    indexes: HashMap<&'a str, usize>,
    /// Whether any term starts with each byte. This saves hashing most of a note's terms.
    first_bytes: [bool; 256],
}

/// The weighted numbers of terms in one note.
struct TermCounts {
    /// The count of each term of the query.
    occurrences: Vec<f64>,
    /// The count of all the note's terms.
    length: f64,
}

impl<'a> SearchQuery<'a> {
    fn new(terms: &'a TermSet) -> Self {
        let mut first_bytes = [false; 256];
        for term in terms.iter() {
            first_bytes[first_byte(term)] = true;
        }
        Self {
            indexes: terms.iter().zip(0..).collect(),
            first_bytes,
        }
    }

    fn count_in(&self, note: &Note) -> TermCounts {
        let inline_tags = note.field("tags").unwrap_or_default();
        let heading = format!("{} {} {inline_tags}", note.slug, note.title());
        // Tags may also be written one to a line.
        let list_items: String = note
            .front_matter()
            .lines()
            .filter(|line| line.trim_start().starts_with("- ") && !line.contains(':'))
            .collect();
        let mut counts = TermCounts {
            occurrences: vec![0.0; self.indexes.len()],
            length: 0.0,
        };
        self.add_counts(&mut counts, &heading, HEADING_WEIGHT);
        self.add_counts(&mut counts, &list_items, HEADING_WEIGHT);
        self.add_counts(&mut counts, note.body(), BODY_WEIGHT);
        counts
    }

    fn add_counts(&self, counts: &mut TermCounts, text: &str, weight: f64) {
        for_each_term(&text.to_lowercase(), |term| {
            counts.length += weight;
            if self.first_bytes[first_byte(term)]
                && let Some(index) = self.indexes.get(term)
            {
                counts.occurrences[*index] += weight;
            }
        });
    }
}

fn first_byte(term: &str) -> usize {
    usize::from(term.as_bytes()[0])
}

/// What BM25 needs to know about all the notes in order to score one of them.
struct Bm25Scorer {
    average_length: f64,
    /// The inverse document frequency of each term of the query.
    rarities: Vec<f64>,
}

impl Bm25Scorer {
    fn new(query: &SearchQuery, notes: &[TermCounts]) -> Self {
        let total = notes.len() as f64;
        let rarity = |term: usize| {
            let matching = notes.iter().filter(|note| note.occurrences[term] > 0.0);
            let matching = matching.count() as f64;
            (1.0 + (total - matching + 0.5) / (matching + 0.5)).ln()
        };
        Self {
            average_length: notes.iter().map(|note| note.length).sum::<f64>() / total,
            rarities: (0..query.indexes.len()).map(rarity).collect(),
        }
    }

    fn score(&self, note: &TermCounts) -> f64 {
        let length_factor = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * note.length / self.average_length;
        let damping = SATURATION * length_factor;
        note.occurrences
            .iter()
            .zip(&self.rarities)
            .map(|(count, rarity)| rarity * count * (SATURATION + 1.0) / (count + damping))
            .sum()
    }
}
