//! Tells English from other languages, by their commonest words and their letters. A prompt is
//! often a few words, and too short for a statistical detector.

use std::collections::HashSet;
use std::sync::LazyLock;

/// Only this many words of a text are looked at.
const MAX_WORDS: usize = 300;

static ENGLISH: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "about add after and are be before but can could does fix for from has have how if into is it \
     its make must never not of or our please should that the there these this to use we what when \
     where which why with without would you"
        .split(' ')
        .collect()
});

/// Articles, pronouns, prepositions and the like, unless they are also English words or common in
/// software. German, French, Spanish, Portuguese, Italian, Dutch, the Nordic languages, Polish, Czech,
/// Turkish, Indonesian and Russian are here.
static FOREIGN: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "aber alle auch auf aus bei beim bitte damit dann das dass dem den der des die diese diesen \
     dieser du durch ein eine einem einen einer es für gibt ich im immer ist jetzt kann kannst kein \
     keine mal mein meine mich mir mit muss müssen nach nicht nie noch nur oder schon sich sie sind \
     soll über um und uns vom von vor warum welche wenn werden wie wir wird wo zu zum zur \
     au aux avant avec ce ces cette dans de doit dois elle en est et faut il ils jamais je la le \
     les mais mes moi mon ne nous ou où pas peux pour pourquoi quand que quel quelle qui sans se \
     sont sur toujours tu un une vous \
     al como cómo con cuando debe del dónde el esta está este hay las los más nunca para pero por \
     puedes qué siempre sobre su una unos \
     ao da dos é em não nas nos pelo pode quando são sem sempre uma você \
     che degli dei della di gli nel nella perché puoi questo sono \
     aan altijd bij dat deze dit een het hoe ik maar moet naar niet nooit ook te van voor waarom \
     wordt zijn \
     att av det är er ett för hur ikke inte jag jeg med och og på til ska skal \
     czy dla dlaczego jak jest na nie się że jsou proč \
     bir bu için ile mi nasıl neden ve \
     apa bagaimana dan dari dengan ini itu ke saya tidak tolong untuk yang \
     а в для же и из к как мы на не но о по почему при с это что я"
        .split(' ')
        .collect()
});

/// False too for a text that gives no sign either way, such as `bump ruff`.
pub fn is_foreign(text: &str) -> bool {
    let (mut english, mut foreign, mut plain) = (0, 0, 0);
    for word in text.split_whitespace().take(MAX_WORDS) {
        let other_letters = word.chars().filter(|c| c.is_alphabetic() && !c.is_ascii()).count();
        // One short word, as in "the en locale", is too weak a sign by itself.
        match bare(word) {
            word if ENGLISH.contains(&*word) => english += 2,
            // In a script without spaces, one run holds several words.
            _ if other_letters > 0 => foreign += 2 + other_letters / 3,
            word if FOREIGN.contains(&*word) => foreign += if word.len() >= 5 { 2 } else { 1 },
            _ => plain += 1,
        }
    }
    foreign >= 2 && foreign > english && 4 * foreign >= plain
}

/// A text without those commonest words of other languages, which any two texts have in common.
pub fn without_foreign_stop_words(text: &str) -> String {
    let words = text.split_whitespace().filter(|word| !FOREIGN.contains(&*bare(word)));
    Vec::from_iter(words).join(" ")
}

/// An abbreviation such as `MIT` or `DER` keeps its capitals, and so is in neither list.
fn bare(word: &str) -> String {
    if word.chars().skip(1).any(char::is_uppercase) {
        return word.into();
    }
    word.trim_matches(|c: char| ".,;:!?¿¡()\"".contains(c)).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_prompts_are_told_by_their_small_words_and_their_letters() {
        for text in [
            "Bitte mypy aktualisieren",
            "pourquoi le build échoue ?",
            "añade un test para el proxy",
            "почему падает pytest",
            "修复登录页面的 bug",
        ] {
            assert!(is_foreign(text), "{text}");
        }
        for text in [
            "bump ruff",
            "add the de and es locales to the app",
            "rename café to coffee in the menu",
            "ls -la",
            "parse DER and MIT files",
            "MIT DoS",
            "remove en locale",
        ] {
            assert!(!is_foreign(text), "{text}");
        }
    }
}
