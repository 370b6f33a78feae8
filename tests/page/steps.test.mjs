// Two members at once: what a step may act on, what its undo takes back, and what the page says of it.
// These steps make their own notes, so that they also run on a team server.
import assert from "node:assert/strict";
import {
  agree,
  asColleague,
  asMyself,
  asOperator,
  card,
  inspect,
  note,
  onPage,
  press,
  says,
  sees,
  stored,
  visit,
} from "./browser.mjs";

const statusOf = async (id) => (await stored(id)).status;

onPage("a note that a colleague has corrected is skipped, named and shown anew", "search", async (page) => {
  const [ports, hosts, users] = [
    await note("bulk", "The port is 80."),
    await note("bulk", "The host is alpha."),
    await note("bulk", "The user is web."),
  ];
  await visit(page, "search?project=bulk", "The port is 80");
  await page.getByLabel("Select all that are shown").check();
  await asColleague("update_memory", { id: ports, content: "The port is 8080." });
  await asColleague("forget_memory", { id: hosts });
  await press(page, "Forget");
  await agree(page);
  await says(page, "1 of 3 done");
  await says(page, "The port is 80.");
  await says(page, "The host is alpha.");
  await says(page, "changed by dev2 after it was shown");
  await card(page, "The port is 8080").waitFor();
  await inspect(page, "partly-done");
  assert.equal(await card(page, "8080").getByRole("checkbox").isChecked(), false);

  await page.reload();
  await press(page, "Undo: Forget");
  await says(page, "Undone");
  assert.deepEqual(await Promise.all([ports, hosts, users].map(statusOf)), ["active", "forgotten", "active"]);
});

onPage("no rating is cleared, or given, unseen", "search", async (page) => {
  const id = await note("rated", "Retries wait two seconds.");
  await visit(page, `note?id=${id}`, "Retries wait");
  await asColleague("rate_memory", { id, rating: "wrong", reason: "they wait five" });
  await press(page, "Confirm");
  await says(page, "has been rated wrong");
  await sees(page, "they wait five");
  assert.equal((await stored(id)).confirmed_by, undefined);
  assert.equal(await page.locator("[aria-pressed=true]").count(), 0, "the colleague's rating is not mine");

  await press(page, "Wrong");
  await asColleague("update_memory", { id, content: "Retries wait five seconds." });
  await agree(page);
  await says(page, "changed by dev2");
  assert.equal((await stored(id)).ratings, undefined);
});

onPage("the winner of a conflict takes the pin and the tags, of a rival that was shown", "search", async (page) => {
  const rule = await note("rivals", "Indent with tabs.", { pinned: true, tags: ["style"] });
  const rival = await note("rivals", "Indent with spaces.", { conflicts_with: rule });
  await visit(page, "attention?project=rivals", "Indent with tabs");
  await asColleague("update_memory", { id: rule, content: "Indent makefiles with tabs." });
  await press(page, "Keep the first");
  await says(page, "changed by dev2");
  await sees(page, "Indent makefiles");
  await press(page, "Keep the first");
  await says(page, "has replaced the other");
  const winner = await stored(rival);
  assert.deepEqual([winner.pinned, winner.tags, await statusOf(rule)], [true, ["style"], "superseded"]);

  await visit(page, `note?id=${rule}`, "has been replaced by");
  await press(page, "Restore");
  await says(page, "Restored");
  await page.keyboard.press("u");
  await says(page, "Undone: Restore");
  assert.equal((await stored(rule)).superseded_by, rival);

  await asColleague("update_memory", { id: rival, content: "Indent with four spaces." });
  await page.keyboard.press("u");
  await says(page, "someone has built on your step");
  assert.deepEqual([(await stored(rival)).content, await statusOf(rule)], ["Indent with four spaces.", "superseded"]);
});

onPage("two members' tags are merged", "search", async (page) => {
  const id = await note("tags", "The cache is per region.", { tags: ["a, b"] });
  await visit(page, `write?id=${id}`, "Who can read it");
  await page.getByLabel("Tags").fill("a, b\nmine");
  await asColleague("update_memory", { id, tags: ["a, b", "theirs"], content: "The cache is per zone." });
  await press(page, "Save");
  await sees(page, "dev2 has changed this note");
  await page.locator(".differences ins", { hasText: "theirs" }).waitFor();
  await inspect(page, "collision");
  await press(page, "Save");
  await says(page, "Saved");
  const { tags, content } = await stored(id);
  assert.deepEqual([tags, content], [["a, b", "theirs", "mine"], "The cache is per zone."]);
});

onPage("a private note is shared, and hidden again by the undo", "search", async (page) => {
  const { id } = (await asMyself("add_memory", { project: "own", content: "My plum recipe.", visibility: "private" }))
    .memory;
  const found = async () => (await asColleague("query_memories", { project: "own" })).results.length;
  await visit(page, `write?id=${id}`, "This note is private");
  await visit(page, `note?id=${id}`, "Your rating");
  await press(page, "Share");
  await agree(page);
  await says(page, "The team can read it");
  assert.equal(await found(), 1);
  await page.keyboard.press("u");
  await says(page, "Undone");
  assert.equal(await found(), 0);

  await asMyself("update_memory", { id, visibility: "team" });
  await page.reload();
  await press(page, "Make it private");
  await says(page, "Only you can read it");
  await page.keyboard.press("u");
  await sees(page, "your whole team can read it again");
  assert.equal(await found(), 0);
});

onPage("an undo keeps a colleague's rating, and the note that has replaced theirs", "search", async (page) => {
  const [id, theirs] = [
    await note("later", "Builds use the shared cache."),
    await note("later", "Builds use no cache."),
  ];
  await visit(page, `note?id=${id}`, "Your rating");
  await press(page, "Confirm");
  await says(page, "Confirmed");
  await asColleague("rate_memory", { id, rating: "wrong" });
  await page.keyboard.press("u");
  await says(page, "Undone");
  assert.equal((await stored(id)).ratings.wrong, 1);

  await asColleague("forget_memory", { id });
  await page.reload();
  await press(page, "Restore");
  await says(page, "Restored");
  await asColleague("update_memory", { id, supersedes: theirs });
  await page.keyboard.press("u");
  await says(page, "Not undone");
  assert.equal(await statusOf(id), "active");
});

onPage("a review waits, fails with its wording kept, is done, and is undone whole", "search", async (page) => {
  const [original, wording] = [
    "A hotfix is tagged from the release branch only",
    "Tag a hotfix on the release branch.",
  ];
  const id = await note("shop", original);
  await asOperator(`reconcile ${id}`);
  await visit(page, "attention?kind=proposal", original);
  await press(page, "Reject", card(page, original));
  await sees(page, "Reject is waiting");
  await page.keyboard.press("u");
  await says(page, "Undone");

  await asOperator("git checkout -qb BRANCH");
  await press(page, "Change and accept", card(page, original));
  await page.getByLabel("Wording").fill(wording);
  await page.locator("select[name=file]").selectOption("shop/AGENTS.md");
  await page.locator("select[name=heading]").selectOption("Rules > Releases");
  await inspect(page, "wording");
  await agree(page);
  await says(page, "waiting for the server");
  await asOperator("work");
  await says(page, "Change and accept: failed");
  await sees(page, "Your last accept failed");
  await inspect(page, "failed");
  assert.equal((await stored(id)).content, original);

  await asOperator("git checkout -q main");
  await press(page, "Change and accept", card(page, original));
  assert.equal(await page.getByLabel("Wording").inputValue(), wording);
  await agree(page);
  await says(page, "waiting for the server");
  await page.reload();
  await sees(page, "1 waiting");
  await asOperator("work");
  await says(page, "committed to shop/AGENTS.md");
  assert.match(await asOperator("git show BRANCH:AGENTS.md"), /## Releases\s+- Tag a hotfix/);

  await page.keyboard.press("u");
  await says(page, "waiting for the server");
  await asOperator("work");
  await says(page, "”: done");
  await card(page, original).waitFor();
  assert.equal((await stored(id)).content, original);

  await press(page, "Accept", card(page, original));
  await says(page, "waiting for the server");
  await asColleague("update_memory", { id, content: "A hotfix is tagged from main." });
  await asOperator("work");
  await says(page, "Its note has changed");
  await visit(page, "steps", "Failed");
  await inspect(page, "steps");
});
