use super::*;
use crate::outline;

/// In each language: `Cart`, which extends `Base` where it can, with its method `total`; the
/// constant `LIMIT`; the local variable `scratch`; and `retired` in a comment.
const SAMPLES: [(&str, &str, &str); 10] = [
    (
        "a.rs",
        "const LIMIT: u8 = 1; // retired\ntrait Cart: Base {\n fn total() { let scratch = 1; }\n}",
        "trait Cart > fn total",
    ),
    (
        "a.py",
        "LIMIT = 1\nclass Cart(shop.Base, metaclass=M):\n  def total(self):\n    '''retired'''\n    scratch = 1",
        "class Cart > def total",
    ),
    (
        "a.js",
        "const LIMIT = 1; /* retired */\nclass Cart extends Base {\n total() { let scratch = 1 }\n}",
        "class Cart > total",
    ),
    (
        "a.ts",
        "export const LIMIT: number = 1 // retired\nexport class Cart<T> extends Base<T> {\n total(): void { const scratch = 1 }\n}",
        "class Cart > total",
    ),
    (
        "a.go",
        "package a\nconst LIMIT = 1 // retired\ntype Cart struct { *Base\n n int }\nfunc (c *Cart) total() { var scratch = 1 }",
        "func (Cart) total",
    ),
    (
        "A.java",
        "class Cart extends Base {\n static int LIMIT = 1; // retired\n int total() { int scratch = 1; }\n}",
        "class Cart > total",
    ),
    (
        "a.c",
        "#define LIMIT 1\n/* retired */\nstruct Cart { int (*total)(void); };\nchar *run(void) { int scratch = 1; }",
        "run",
    ),
    (
        "a.hpp",
        "#ifndef A\nconst int LIMIT = 1; // retired\nclass Cart : public Base<int> {\n int total() { int scratch = 1; }\n};\n#endif\n",
        "class Cart > total",
    ),
    (
        "A.cs",
        "namespace Shop {\nclass Cart : Base {\n const int LIMIT = 1; // retired\n int total() { var scratch = 1; }\n}\n}",
        "namespace Shop > class Cart > total",
    ),
    (
        "a.rb",
        "LIMIT = 1 # retired\nclass Cart < Shop::Base\n  def total\n    scratch = 1\n  end\nend",
        "class Cart > def total",
    ),
];

#[test]
fn each_language_gives_its_definitions_with_their_owners_and_bases() {
    for (path, text, _) in SAMPLES {
        let symbols = Symbols::of(path, text);
        let one = |name| {
            let found = symbols.definitions_of(name).next();
            found.unwrap_or_else(|| panic!("{path} has no {name}: {:?}", symbols.definitions))
        };
        assert_eq!(one("total").owner.as_deref(), Some("Cart"), "{path}");
        assert_eq!(one("Cart").bases.join(" "), if path == "a.c" { "" } else { "Base" }, "{path}");
        assert_eq!(symbols.assignments(&one("LIMIT").name).count(), 1, "{path}");
        assert!(symbols.definitions_of("scratch").next().is_none(), "{path}");
        assert!(symbols.names("scratch") && !symbols.names("retired"), "{path}");
    }
}

#[test]
fn each_language_is_outlined_by_its_items() {
    for (path, text, last_trail) in SAMPLES {
        let FileKind::Source(language) = FileKind::of(path) else { panic!("{path} is not parsed") };
        let marks = outline::marks(language, text);
        assert_eq!(marks.last().unwrap().trail.join(" > "), last_trail, "{path}");
        assert!(marks.is_sorted_by_key(|mark| mark.start), "{path}");
    }
}

#[test]
fn other_text_has_a_name_outside_its_comments_and_a_document_has_none() {
    let settings = Symbols::of("deploy.yaml", "# old_key\nnew_key: 1 # older_key\n");
    assert!(settings.may_define("new_key"));
    assert!(!settings.names("old_key") && !settings.names("older_key"));
    for document in ["README.md", "CHANGELOG", "docs/api.html", "changelog.d/12.bugfix"] {
        assert!(!Symbols::of(document, "new_key").names("new_key"), "{document}");
    }
}

#[test]
fn deep_nesting_overflows_no_stack() {
    let text = format!("x = {}1{}", "(".repeat(50_000), ")".repeat(50_000));
    assert_eq!(Symbols::of("a.py", &text).definitions.len(), 1);
}
