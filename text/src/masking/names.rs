//! What a name, such as `DB_PASSWORD_STAGING` or `secretName`, says about its value.

use super::randomness::{is_among, words};
use super::{MARK_START, Span, values};

/// The classes go from the surest sign of a secret to the faintest.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Class {
    /// A person chose it, so it may be a plain word: `DB_PASS`.
    Password,
    /// It is usually generated, but may be chosen: `JWT_SECRET`, `api_key`.
    Secret,
    /// It is generated, and the word has other uses: `token`, `secret`.
    Token,
    /// It is a secret if it is long and random: `STRIPE_KEY`, `signature`.
    Vague,
    /// It is more often an identifier, such as a hash or a UUID: `key`, `primary_key`.
    Faint,
}

pub struct Name {
    pub span: Span,
    pub class: Class,
}

const MAX_NAME_BYTES: usize = 100;

/// Every name that has a class contains one of these.
const STEMS: &[&str] = &[
    "pass", "pw", "secret", "token", "key", "cred", "auth", "sig", "sess", "salt", "pepper", "pat",
    "psk", "kennwort", "senha", "contrase", "hmac", "jwt", "bearer", "sonar",
];

/// "Password" in scripts other than Latin.
const TRANSLATIONS: &[&str] =
    &["密码", "密碼", "口令", "パスワード", "비밀번호", "пароль", "Пароль"];

/// After a secret's name, these words make it the name of a fact about the secret.
const ATTRIBUTES: &str = "name names id ids file files filename path dir directory folder url uri \
    endpoint host port arn ref refs reference ttl expiry expires expiration expired lifetime timeout \
    age length len size count limit min max policy type kind format algorithm alg method mode \
    header prefix suffix field column param parameter label hint prompt placeholder regex pattern \
    version provider manager store source location command cmd env var variable stdin fd required \
    enabled disabled rotation at date time interval issuer audience scope scopes hash hasher \
    encoder encoding encryption digest fingerprint checksum thumbprint error message description \
    template class namespace alias index usage spec schema username email domain \
    strength rules validity duration days seconds status state mount engine backend pair";

/// Before a secret's name, these words make it a setting or a reference.
const MODIFIERS: &str = "existing max min num has is no ask skip show hide require pull forgot";

/// Tokens that open nothing: they page through results, or come from a parser or a model.
const PLAIN_TOKENS: &str = "next page pagination continuation starting sync cursor idempotency \
    request change cancellation cancel eos bos pad unk sep cls mask stop start end design lock \
    forward backward sequence marker";

const SECRET_KEYS: &str = "api access secret private priv account master encryption signing sign \
    license licence app application auth client consumer shared subscription admin session crypto \
    aes hmac jwt webhook service deploy write ingest integration routing unseal recovery";

const PLAIN_KEYS: &str = "public pub publishable foreign sort partition range hash cache lock row \
    idempotency object s kms host gpg pgp tag unique dedup shard site issue project lookup";

/// Passes that are rounds of work or directives of a proxy.
const PLAIN_PASSES: &str = "first second third last next single multi one two render compiler \
    shadow forward backward test tests low high band fastcgi uwsgi grpc boarding by";

/// Words after which a name is as sure a sign as it was without them.
const VARIANTS: &str = "prod production staging stage stg dev development test qa uat local live \
    old new current previous primary secondary backup value text plain plaintext string str b \
    base hex ro rw admin root db default confirmation confirm v data";

/// The names in the text that have a class, in order.
pub fn find(text: &str, lower_case: &str) -> Vec<Name> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.' | 'ñ');
    let (mut names, mut end, mut previous) = (Vec::new(), 0, 0..0);
    while let Some(skipped) = text[end..].find(is_in_name) {
        let start = end + skipped;
        end = start + values::length_of(&text[start..], is_in_name);
        let span = start..start + text[start..end].trim_end_matches('.').len();
        let name = &lower_case[span.clone()];
        if (2..=MAX_NAME_BYTES).contains(&name.len())
            && STEMS.iter().any(|stem| name.contains(stem))
            && !text[..start].ends_with(MARK_START)
        {
            // In a label such as "API key" or "next token", the word before counts too.
            let is_label = matches!(name, "key" | "token" | "secret" | "pass")
                && &text[previous.end..start] == " ";
            let whole = &text[if is_label { previous.start } else { start }..span.end];
            let class = classify(whole).map(|class| match class {
                Class::Vague if is_label => Class::Faint,
                Class::Password if is_label => Class::Token,
                class => class,
            });
            names.extend(class.map(|class| Name { span, class }));
        }
        previous = start..end;
    }
    if !text.is_ascii() {
        let found = TRANSLATIONS.iter().flat_map(|word| text.match_indices(word));
        names.extend(
            found.map(|(at, word)| Name { span: at..at + word.len(), class: Class::Password }),
        );
        names.sort_by_key(|name| name.span.start);
    }
    names
}

/// The class of a name or a label, unless its value is no secret.
pub fn classify(name: &str) -> Option<Class> {
    if name.len() > MAX_NAME_BYTES {
        return None;
    }
    let words: Vec<_> = words(name)
        .filter(|word| word.starts_with(char::is_alphabetic))
        .map(str::to_lowercase)
        .collect();
    let before = |place: usize| place.checked_sub(1).map_or("", |place| words[place].as_str());
    let classes = words.iter().enumerate();
    let (class, place) = classes
        .filter_map(|(place, word)| Some((class_of(before(place), word)?, place)))
        .reduce(|surest, next| if next.0 <= surest.0 { next } else { surest })?;
    let suffixes = &words[place + 1..];
    if words[place.saturating_sub(2)..place].iter().any(|word| is_among(word, MODIFIERS))
        || suffixes.iter().any(|word| is_among(word, ATTRIBUTES))
    {
        return None;
    }
    let is_variant = |word: &String| is_among(word, VARIANTS);
    Some(match class {
        Class::Password | Class::Secret if !suffixes.iter().all(is_variant) => Class::Token,
        class => class,
    })
}

fn class_of(before: &str, word: &str) -> Option<Class> {
    let ends_with = |ends: &[&str]| ends.iter().any(|end| word.ends_with(end));
    let joined_to =
        |end: &str| word.strip_suffix(end).map(|it| if it.is_empty() { before } else { it });
    if ends_with(&["password", "passwd", "passphrase", "passwort", "passcode", "pwd"])
        || is_among(word, "pw psk kennwort senha contraseña dbpw rootpw bindpw")
        || TRANSLATIONS.contains(&word)
        || (before, word) == ("pass", "phrase")
    {
        Some(Class::Password)
    } else if let Some(owner) = joined_to("pass") {
        let is_joined = is_among(owner, "db ssh pg store key user admin root smtp ftp mysql my");
        match owner {
            "" => Some(Class::Token),
            _ if is_among(owner, PLAIN_PASSES) => None,
            _ if word == "pass" || is_joined || ends_with(&["storepass", "keypass"]) => {
                Some(Class::Password)
            }
            _ => None,
        }
    } else if let Some(owner) = joined_to("secret") {
        let is_chosen = is_among(owner, SECRET_KEYS) || is_among(owner, "cookie nextauth token");
        Some(if is_chosen { Class::Secret } else { Class::Token })
    } else if let Some(owner) = joined_to("token") {
        match owner {
            _ if is_among(owner, PLAIN_TOKENS) => None,
            _ if is_among(owner, "api access auth admin bot") => Some(Class::Secret),
            // AWS calls its idempotency keys client tokens.
            "client" => Some(Class::Faint),
            _ => Some(Class::Token),
        }
    } else if let Some(owner) = joined_to("key") {
        match owner {
            _ if is_among(owner, "api secret master encryption signing shared") => {
                Some(Class::Secret)
            }
            _ if is_among(owner, SECRET_KEYS)
                || ends_with(&["apikey", "accesskey", "secretkey"]) =>
            {
                Some(Class::Token)
            }
            _ if is_among(owner, PLAIN_KEYS) || word != "key" => None,
            "" | "primary" | "secondary" => Some(Class::Faint),
            _ => Some(Class::Vague),
        }
    } else if is_among(word, "credential credentials creds auth authorization bearer pat")
        || (before, word) == ("api", "keys")
        || (before, word) == ("sonar", "login")
    {
        Some(Class::Token)
    } else if is_among(word, "sig signature salt pepper hmac jwt jsessionid phpsessid") {
        Some(Class::Vague)
    } else {
        None
    }
}
