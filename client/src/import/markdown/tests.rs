use super::*;

/// `expected` has the line and the content of each note. A warning has the content `warning`.
#[track_caller]
fn check(text: &str, expected: &[(u64, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("notes.md");
    std::fs::write(&file, text).unwrap();
    let notes = std::cell::RefCell::new(Vec::new());
    let found = |Place { line, .. }, item: Item| {
        notes.borrow_mut().push(match item {
            Err(Problem::Warning(_)) => (line, "warning".to_owned()),
            item => (line, item.unwrap()["content"].as_str().unwrap().to_owned()),
        });
        Ok(())
    };
    Reader::new(folder.path().into(), None, &found).read(&file, false).unwrap();
    let notes = notes.into_inner();
    assert_eq!(Vec::from_iter(notes.iter().map(|(line, text)| (*line, &**text))), expected);
}

#[test]
fn a_section_is_a_note_under_its_headings() {
    let text = "\u{feff}# Ops\r\n\r\n## Deploy\r\nRun:\r\n```\r\n# no heading\r\n```\r\n\
                ## Never on Fridays\r\n## C#\r\n\r\nOld.\r\n";
    let expected = [
        (4, "Ops > Deploy\n\nRun:\n```\n# no heading\n```"),
        (8, "Ops\n\nNever on Fridays"),
        (11, "Ops > C#\n\nOld."),
    ];
    check(text, &expected);
}

#[test]
fn no_text_is_lost_to_a_heading() {
    check("One\ntwo\n---\nText", &[(1, "One\n\nOne\ntwo\n---\nText")]);
    check("Alone\n---\n# A\nText", &[(1, "Alone"), (4, "A\n\nText")]);
    let broken = "---\ntitle: 'T\n# why\nowner: me\n---";
    let expected = [(2, "warning"), (1, broken), (7, "A\n\nText")];
    check(&format!("{broken}\n# A\nText"), &expected);
}

#[test]
fn a_picture_leaves_its_alt_text_and_the_lines_keep_their_numbers() {
    let data = format!("{}\n", "AAAA".repeat(19)).repeat(3000);
    let text = format!("![chart](data:image/png;base64,{data}==)\n# A\nText");
    check(&text, &[(1, "![chart]([omitted:image/png])"), (3003, "A\n\nText")]);
}

#[test]
fn steps_and_examples_stay_with_their_section() {
    let steps = "### Step 1: Tag\nTag it.\n#### On Windows\nWait.\n### Step 2: Push\nPush it.";
    let examples = "Use early returns.\n### ❌ Bad\n`if a { b }`";
    let text =
        format!("## Release\n{steps}\n## Style\n{examples}\n### Names\nShort ones.\n\n---\n");
    let (steps, examples) = (format!("Release\n\n{steps}"), format!("Style\n\n{examples}"));
    check(&text, &[(2, &steps), (9, &examples), (13, "Style > Names\n\nShort ones.")]);
}

#[test]
fn a_log_in_one_file_gives_a_note_for_each_decision() {
    let text = "# Log\nOurs.\n## ADR 1: Redis\nStatus: superseded by ADR 2\n\nUse Redis.\n\
                ## ADR 2: Valkey\nStatus: accepted\n\nUse Valkey.";
    let expected = [(7, "ADR 2: Valkey\n\nStatus: accepted\n\nUse Valkey."), (2, "Log\n\nOurs.")];
    check(text, &expected);
}

#[test]
fn steps_beside_another_section_are_one_note() {
    let text = "## Needs\nA key.\n## Step 1\nTag it.\n## Step 2\nPush it.\n## Later\nRest.";
    check(
        text,
        &[
            (2, "Needs\n\nA key."),
            (4, "Step 1\n\nTag it.\n## Step 2\nPush it."),
            (8, "Later\n\nRest."),
        ],
    );
}
