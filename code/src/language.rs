//! What a file's name says of its content.

use tree_sitter::{Parser, Tree};

/// A language that is parsed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Python,
    TypeScript,
    /// JavaScript too, of which it is a superset.
    Tsx,
    Go,
    Java,
    C,
    Cpp,
    CSharp,
    Ruby,
    Kotlin,
    Swift,
    Php,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Source(Language),
    /// A Jupyter notebook, of which only the code cells count.
    Notebook,
    /// Any other text that programs read, such as settings, scripts and other languages.
    Text,
    /// A document, a generated file or a picture. No name lives on in one.
    Inert,
}

const DOCUMENTS: &str = "md markdown mdx mdc txt rst adoc asciidoc org rdoc tex pod man 1 5 8";
const DOCUMENT_NAMES: &str = "readme changelog changes history news releases authors contributors license licence copying todo";
const NOT_WRITTEN_BY_HAND: &str = "lock sum map snap log patch diff po svg png jpg jpeg gif ico webp \
    pdf zip gz xz bz2 tar jar woff woff2 ttf otf mp3 mp4 so dll exe bin wasm";
const OTHER_TEXTS: &str = "json jsonc yaml yml toml ini cfg conf env xml sql proto graphql tf sh \
    bash zsh ps1 bat html css scss vue svelte astro ipynb scala dart lua ex exs erl hs zig \
    gradle cmake mk nix csproj properties service";

const OTHER_CODE: &str = "scala dart lua ex exs erl hs zig ml clj r jl pl m mm fs \
    groovy vue svelte html css scss sql proto graphql tf snap sh bash";

impl Language {
    /// By a file's extension, in lower case.
    pub fn of(extension: &str) -> Option<Self> {
        Some(match extension {
            "rs" => Self::Rust,
            "py" | "pyi" => Self::Python,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" | "js" | "jsx" | "mjs" | "cjs" => Self::Tsx,
            "go" => Self::Go,
            "java" => Self::Java,
            "c" => Self::C,
            // A header may be of either language, and C++ reads nearly all of C.
            "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => Self::Cpp,
            "cs" => Self::CSharp,
            "rb" | "rake" => Self::Ruby,
            "kt" | "kts" => Self::Kotlin,
            "swift" => Self::Swift,
            "php" => Self::Php,
            _ => return None,
        })
    }

    pub(crate) fn parse(self, text: &str) -> Option<Tree> {
        let grammar = match self {
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
            Self::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
            Self::Kotlin => tree_sitter_kotlin_ng::LANGUAGE,
            Self::Swift => tree_sitter_swift::LANGUAGE,
            Self::Php => tree_sitter_php::LANGUAGE_PHP,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).expect("the grammars are pinned with the parser");
        parser.parse(text, None)
    }

    pub(crate) fn is_c_or_cpp(self) -> bool {
        matches!(self, Self::C | Self::Cpp)
    }
}

impl FileKind {
    pub fn of(path: &str) -> Self {
        let path = path.to_lowercase();
        let name = path.rsplit('/').next().unwrap_or_default();
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let is_in = |folders| path.split('/').rev().skip(1).any(|it| is_among(folders, it));
        match Language::of(extension) {
            _ if stem.ends_with(".min") || stem.ends_with("-lock") => Self::Inert,
            _ if is_in("node_modules") => Self::Inert,
            Some(language) => Self::Source(language),
            None if stem == "cmakelists" || stem.starts_with("requirements") => Self::Text,
            None if is_among(DOCUMENTS, extension)
                || is_among(NOT_WRITTEN_BY_HAND, extension)
                || is_among(DOCUMENT_NAMES, stem)
                || is_in("changelog.d .changeset")
                || is_in("doc docs") && is_among("html htm ipynb", extension) =>
            {
                Self::Inert
            }
            None if extension == "ipynb" => Self::Notebook,
            None => Self::Text,
        }
    }
}

/// Whether a file is source code, also in a language that is not parsed. So are scripts and the
/// tests' data. Settings and build files are not.
pub fn is_code(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension).to_lowercase();
    let is_a_setting = path.contains(".config.") || path.ends_with(".gradle.kts");
    let is_test_data =
        path.split('/').any(|name| is_among("fixtures testdata __snapshots__", name));
    is_test_data
        || !is_a_setting && (Language::of(&extension).is_some() || is_among(OTHER_CODE, &extension))
}

/// Whether a word without a slash looks like a file's name, and not like `object.method`.
pub(crate) fn has_known_ending(word: &str) -> bool {
    match word.rsplit_once('.') {
        Some(("", name)) => name.len() > 2 && name.chars().all(|c| c.is_ascii_lowercase()),
        Some((_, extension)) => {
            Language::of(extension).is_some()
                || is_among(OTHER_TEXTS, extension)
                || is_among("md mdx rst txt lock mod", extension)
        }
        None => is_among("Makefile Dockerfile Containerfile Gemfile Rakefile Jenkinsfile", word),
    }
}

fn is_among(list: &str, word: &str) -> bool {
    !word.is_empty() && list.split(' ').any(|known| known == word)
}
