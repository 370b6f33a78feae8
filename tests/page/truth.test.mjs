// What is shown is what is stored: texts, documents, rules and counts.
import assert from "node:assert/strict";
import {
  asColleague,
  asMyself,
  card,
  ids,
  inspect,
  note,
  onPage,
  press,
  says,
  sees,
  settled,
  stored,
  visit,
} from "./browser.mjs";

onPage("no character of a note is lost", "search", async (page) => {
  const content =
    "Set 4*1024*1024 in pkg/__init__.py, skip **/node_modules/** and `a_b_c`.\n# No heading\n\n    ~~x~~\n```\n*y*\n```";
  const id = await note("texts", content);
  await visit(page, `note?id=${id}`, "Your rating");
  assert.equal(await page.locator(".verbatim").textContent(), content);
  await visit(page, "search?project=texts", "Select all");
  assert.equal(await page.locator(".excerpt").textContent(), content.replace(/\s+/g, " "));
});

onPage("Hebrew that opens with a Latin word runs from the right", "search", async (page) => {
  const id = await note("texts", "Redis חייב לרוץ לפני הבדיקות, אחרת הן נתקעות");
  await visit(page, `note?id=${id}`, "Your rating");
  assert.equal(await page.locator(".verbatim > span").evaluate((line) => getComputedStyle(line).direction), "rtl");
});

onPage("a long text's changes are marked, and the rest is folded", "search", async (page) => {
  const middle = Array.from({ length: 40 }, (_, number) => `Line ${number} stays as it is.`).join("\n");
  const id = await note("texts", `本番は火曜日\n${middle}\nThe quokka is last.`);
  await asColleague("update_memory", { id, content: `本番は木曜日\n${middle}\n  The quokka is last.` });
  await visit(page, `note?id=${id}`, "unchanged lines");
  assert.deepEqual(await page.locator(".history :is(del, ins)").allTextContents(), ["火", "木", "  "]);
  await inspect(page, "folded");
  await visit(page, "search?q=quokka", "Why this rank");
  await page.locator(".excerpt mark", { hasText: "quokka" }).waitFor();
});

onPage("a section opens where it is", "documents?q=mount+the+quartz+volume", async (page) => {
  await page.getByRole("link", { name: "Server › Setup" }).click();
  await sees(page, "The whole document");
  await page.locator(".prose").waitFor();
  assert.doesNotMatch(await page.locator(".prose").innerText(), /toolchain/);
  await page.getByRole("link", { name: "the handbook" }).click();
  await sees(page, "listens on port 5432");
  await visit(page, "documents?q=zebra+backups", "#1 priority");
  await page.getByRole("link", { name: "#1 priority" }).click();
  await page.locator(".prose", { hasText: "zebra" }).waitFor();
  await visit(page, "document?source=shop&path=docs/setup.md", "Front matter");
  await visit(page, "document?source=shop&path=docs/listing.md", "Read on");
  const lines = await page.getByText(/^Lines/).innerText();
  await press(page, "Read on");
  await page.getByText(lines, { exact: true }).waitFor({ state: "detached" });
  assert.equal(await page.locator(".prose h3").count(), 1);
});

onPage("the graph has nothing for an unknown file, and opens a section", "search", async (page) => {
  await visit(page, "graph?start=lib/config_reader.py", "Nothing is linked to that");
  await visit(page, "graph?start=docs/guide.md", "Choose a node");
  await page.locator("a.node.section").first().click();
  await page.getByRole("link", { name: "Open the section" }).click();
  await sees(page, "Notes on this file");
});

onPage("a session's summaries each list their own notes", "search", async (page) => {
  for (const visibility of ["team", "private"]) {
    const summary = (await asColleague("query_summaries", {})).results.find((it) => it.visibility === visibility);
    if (!summary) continue;
    await page.goto(`${process.env.COLLEAGUES_PAGE}#/session?id=${summary.id}`);
    await page.locator(".list .card").first().waitFor();
    assert.equal(await card(page, "marzipan").count(), visibility === "private" ? 1 : 0);
  }
});

onPage("the overview has the counts of a known project", "overview?project=ledger", async (page) => {
  await sees(page, "5 of 8 sound");
  const [names, figures] = await Promise.all(
    ["dt", "dd"].map((part) => page.locator(`.figures ${part}`).allInnerTexts()),
  );
  assert.deepEqual(Object.fromEntries(names.map((name, place) => [name, figures[place]])), {
    "Active notes": "8",
    Sound: "62%",
    "New in 28 days": "7",
    "Uses in 28 days": "2",
    "Told in 28 days": "4",
    Heeded: "2",
    Fixed: "1",
    Ignored: "1",
  });
  await sees(page, "2 to review");
  const plotted = await page.getByRole("img", { name: "Whether it helps" }).getAttribute("aria-label");
  assert.match(plotted, /told 0, 0, 0, 4; heeded 0, 0, 0, 2; fixed 0, 0, 0, 1; ignored 0, 0, 0, 1/);
  const [helpful, noisy] = await page.locator(".rankings ol").allInnerTexts();
  assert.match(helpful, /forced push.*vault agent/s);
  assert.match(noisy, /^Be careful with entries/);
});

onPage("each kind of trigger is tried, in the project that is chosen", "rules?project=ledger", async (page) => {
  await card(page, "never floats").waitFor();
  await card(page, "forced push").waitFor();
  const brief = await page.locator("pre.told").last().textContent();
  await sees(page, `${Buffer.byteLength(brief).toLocaleString("en")} bytes`);
  assert.match(brief, /<team-memory>.*never floats/s);
  const trials = [
    ["command", "cd books && git push origin --force", "Its trigger `git push --force` matches"],
    ["error", "Error: vault is sealed", "Start the vault agent first"],
    ["path", "books/2026.csv", "Its trigger `books/*.csv` matches"],
    ["command", "git status", "The hook stays silent"],
    ["prompt", "Which encoding are the exports in?", "Exports are in UTF-8"],
  ];
  const trial = page.locator(".trial");
  for (const [moment, text, shown] of trials) {
    await trial.getByLabel("Try").selectOption(moment);
    await trial.getByLabel("Its text").fill(text);
    await trial.locator(".loaded").getByText(shown).first().waitFor();
  }
  await page.getByLabel("Project").selectOption("mobile");
  await trial.getByText("The hook stays silent").waitFor();
  await note("example.com/acme/api", "Ask before a deploy.", { commands: ["make deploy"], guard: true });
  await visit(page, "rules?project=example.com/acme/api&moment=command&text=make+deploy", "A guard stops this command");
});

onPage("a member rates what their own session was told", "told", async (page) => {
  await card(page, "Told 3 notes").getByRole("link").click();
  await press(page, "Helpful", card(page, "vault agent"));
  await says(page, "You rated it helpful");
  await settled(page);
  assert.equal(await card(page, "vault agent").locator("[aria-pressed=true]").innerText(), "Helpful");
  assert.equal((await stored(ids.ledger.fix)).ratings.helpful, 1);
  assert.deepEqual((await asColleague("list_told_sessions", {})).results, []);
});

onPage("the archive is listed, and an entry becomes a note", "search", async (page) => {
  await asMyself("add_memory", { project: "shop", content: "A turn about the linter.", tags: ["captured"] });
  await visit(page, "search?state=archive", "about the linter");
  await page.locator("a.excerpt").click();
  await press(page, "Make it a note");
  await says(page, "It is a note now");
  await page.goBack();
  await sees(page, "No note matches");
});

onPage("a colleague's private note is in no suggestion", "search", async () => {
  await note("shop", "See vault/walnut.py", { visibility: "private", tags: ["walnut"] });
  for (const kind of ["tag", "file"]) {
    const counts = await Promise.all([asMyself, asColleague].map((as) => as("suggest", { kind, text: "walnut" })));
    assert.deepEqual(
      counts.map(({ results }) => results.length),
      [0, 1],
      kind,
    );
  }
});
