use super::*;

#[track_caller]
fn read(file: &str) -> (FrontMatter, &str) {
    let matter = FrontMatter::read(file).unwrap_or_else(|fault| panic!("{file:?}: {fault:?}"));
    let body = file[matter.body..].trim();
    (matter, body)
}

fn yaml(fields: &str) -> String {
    format!("---\n{fields}\n---\nbody")
}

fn warned_lines(matter: &FrontMatter) -> Vec<u64> {
    matter.warnings.iter().map(|warning| warning.line).collect()
}

#[track_caller]
fn check_refused(file: &str, line: u64, words: &str) {
    let fault = FrontMatter::read(file).err().unwrap_or_else(|| panic!("{file:?} was read"));
    assert!(fault.line == line && fault.message.contains(words), "{file:?}: {fault:?}");
}

#[test]
fn fields_are_read_in_each_language_flat_or_nested() {
    for file in [
        yaml("title: T\ntags: [a, 'b'] # comment\ndate: 2024-03-05 01:00:00 +0100"),
        yaml("Title: \"T\" # mine\nTAGS:\n- a\n- b\n\nDate: [[2024-03-05]]"),
        yaml("title:T\nlayout:post\nmetadata:\n\ttags:a, b\n\tdate:5 Mar 2024"),
        yaml("x: &x {tags: [a, b]}\n<<: *x\ntitle: >-\n  T\nparams: {date: 2024-3-5}"),
        yaml("globs: *.ts\ntitle: T\ntags: a,b\npaths:\n  - **/*.rs\ndate: March 5th, 2024"),
        "\n---  \ntitle: T\ntags: a\n...\n\n+++\ntags = ['b']\ndate = 2024-03-05\n+++\nbody".into(),
        "+++\ntitle = 'T'\ndate = 2024-03-05T00:00:00Z\n[taxonomies]\ntags = ['a', 'b']\n+++\nbody"
            .into(),
        "{\n\t\"title\": \"T\", \"tags\": [\"a\", \"b\"],\n\"date\": \"2024-03-05\",\n}\nbody"
            .into(),
        "{\"title\": \"T\", \"tags\": \"a, b\", \"date\": \"2024/03/05\"}\nbody".into(),
    ] {
        let (matter, body) = read(&file);
        assert_eq!((matter.title.as_deref(), body), (Some("T"), "body"), "{file}");
        assert_eq!(matter.tags, ["a", "b"], "{file}");
        assert_eq!(matter.occurred_at, "2024-03-05T00:00:00Z".parse().ok(), "{file}");
        assert!(!matter.is_private && matter.warnings.is_empty(), "{file}");
    }
}

#[test]
fn a_loose_value_is_kept_as_written() {
    for value in [
        "Why: speed",
        "It's so: see #12",
        "Fixed in #12 and #13",
        "[WIP] Faster",
        "\"Fast\" is a feature",
        "`make` first",
        "{{title}}",
        "1.10",
        "no",
    ] {
        let (matter, _) = read(&yaml(&format!("description: {value}\nname: N")));
        assert_eq!(matter.description.as_deref(), Some(value));
    }
    let (matter, _) = read(&yaml("description: |\n  a: b: c\n  ---\ntags: #a #b\nglobs: *.ts"));
    assert_eq!(matter.description.as_deref(), Some("a: b: c ---"));
    assert_eq!(matter.tags, ["#a", "#b"]);
}

#[test]
fn a_field_of_another_field_is_not_the_files() {
    let (matter, _) = read(&yaml("author: {name: X, email: x@y}\nimage:\n  title: I\n  date: ?"));
    assert_eq!((matter.name, matter.title, matter.author), (None, None, Some("X".into())));
}

#[test]
fn a_mark_in_any_block_and_at_any_depth_is_private() {
    let in_yaml = [
        "visibility: private",
        "visibility:private",
        "\"Visibility\" : 'PRIVATE' # mine",
        "visibility: >\n  private",
        "visibility: [private]",
        "visibility: private\nvisibility: team",
        "x: &p private\nvisibility: *p\nglobs: *.ts",
        "private: On",
        "a:\n  - b:\n      private: yes",
        "description: note: a colon\nmetadata:\n  type: user",
        "metadata:\n  type:user",
        "metadata: {type:user}",
    ];
    let others = [
        "+++\nvisibility = \"private\"\n+++\nbody",
        "+++\n[a.b]\nprivate = true\n+++\nbody",
        "{\n\"visibility\": \"private\", \"visibility\": \"team\"\n}\nbody",
    ];
    for block in in_yaml.map(yaml).into_iter().chain(others.map(String::from)) {
        for before in ["", "---\nvisibility: team\n---\n", "+++\n+++\n\n"] {
            let file = format!("{before}{block}");
            let (matter, body) = read(&file);
            assert!(matter.is_private && matter.warnings.is_empty() && body == "body", "{file}");
        }
        for before in ["---\ntitle: [\n---\n", "---\na: b\n---\n---\nc: d\n---\n"] {
            assert!(read(&format!("{before}{block}")).0.is_private, "{before}{block}");
        }
    }
}

#[test]
fn a_mark_outside_front_matter_is_private_with_a_warning() {
    for (file, line) in [
        ("# Title\n\nvisibility: private\n", 3),
        ("<!-- x -->\n---\ntype: user\n---\n", 3),
        ("---\ntitle: T\n---\nvisibility: private\n---\n", 4),
        ("```\nprivate: true\n```\n**Visibility:** Private", 4),
        (";;;\n\"private\": true,\n;;;", 2),
        ("visibility:: private", 1),
        ("---\nprivate: ja\n---\n", 2),
    ] {
        let (matter, _) = read(file);
        assert!(matter.is_private && warned_lines(&matter) == [line], "{file}");
    }
}

#[test]
fn talk_of_privacy_is_no_mark() {
    for file in [
        &yaml("visibility: Public\nprivate: false\ntitle: Private keys\ntype: user-guide"),
        "Set visibility: private to hide it.",
        "```yaml\n---\nvisibility: private\n---\n```",
        "Example:\n\n    private: true\n",
        "An account has\n\ntype: user",
        "---\nKeep private keys safe.\n---\nMore.",
    ] {
        let (matter, _) = read(file);
        assert!(!matter.is_private && matter.warnings.is_empty(), "{file}");
    }
}

#[test]
fn what_cannot_be_read_is_refused_if_it_mentions_privacy_and_is_otherwise_text() {
    let laughs: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    for (file, cause) in [
        (yaml("tags: [a, b\nKEY: private"), "cannot be read"),
        (yaml("title: \"open\nKEY: private"), "cannot be read"),
        (yaml("metadata: {KEY: private, a: b: c}\n}"), "cannot be read"),
        ("---\ntitle: T\n\nKEY: private\n\nbody".into(), "never closed"),
        ("+++\nKEY = private\n+++\nbody".into(), "cannot be read"),
        ("{\"title\": \"T\", \"KEY\": \"private\"\n\nbody".into(), "never closed"),
        (yaml(&format!("KEY: private\nx: {}", "y".repeat(70_000))), "64 KiB"),
        (yaml(&format!("KEY: private\nx:\n{}y", "- ".repeat(40))), "32 deep"),
        (yaml(&format!("KEY: private\na0: &a0 x\n{laughs}")), "aliases"),
    ] {
        let fault = FrontMatter::read(&file.replace("KEY", "visibility")).err().expect(&file);
        assert!(fault.message.contains(cause), "{file:.80}: {fault:?}");
        let file = file.replace("private", "value");
        let (matter, body) = read(&file);
        assert!(body == file && matter.warnings[0].message.contains(cause), "{file:.80}");
    }
    check_refused("---\na: b\n---\n\n+++\ntitle = 'T'\nprivate = yes\n+++\n", 7, "cannot be read");
    check_refused("---\ntype: user", 1, "never closed");
    check_refused(&yaml("metadata: type: user"), 2, "cannot be read");
    check_refused(&yaml("title: T\nvisibility: secret"), 3, "visibility secret");
}

#[test]
fn text_between_rules_is_kept() {
    for text in [
        "---\nSome words.\n---\nMore.",
        "---\nNote to self: rest\n---\nMore.",
        "---\n- a\n- b\n---",
        "{\"status\": 200}",
        "{{< note >}}",
        "no: fence",
    ] {
        for before in ["", "---\ntitle: T\n---\n"] {
            let file = format!("{before}{text}");
            let (matter, body) = read(&file);
            assert!(body == text && matter.warnings.is_empty(), "{file}");
        }
    }
    assert_eq!(read("---\na: b\n---\n---\nWarning: hot\n---").1, "---\nWarning: hot\n---");
}

#[test]
fn a_date_is_refused_or_warned_of_on_its_own_line() {
    check_refused(&format!("\n{}", yaml("title: T\ndate: 01/02/2024")), 4, "\"01/02/2024\" is amb");
    check_refused("+++\n\ndate = '01/02/2024'\n+++\n", 3, "is ambiguous");
    for date in
        ["{{date}}", "{{date}}T{{time}}", "<% tp.date.now(\"H: m\") %>", "YYYY-MM-DD", "TBD"]
    {
        let (matter, _) = read(&yaml(&format!("title: T\ndate: {date}")));
        assert!(matter.title.is_some() && warned_lines(&matter) == [3], "{date}");
    }
    let (matter, _) = read(&yaml("date: 2024-03-05\ndate: 2024-03-06"));
    assert_eq!(warned_lines(&matter), [3]);
}
