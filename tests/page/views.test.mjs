// Reading: each view, the address, and what must never show or run.
import assert from "node:assert/strict";
import { NARROW, WIDE, asColleague, asOperator, ids, inspect, onPage, sees, visit } from "./browser.mjs";

const summary = (await asColleague("query_summaries", {})).results.find(({ visibility }) => visibility === "team");
/** Each view's route, and words that it shows once it has loaded. */
const VIEWS = {
  search: ["search?q=config", "Config files are read once"],
  note: [`note?id=${ids.stale}`, "seems to be load_config now"],
  markup: [`note?id=${ids.markup}`, "window.wasRun"],
  attention: ["attention", "it is 50 now"],
  sessions: ["sessions", "dev2"],
  session: [`session?id=${summary.id}`, "Its notes"],
  documents: ["documents?q=roll+back+a+release", "deploy --previous"],
  document: ["document?source=shop&path=docs/guide.md", "listens on port 5432"],
  graph: ["graph?start=src/config.py", "is named by"],
  write: [`write?replaces=${ids.wrong}`, "Replace this note"],
  rules: ["rules?project=ledger&moment=command&text=git+push+--force", "A guard stops this"],
  handoffs: ["handoffs", "Half of the totals"],
  told: ["told?session=one", "After an error"],
  steps: ["steps", "no step yet"],
  overview: ["overview", "Health by project"],
};

for (const [width, viewport] of Object.entries({ wide: WIDE, narrow: NARROW })) {
  for (const colorScheme of ["light", "dark"]) {
    const steps = async (page) => {
      for (const [name, [route, words]] of Object.entries(VIEWS)) {
        await visit(page, route, words);
        await inspect(page, `${name}-${width}-${colorScheme}`);
        assert.doesNotMatch(await page.content(), new RegExp(`marzipan|${ids.private}`), name);
      }
    };
    onPage(`every view, ${width} and ${colorScheme}`, "search", steps, { viewport, colorScheme });
  }
}

onPage("typing searches, filters narrow, and Back returns", "search", async (page) => {
  await page.keyboard.type("why do payment tests hang");
  await page.locator("a.excerpt").first().filter({ hasText: "FAKE_GATEWAY" }).waitFor();
  assert.match(page.url(), /^[^?]*#\/search\?q=why\+do/, "the token has left the address");
  await page.getByText("Why this rank").first().click();
  await sees(page, "Close in meaning");
  await page.getByRole("searchbox").press("ArrowDown");
  await page.keyboard.press("Enter");
  await sees(page, "Your rating");
  await page.goBack();
  assert.equal(await page.getByRole("searchbox").inputValue(), "why do payment tests hang");

  const filters = {
    "project=mobile": 3,
    "tag=payments": 2,
    "tag=%23payments": 2,
    "file=config.py": 2,
    "state=handoff": 1,
    [`q=${ids.wrong}`]: 1,
    "author=dev1": 6,
    "file=src": 2,
    "state=stale": 1,
    "state=pinned": 2,
  };
  for (const [filter, count] of Object.entries(filters)) {
    await page.goto(new URL(`/#/search?${filter}`, page.url()).href);
    await page.reload();
    await page.locator("a.excerpt").first().waitFor();
    assert.equal(await page.locator("a.excerpt").count(), count, filter);
  }
});

onPage("markup in a note is text, and asks for nothing", `note?id=${ids.markup}`, async (page) => {
  await sees(page, "<script>window.wasRun = true</script>");
  await sees(page, "#<i>tag</i>");
  const note = page.locator("section.note");
  assert.equal(await note.locator("script, img, iframe, svg, b, i, a[href^=javascript]").count(), 0);
  assert.equal(await page.evaluate(() => window.wasRun), undefined);
});

onPage("a colleague's private note is not found by its id or its words", `note?id=${ids.private}`, async (page) => {
  await sees(page, "This could not be loaded");
  await page.keyboard.press("/");
  await sees(page, "What your team");
  await page.keyboard.type("marzipan password hint");
  await page.waitForURL(/hint$/);
  await inspect(page, "weak-matches");
  assert.doesNotMatch(await page.locator("main .list").innerText(), /marzipan/);
});

onPage("the graph is followed from node to node", "graph?start=src/config.py", async (page) => {
  await page.locator("a.node", { hasText: "parse_config caches" }).click();
  await page.getByRole("link", { name: "Open the note" }).click();
  await sees(page, "Rename the config reader");
});

onPage("a section opens from a search of the documents", "documents", async (page) => {
  await page.keyboard.type("which port does staging use");
  await page.getByRole("link", { name: "Databases" }).click();
  await sees(page, "The whole document");
  await sees(page, "listens on port 5432");
});

onPage("a read-only member has no control that writes", "search", async (page) => {
  await asOperator("limit reader");
  await page.goto(await asOperator("serve reader"));
  await sees(page, "reading only");
  for (const name of ["search", "note", "attention", "rules"]) {
    await visit(page, ...VIEWS[name]);
    const controls = await page.locator("button:visible, a.button, input[type=checkbox]").allInnerTexts();
    assert.deepEqual(
      controls.filter((label) => !/^(Skip|Theme|Show)/.test(label)),
      [],
      name,
    );
  }
  await visit(page, "write", "You can only read");
});
