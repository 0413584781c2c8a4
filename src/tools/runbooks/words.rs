//! Text to search terms: any script, folded in case and accents, and stemmed.

use std::collections::HashSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use schemars::JsonSchema;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// Words that questions are made of. They would match every runbook, and mean nothing.
const FILLER: &str = "a about after again ago all almost already also am an and another any anyone \
    anything anywhere are aren't as at be because been before being but by can can't cannot could \
    couldn't did didn't do does doesn't don't for from get gets getting go going got had has hasn't \
    have haven't hello help here hey hi how i i'm i've if in into is isn't it its just me might my \
    need no not now of on only or our out please really said say saying says seem seems should since \
    so some someone something still than thanks that the their them then there these they think this \
    those to too up us very want was wasn't we we're we've were what when where which who why will \
    with won't would you you're your";

macro_rules! languages {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
        #[serde(rename_all = "lowercase")]
        pub enum Language {
            #[default]
            $($name,)*
        }

        impl Language {
            pub(super) fn stemmer(self) -> Stemmer {
                Stemmer::create(match self {
                    $(Self::$name => Algorithm::$name,)*
                })
            }
        }
    };
}

languages! {
    English Arabic Danish Dutch Finnish French German Greek Hungarian Italian Norwegian Portuguese
    Romanian Russian Spanish Swedish Tamil Turkish
}

/// In the order of the text, with repeats.
pub fn terms(text: &str, language: Language) -> impl Iterator<Item = String> {
    let stemmer = language.stemmer();
    words(text).filter_map(move |word| term(word, &stemmer))
}

/// Words as they are written. `HighErrorRate` and `disk_full` also give their parts.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.unicode_words().flat_map(|word| {
        let is_plain = word.chars().skip(1).all(char::is_lowercase) || is_negation(word);
        let parts = if is_plain { Vec::new() } else { parts(word) };
        [word].into_iter().chain(parts)
    })
}

/// Cut at its apostrophe, `won't` would be a search for `won`.
fn is_negation(word: &str) -> bool {
    word.ends_with("n't") || word.ends_with("n’t")
}

fn parts(word: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for mut rest in word.split(['_', '.', ':', '\'', '’']) {
        while let Some(hump) = first_hump(rest) {
            let (part, after) = rest.split_at(hump);
            parts.push(part);
            rest = after;
        }
        parts.push(rest);
    }
    parts.retain(|part| part.len() > 1 && part.len() < word.len());
    parts
}

fn first_hump(word: &str) -> Option<usize> {
    let mut pairs = word.chars().zip(word.char_indices().skip(1));
    pairs.find_map(|(before, (offset, letter))| {
        (before.is_lowercase() && letter.is_uppercase()).then_some(offset)
    })
}

/// What a word is indexed under, unless it is filler.
pub fn term(word: &str, stemmer: &Stemmer) -> Option<String> {
    static FILLERS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());
    // Phones and Slack type a curly apostrophe, which the stemmer does not know.
    let lower = word
        .nfkc()
        .collect::<String>()
        .to_lowercase()
        .replace('’', "'");
    let bare = lower.trim_suffix("'s");
    if FILLERS.contains(bare) {
        return None;
    }
    let is_accent = |letter: &char| ('\u{300}'..='\u{36f}').contains(letter);
    Some(
        stemmer
            .stem(&lower)
            .nfd()
            .filter(|letter| !is_accent(letter))
            .collect(),
    )
}
