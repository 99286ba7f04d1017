//! Ranking notes by BM25, in any script.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Vault;
use super::note::Note;
use crate::config::VAULT_FOLDER;

const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
/// A word in a title or a tag counts this many times more.
const HEADING_WEIGHT: f64 = 2.0;
/// In a small vault these are not common enough for their frequency to discount them.
const FILLERS: &str =
    "a an and are as at be by for from in is it of on or that the this to was when with";

#[derive(Serialize)]
pub struct Hit {
    pub slug: String,
    pub title: String,
    pub path: String,
    pub verified: bool,
    pub score: f64,
    #[serde(skip)]
    pub body: String,
}

/// Scripts that are written without spaces, or with particles joined to the word.
fn is_unspaced(character: char) -> bool {
    matches!(u32::from(character), 0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3040..=0x30FF | 0x3400..=0x9FFF | 0xAC00..=0xD7AF | 0x20000..=0x2FA1F)
}

fn stem(word: &str) -> &str {
    let stem = ["ing", "ed", "s"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending))
        .filter(|stem| stem.len() > 2 && !stem.ends_with('s'))
        .unwrap_or(word);
    stem.strip_suffix('e')
        .filter(|stem| stem.len() > 2)
        .unwrap_or(stem)
}

/// Hands over each term of lower-case text: a word's stem, or in unspaced scripts each character and each pair.
fn each_term<'a>(text: &'a str, mut take: impl FnMut(&'a str)) {
    for word in text
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if word.is_ascii() {
            take(stem(word));
            continue;
        }
        let (mut spaced_from, mut previous) = (0, None);
        for (at, character) in word
            .char_indices()
            .filter(|(_, character)| is_unspaced(*character))
        {
            let end = at + character.len_utf8();
            match (spaced_from < at, previous) {
                (true, _) => take(stem(&word[spaced_from..at])),
                (false, Some(previous)) => take(&word[previous..end]),
                (false, None) => {}
            }
            // One Han character is a word; one syllable or letter of the others is not.
            if ('\u{3400}'..='\u{9fff}').contains(&character) || word.len() == character.len_utf8()
            {
                take(&word[at..end]);
            }
            (spaced_from, previous) = (end, Some(at));
        }
        if spaced_from < word.len() {
            take(stem(&word[spaced_from..]));
        }
    }
}

pub(super) fn terms(text: &str) -> BTreeSet<String> {
    let mut terms = BTreeSet::new();
    each_term(&text.to_lowercase(), |term| terms.extend([term.to_owned()]));
    terms.retain(|term| !FILLERS.split(' ').any(|filler| stem(filler) == term));
    terms
}

/// Whether two texts share nearly all their terms.
pub(super) fn are_alike(one: &BTreeSet<String>, other: &BTreeSet<String>) -> bool {
    let (small, large) = (one.len().min(other.len()), one.len().max(other.len()));
    small > 0 && small * 10 >= large * 8 && {
        let shared = one.intersection(other).count();
        shared * 10 >= (small + large - shared) * 8
    }
}

impl Vault {
    /// The best `most` notes that share a term with the query, best first.
    pub fn search(&self, query: &str, most: usize) -> Vec<Hit> {
        let wanted = terms(query);
        let places: std::collections::HashMap<&str, usize> =
            wanted.iter().map(String::as_str).zip(0..).collect();
        let mut starts = [false; 256];
        wanted
            .iter()
            .for_each(|term| starts[usize::from(term.as_bytes()[0])] = true);
        let count = |note: &Note| {
            let (mut counts, mut length) = (vec![0.0; wanted.len()], 0.0);
            let (front, body) = note.parts();
            let heading = format!(
                "{} {} {}",
                note.slug,
                note.title(),
                note.field("tags").unwrap_or_default()
            );
            let listed = front
                .lines()
                .filter(|line| line.trim_start().starts_with("- ") && !line.contains(':'))
                .collect::<String>();
            for (text, weight) in [
                (heading.as_str(), HEADING_WEIGHT),
                (&listed, HEADING_WEIGHT),
                (body, 1.0),
            ] {
                each_term(&text.to_lowercase(), |term| {
                    length += weight;
                    if starts[usize::from(term.as_bytes()[0])]
                        && let Some(place) = places.get(term)
                    {
                        counts[*place] += weight;
                    }
                });
            }
            (counts, length)
        };
        let notes = self.notes();
        let counted: Vec<(Vec<f64>, f64)> = notes.iter().map(count).collect();
        let total = notes.len() as f64;
        let average = counted.iter().map(|(_, length)| length).sum::<f64>() / total;
        let rarity = |term: usize| {
            let holding = counted
                .iter()
                .filter(|(counts, _)| counts[term] > 0.0)
                .count() as f64;
            (1.0 + (total - holding + 0.5) / (holding + 0.5)).ln()
        };
        let rarities: Vec<f64> = (0..wanted.len()).map(rarity).collect();
        let score = |(counts, length): &(Vec<f64>, f64)| {
            let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / average);
            counts
                .iter()
                .zip(&rarities)
                .map(|(count, rarity)| rarity * count * (SATURATION + 1.0) / (count + damping))
                .sum::<f64>()
        };
        let mut ranked: Vec<(f64, &Note)> = counted
            .iter()
            .map(score)
            .zip(&notes)
            .filter(|(score, _)| *score > 0.0)
            .collect();
        ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
        let hit = |(score, note): (f64, &Note)| Hit {
            slug: note.slug.clone(),
            title: note.title(),
            path: format!("{VAULT_FOLDER}/{}", note.name),
            verified: note.is_verified(),
            score,
            body: note.parts().1.trim().to_owned(),
        };
        ranked.into_iter().take(most).map(hit).collect()
    }
}
