// Writing and changing one note.
import assert from "node:assert/strict";
import {
  agree,
  asColleague,
  asMyself,
  asOperator,
  card,
  ids,
  inspect,
  note,
  onPage,
  press,
  says,
  sees,
  stored,
  visit,
} from "./browser.mjs";

const text = (page) => page.getByLabel("Text", { exact: true });
const shownId = (page) => new URLSearchParams(page.url().split("?").pop()).get("id");

onPage("each action changes the stored note", `note?id=${ids.stale}`, async (page) => {
  const act = async (button, said, field, value) => {
    await press(page, button);
    if (field) {
      await page.getByRole("dialog").getByLabel(field).fill(value);
      await inspect(page, "dialog");
      await agree(page);
    }
    await says(page, said);
    return stored(ids.stale);
  };
  assert.equal((await act("Confirm", "Confirmed that")).stale, undefined);
  assert.equal((await act("Undo", "Undone")).stale.length, 1);
  assert.equal((await act("Helpful", "You rated it")).ratings.helpful, 1);
  await page.locator("[aria-pressed=true]", { hasText: "Helpful" }).waitFor();
  assert.equal((await act("Expiry", "It has expired", "last day", "2020-02-02")).expired, true);
  assert.equal((await act("Pin", "Pinned, but it has expired")).pinned, true);
  assert.equal((await act("Expiry", "no longer expires", "last day", "")).expires_at, undefined);
  await note("acme/gateway", "The gateway has a project of its own.");
  await act("Move", "Moved to acme/gateway", "Project", "gateway");
  assert.equal((await act("Forget", "Forgotten")).status, "forgotten");
  assert.equal((await act("Restore", "Restored")).status, "active");
  await press(page, "Move");
  await page.evaluate(() => location.assign("#/search"));
  await page.getByRole("dialog").waitFor({ state: "detached" });
});

onPage("a note is written with its triggers, and replaces a similar one", "write", async (page) => {
  const old = await note("shop", "The nightly backup starts at two in the morning.", { tags: ["backup"] });
  await text(page).fill("The nightly backup starts at four in the morning. Use password=hunter2hunter2x9");
  await card(page, "starts at two").getByLabel("Replace this note").check();
  await page.getByLabel("Commands").fill("make backup");
  await page.getByLabel("Guard").check();
  await inspect(page, "writing");
  await press(page, "Save");
  await says(page, "was masked");
  await sees(page, "Before commands");
  assert.equal(await page.evaluate(() => document.activeElement.id), "view");
  const saved = await stored(shownId(page));
  assert.deepEqual([saved.project, saved.tags, saved.guard], ["shop", ["backup"], true]);
  assert.equal((await stored(old)).superseded_by, saved.id);
  await press(page, "Undo");
  await says(page, "Undone");
  assert.deepEqual([(await stored(old)).status, (await stored(saved.id)).status], ["active", "forgotten"]);
});

onPage("several notes are replaced with one, and a private one stays private", "search", async (page) => {
  const add = async (content) =>
    (await asMyself("add_memory", { project: "mine", content, visibility: "private" })).memory.id;
  const old = [await add("I keep my drafts in a folder."), await add("That folder is named scratch.")];
  await visit(page, "search?project=mine", "named scratch");
  await page.getByLabel("Select all that are shown").check();
  await page.getByRole("link", { name: "Replace with one note" }).click();
  await text(page).fill("I keep my drafts in scratch.");
  await press(page, "Save");
  await sees(page, "Your rating");
  const saved = await stored(shownId(page));
  assert.deepEqual(
    [saved.visibility, (await stored(old[0])).superseded_by, (await stored(old[1])).superseded_by],
    ["private", saved.id, saved.id],
  );
});

onPage("what is typed during a slow save is kept", `write?id=${ids.wrong}`, async (page) => {
  const { promise: answered, resolve: answer } = Promise.withResolvers();
  await page.route("**/api/update_memory", (route) => answered.then(() => route.continue()));
  await text(page).fill("The cart holds at most 50 items.");
  await press(page, "Save");
  await sees(page, "Saving…");
  await text(page).fill("The cart holds at most 50 items, of any kind.");
  answer();
  await says(page, "is not saved yet");
  await press(page, "Save");
  await page.locator(".history ins", { hasText: "of any kind" }).waitFor();
  await inspect(page, "history");
});

onPage("a save into a note that has been replaced offers its successor", "search", async (page) => {
  const id = await note("shop", "Coupons last a week.");
  await visit(page, `write?id=${id}`, "Who can read it");
  await page.getByLabel("Tags").fill("coupons");
  const successor = await note("shop", "Coupons last a month.", { supersedes: id });
  await press(page, "Save");
  await sees(page, "This note has been replaced by");
  await press(page, "Take my changes to that note");
  await page.waitForURL(new RegExp(successor));
  await press(page, "Save");
  await says(page, "Saved");
  const { content, tags } = await stored(successor);
  assert.deepEqual([content, tags], ["Coupons last a month.", ["coupons"]]);
});

onPage("a history of more than a hundred versions is shown to its start", "search", async (page) => {
  const id = await note("shop", "The build number is 1.");
  for (let number = 2; number <= 103; number++) await asColleague("update_memory", { id, pinned: number % 2 === 0 });
  await visit(page, `note?id=${id}`, "Show earlier ones");
  for (let shown = 20; shown < 103; shown += 20) {
    await page
      .locator(".history li")
      .nth(shown - 1)
      .waitFor();
    await page.getByRole("button", { name: "Show earlier" }).press("Enter");
  }
  await sees(page, "Added by dev2");
  assert.equal(await page.locator(".history li").count(), 103);
});

onPage(
  "a draft outlives an outage, a discard, its tab and the program",
  `write?id=${ids.first}`,
  async (page, complaints) => {
    await text(page).waitFor();
    await page.context().setOffline(true);
    await text(page).fill("Sessions expire after 45 minutes.");
    await press(page, "Save");
    await sees(page, "Offline.");
    await inspect(page, "offline");
    await page.context().setOffline(false);
    await press(page, "Try now");
    await page.getByText("Not saved").waitFor({ state: "detached" });
    await press(page, "Discard");
    await says(page, "Discarded");
    await page.waitForFunction(() => sessionStorage.getItem("unsent") === "{}");
    await page.goto("about:blank");
    await asOperator("stop dev1");
    process.env.PAGE = await asOperator("serve dev1");
    await page.goto(`${process.env.PAGE}#/write`);
    await page.getByRole("link", { name: "after 45 minutes" }).click();
    await sees(page, "Edit the note");
    await press(page, "Save");
    await says(page, "Saved");
    assert.match((await stored(ids.first)).content, /45 minutes/);
    // The browser itself reports each request that the outage has failed.
    for (const complaint of complaints.splice(0)) assert.match(complaint, /ERR_INTERNET_DISCONNECTED/);
  },
);
