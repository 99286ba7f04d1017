//! Splitting text in any script into the terms by which notes are searched and compared.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};

/// These stop words stay, because they turn a claim into its opposite.
const NEGATIONS: [&str; 2] = ["no", "not"];

/// The share of their terms that two texts must have in common to count as similar.
const SIMILAR_PERCENT: usize = 80;

/// The distinct terms of a text, without stop words. A term is the stem of a word.
#[derive(PartialEq)]
pub struct TermSet(BTreeSet<String>);

impl TermSet {
    pub fn from_text(text: &str) -> Self {
        let mut terms = BTreeSet::new();
        for_each_word(&text.to_lowercase(), |word| {
            if !is_stop_word(word) || NEGATIONS.contains(&word) {
                terms.insert(stem(word));
            }
        });
        Self(terms)
    }

    /// Returns whether the two sets share nearly all their terms.
    pub fn is_similar_to(&self, other: &Self) -> bool {
        let smaller = self.0.len().min(other.0.len());
        let larger = self.0.len().max(other.0.len());
        // The sizes alone rule out most pairs, and are quicker to compare than the terms.
        if smaller == 0 || smaller * 100 < larger * SIMILAR_PERCENT {
            return false;
        }
        let shared = self.0.intersection(&other.0).count();
        let union = smaller + larger - shared;
        shared * 100 >= union * SIMILAR_PERCENT
    }
}

/// Calls `visit` with each word of a lower-case text. No word is empty.
///
/// In a script without spaces, a word is a pair of characters, or a character that has a meaning
/// by itself.
pub fn for_each_word<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) {
    // A search passes the whole vault through here, so ASCII is split by its bytes.
    let bytes = text.as_bytes();
    let mut end = 0;
    while end < bytes.len() {
        let start = end;
        let mut is_ascii = true;
        while end < bytes.len() && matches!(bytes[end], b'a'..=b'z' | b'0'..=b'9' | 0x80..) {
            is_ascii &= bytes[end] < 0x80;
            end += 1;
        }
        if !is_ascii {
            for word in text[start..end].split(|character: char| !character.is_alphanumeric()) {
                split_mixed_word(word, &mut visit);
            }
        } else if start < end {
            visit(&text[start..end]);
        }
        end += 1;
    }
}

/// Splits a word that may mix scripts that have spaces with scripts that have none.
fn split_mixed_word<'a>(word: &'a str, visit: &mut impl FnMut(&'a str)) {
    // These are the offsets of the last character that was in a script without spaces.
    let mut previous_start = None;
    let mut previous_end = 0;
    for (start, character) in word.char_indices() {
        if !is_written_without_spaces(character) {
            continue;
        }
        let end = start + character.len_utf8();
        if previous_end < start {
            visit(&word[previous_end..start]);
        } else if let Some(pair_start) = previous_start {
            visit(&word[pair_start..end]);
        }
        // One Han character is a word, but one syllable or letter of the other scripts is not.
        let is_han = ('\u{3400}'..='\u{9fff}').contains(&character);
        if is_han || word.len() == character.len_utf8() {
            visit(&word[start..end]);
        }
        previous_start = Some(start);
        previous_end = end;
    }
    if previous_end < word.len() {
        visit(&word[previous_end..]);
    }
}

/// Returns whether the character's script has no spaces, or joins particles to its words.
pub fn is_written_without_spaces(character: char) -> bool {
    matches!(
        u32::from(character),
        0x0E00..=0x0EFF // Thai and Lao
            | 0x1000..=0x109F // Myanmar
            | 0x1780..=0x17FF // Khmer
            | 0x3040..=0x30FF // Hiragana and Katakana
            | 0x3400..=0x9FFF // Han
            | 0xAC00..=0xD7AF // Hangul
            | 0x20000..=0x2FA1F // rare Han
    )
}

/// Removes an English word's ending, so that "migrate" and "migrations" are one term.
pub fn stem(word: &str) -> String {
    Stemmer::new(Algorithm::English).stem(word).into_owned()
}

/// Returns whether a lower-case word is one such as "the", which says nothing of a text's subject.
pub fn is_stop_word(word: &str) -> bool {
    static STOP_WORDS: LazyLock<HashSet<&str>> =
        LazyLock::new(|| stop_words::get("en").iter().copied().collect());
    STOP_WORDS.contains(word)
}
