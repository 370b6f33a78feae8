use super::*;
use crate::outline;

/// In each language: `Cart`, which extends `Base` where it can, with its method `total`; the
/// constant `LIMIT`; the local variable `scratch`; and `retired` in a comment.
const SAMPLES: [(&str, &str, &str); 13] = [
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
    (
        "a.kt",
        "const val LIMIT = 1 // retired\nclass Cart(val n: Int) : Base<Int>(n) {\n fun total(): Int {\n val scratch = 1\n }\n}\n",
        "class Cart > fun total",
    ),
    (
        "a.swift",
        "let LIMIT = 1 // retired\nstruct Cart: Base {}\nextension Cart {\n func total() -> Int { let scratch = 1 }\n}",
        "extension Cart > func total",
    ),
    (
        "a.php",
        "<?php\nconst LIMIT = 1; // retired\nclass Cart {\n use Base;\n function total() { $scratch = 1; }\n}",
        "class Cart > total",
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

#[test]
fn members_are_found_in_each_form_that_kotlin_swift_and_php_have() {
    for (path, text) in [
        ("a.kt", "class Cart(private val total: Int)\n"),
        ("a.kt", "object Cart {\n val total = 1\n}\n"),
        ("a.kt", "class Cart {\n companion object {\n fun total() = 1\n }\n}\n"),
        ("a.kt", "fun <T> Cart<T>.total(): Int = 1\n"),
        ("a.kt", "enum class Cart { total, other }\n"),
        ("a.swift", "class Cart { var total: Int { 1 } }"),
        ("a.swift", "enum Cart { case other, total }"),
        ("a.swift", "protocol Cart { func total() -> Int }"),
        ("a.swift", "protocol Cart { var total: Int { get } }"),
        ("a.php", "<?php trait Cart { private int $total = 1; }"),
        ("a.php", "<?php class Cart { function __construct(private int $total) {} }"),
        ("a.php", "<?php enum Cart { case total; }"),
    ] {
        let symbols = Symbols::of(path, text);
        let owners = Vec::from_iter(symbols.definitions_of("total").map(|it| it.owner.as_deref()));
        assert_eq!(owners, [Some("Cart")], "{text}");
    }
}

#[test]
fn a_fingerprint_changes_with_the_code_and_not_with_its_layout() {
    for (path, text, formatted, changed) in [
        (
            "a.py",
            "def f(a):\n  if a:\n    g('x' 'y', 0XA)\n    return a + 1",
            "def f(\n    a,\n):\n    \"\"\"Why.\"\"\"\n    if (a):  # so\n        g(\"xy\", 0xa)\n        return (\n a + 1)",
            "def f(a):\n  if a:\n    g('x' 'y', 0XA)\n  return a + 1",
        ),
        (
            "a.ts",
            "const f = a => { g({b: 'x'}); return (a + 1) * 2 }",
            "const f = (a) => {\n  g({ 'b': \"x\", }); /* so */\n  return (a + 1) * 2;\n};",
            "const f = a => { g({b: 'x'}); return a + 1 * 2 }",
        ),
        (
            "a.rs",
            "fn f() { match a { 1 => g(|x| x), _ => h } }",
            "/// Why.\nfn f() {\n match a {\n 1 => {\n g(|x| { x })\n }\n _ => h,\n }\n}",
            "fn f() { match a { 1 => g(|x| x), _ => h() } }",
        ),
        (
            "a.go",
            "package a\nfunc f() { g(1); h() }",
            "package a\nfunc f() {\n g(\n1,\n)\n h()\n}",
            "package a\nfunc f() { h(); g(1) }",
        ),
        (
            "a.swift",
            "class A {\nfunc f() { g() }\n}",
            "class A {\n@MainActor\nfunc f() { g() }\n}",
            "class A {\nfunc f() { h() }\n}",
        ),
        (
            "a.php",
            "<?php function f() { g(); }",
            "<?php function f() { \\g(); }",
            "<?php function f() { h(); }",
        ),
        ("a.kt", "fun f() = g(1)\n", "fun f() =\n g(\n 1, // so\n )\n", "fun f() = g(2)\n"),
        (
            "a.swift",
            "func f() { g(a: 1) }",
            "func f() {\n // so\n g(a: 1)\n}",
            "func f() { g(b: 1) }",
        ),
        (
            "a.php",
            "<?php function f() { if ($a) g('x'); }",
            "<?php function f()\n{\n if ($a) { g(\"x\"); }\n}",
            "<?php function f() { if (!$a) g('x'); }",
        ),
    ] {
        let of =
            |text| Symbols::of(path, text).definitions_of("f").next().unwrap().body.fingerprint;
        assert_eq!(of(text), of(formatted), "{path}");
        assert_ne!(of(text), of(changed), "{path}");
    }
}
