//! Scoring the vault's notes for a query, and deciding which of them are relevant.
//!
//! A note's score adds up the query's terms that it holds. A term counts for more if few notes have
//! it, and if the note has it in its title, in its tags, or several times. The scale does not depend on the query or on the size
//! of the vault, so one threshold says what is relevant.

use serde::Serialize;

use super::lesson::symptom_line;
use super::note::{Note, QuotedNote};
use super::query::SearchQuery;
use super::vault::Vault;
use crate::config::VAULT_FOLDER;

/// The least score of a relevant note. `tests/e2e/relevance.rs` measures what it lets through.
const RELEVANT_SCORE: f64 = 0.65;
/// What each use of a term in the body counts for. A use in the title or the tags counts for 1.
const BODY_WEIGHT: f64 = 0.5;
/// The most uses in the body that count.
const MAX_BODY_USES: usize = 3;
/// In a note with more tags than this, each counts for less.
const USUAL_TAG_WORDS: f64 = 5.0;
/// In a body with more words than this, each counts for less.
const USUAL_BODY_WORDS: f64 = 120.0;
/// What it counts for that the query names one of a note's `files`.
const FILE_WEIGHT: f64 = 0.8;
/// A smaller vault is treated as if it had this many notes. Two notes on one subject would
/// otherwise make its words look common.
const MIN_NOTE_COUNT: usize = 50;

/// A note that a search found.
#[derive(Serialize)]
pub struct SearchHit {
    pub slug: String,
    pub title: String,
    /// The note's path from the project's root.
    pub path: String,
    pub verified: bool,
    pub score: f64,
}

/// What one note has in common with a query.
struct NoteMatches {
    /// The index of each term that the note holds, with how much the note is about it.
    terms: Vec<(usize, f64)>,
    has_file: bool,
}

impl Vault {
    /// Returns at most `limit` notes that have anything in common with the query, the best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<SearchHit> {
        let notes = self.read_notes();
        let best = rank(&notes, query).into_iter().take(limit);
        best.map(|(note, score)| SearchHit {
            slug: note.slug.clone(),
            title: note.title(),
            path: format!("{VAULT_FOLDER}/{}", note.path),
            verified: note.is_verified(),
            score,
        })
        .collect()
    }

    /// Returns, for each query in turn, at most `limit` notes that are worth an agent's attention.
    pub fn relevant_notes(&self, queries: &[String], limit: usize) -> Vec<QuotedNote> {
        if queries.is_empty() || limit == 0 {
            return Vec::new();
        }
        let notes = self.read_notes();
        queries
            .iter()
            .flat_map(|query| rank(&notes, query).into_iter().take(limit))
            .filter(|(_, score)| *score >= RELEVANT_SCORE)
            .map(|(note, _)| note.quoted())
            .collect()
    }
}

/// Returns the notes that score anything, with their scores and the best first.
fn rank<'a>(notes: &'a [Note], text: &str) -> Vec<(&'a Note, f64)> {
    let mut query = SearchQuery::new(text);
    let matches: Vec<NoteMatches> = notes
        .iter()
        .map(|note| find_matches(&mut query, note))
        .collect();
    let mut notes_with_term = vec![0; query.weights.len()];
    for (term, _) in matches.iter().flat_map(|note| &note.terms) {
        notes_with_term[*term] += 1;
    }
    for (weight, count) in query.weights.iter_mut().zip(notes_with_term) {
        *weight *= rarity(count, notes.len());
    }
    let notes_with_file = matches.iter().filter(|note| note.has_file).count();
    let file_score = FILE_WEIGHT * rarity(notes_with_file, notes.len());
    let symptom = symptom_line(text) + "\n";

    let mut ranked = Vec::new();
    for (note, matches) in notes.iter().zip(&matches) {
        let mut score = best_passage_score(&query, matches);
        if matches.has_file {
            score += file_score;
        }
        // A note that was written for this very symptom is found, however plain its words are.
        if note.text.contains(&symptom) {
            score += 1.0;
        }
        if score > 0.0 {
            ranked.push((note, score));
        }
    }
    ranked.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    ranked
}

/// Returns BM25's inverse document frequency, scaled so that a term of only one note has 1.
fn rarity(matching: usize, total: usize) -> f64 {
    let total = total.max(MIN_NOTE_COUNT) as f64;
    let frequency = |matching: f64| ((total + 1.0) / (matching + 0.5)).ln();
    frequency(matching.max(1) as f64) / frequency(1.0)
}

fn find_matches(query: &mut SearchQuery, note: &Note) -> NoteMatches {
    let mut uses = Vec::new();
    // A slug mostly repeats the title, so the two are one field.
    let heading = format!("{} {}", note.slug, note.title());
    let (terms, _) = query.terms_in(&heading, 1);
    uses.extend(terms.into_iter().map(|term| (term, 1.0)));
    let (terms, words) = query.terms_in(note.list_text("tags"), 1);
    uses.extend(
        terms
            .into_iter()
            .map(|term| (term, dilution(words, USUAL_TAG_WORDS))),
    );
    let (terms, words) = query.terms_in(note.body(), MAX_BODY_USES);
    let body_weight = BODY_WEIGHT * dilution(words, USUAL_BODY_WORDS);
    uses.extend(terms.into_iter().map(|term| (term, body_weight)));

    uses.sort_by_key(|(term, _)| *term);
    let by_term = uses.chunk_by(|left, right| left.0 == right.0).map(|uses| {
        let count: f64 = uses.iter().map(|(_, weight)| weight).sum();
        // As in BM25, each further use adds less. One use in the title gives 1.
        (uses[0].0, 2.0 * count / (count + 1.0))
    });
    NoteMatches {
        terms: by_term.collect(),
        has_file: !query.paths.is_empty() && note.files().any(|file| query.names_file(file)),
    }
}

/// Returns what one word counts for in a field of this many.
fn dilution(words: usize, usual_words: f64) -> f64 {
    (usual_words / words as f64).min(1.0).sqrt()
}

fn best_passage_score(query: &SearchQuery, note: &NoteMatches) -> f64 {
    let scores = query.passages.iter().map(|passage| {
        let shared = note
            .terms
            .iter()
            .filter(|(term, _)| passage.terms.binary_search(term).is_ok());
        let sum: f64 = shared
            .map(|(term, strength)| query.weights[*term] * strength)
            .sum();
        sum / passage.divisor
    });
    scores.fold(0.0, f64::max)
}
