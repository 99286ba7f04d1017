//! Splitting text in any script into the terms by which notes are searched and compared.

use std::collections::BTreeSet;

/// The words that are ignored. In a small vault they are too rare for the ranking to discount them.
const STOP_WORDS: &str =
    "a an and are as at be by for from in is it of on or that the this to was when with";

/// The share of their terms that two texts must have in common to count as similar.
const SIMILAR_PERCENT: usize = 80;

/// The distinct terms of a text, without stop words.
pub struct TermSet(BTreeSet<String>);

impl TermSet {
    pub fn from_text(text: &str) -> Self {
        let mut terms = BTreeSet::new();
        for_each_term(&text.to_lowercase(), |term| {
            terms.insert(term.to_owned());
        });
        terms.retain(|term| !STOP_WORDS.split(' ').any(|word| stem(word) == term));
        Self(terms)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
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

/// Calls `visit` with each term of a lower-case text. No term is empty.
///
/// A term is the stem of a word. In a script without spaces it is a pair of characters, or a
/// character that is a word by itself.
pub fn for_each_term<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) {
    let words = text.split(|character: char| !character.is_alphanumeric());
    for word in words.filter(|word| !word.is_empty()) {
        if word.is_ascii() {
            visit(stem(word));
        } else {
            for_each_term_in_mixed_word(word, &mut visit);
        }
    }
}

/// Splits a word that may mix scripts that have spaces with scripts that have none.
fn for_each_term_in_mixed_word<'a>(word: &'a str, visit: &mut impl FnMut(&'a str)) {
    // These are the offsets of the last character that was in a script without spaces.
    let mut previous_start = None;
    let mut previous_end = 0;
    for (start, character) in word.char_indices() {
        if !is_written_without_spaces(character) {
            continue;
        }
        let end = start + character.len_utf8();
        if previous_end < start {
            visit(stem(&word[previous_end..start]));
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
        visit(stem(&word[previous_end..]));
    }
}

/// Returns whether the character's script has no spaces, or joins particles to its words.
fn is_written_without_spaces(character: char) -> bool {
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

/// Removes common English endings, so that "cache", "cached" and "caching" are one term.
///
/// A search calls this for every word in the vault. Matching bytes is quicker than `strip_suffix`.
fn stem(word: &str) -> &str {
    let stem = match word.as_bytes() {
        [.., b's', b'i', b'n', b'g'] | [.., b's', b'e', b'd'] | [.., b's', b's'] => word,
        [stem @ .., b'i', b'n', b'g'] | [stem @ .., b'e', b'd'] | [stem @ .., b's']
            if stem.len() > 2 =>
        {
            &word[..stem.len()]
        }
        _ => word,
    };
    match stem.as_bytes() {
        [rest @ .., b'e'] if rest.len() > 2 => &stem[..rest.len()],
        _ => stem,
    }
}
