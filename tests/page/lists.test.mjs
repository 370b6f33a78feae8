// Working through the queue and a search.
import assert from "node:assert/strict";
import {
  agree,
  asColleague,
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

/** Presses keys once the list has settled, and waits for what the page then shows. */
async function type(page, keys, shown) {
  await page.locator(".cards > .card").first().waitFor();
  await settled(page);
  await page.keyboard.type(keys);
  await sees(page, shown);
}

const wrongNote = async (project, content) => {
  const id = await note(project, content);
  await asColleague("rate_memory", { id, rating: "wrong" });
  return id;
};

onPage("a conflict is side by side, and is settled and unsettled", "attention?project=shop", async (page) => {
  const sides = page.locator(".sides .side-of");
  const [left, right] = [await sides.nth(0).boundingBox(), await sides.nth(1).boundingBox()];
  assert.ok(left.y === right.y && left.x < right.x);
  await type(page, "j1", "has replaced the other");
  assert.equal((await stored(ids.first)).status, "superseded");
  await type(page, "u", "Undone");
  assert.deepEqual((await stored(ids.first)).conflicts, [ids.second]);
  await press(page, "Both are true");
  await says(page, "Both notes stay");
  assert.equal((await stored(ids.first)).conflicts, undefined);
});

onPage("a stale note is confirmed, and the count follows", "attention?kind=stale", async (page) => {
  const count = Number(await page.locator(".count:not(:empty)").innerText());
  await type(page, "ja", "Nothing needs attention");
  assert.equal((await stored(ids.stale)).confirmed_by, "dev1");
  await page.locator(".count", { hasText: `${count - 1}` }).waitFor();
});

onPage("misfiled notes are moved together, and moved back", "attention?kind=scope", async (page) => {
  const projects = () => Promise.all(ids.misfiled.map(async (id) => (await stored(id)).project));
  const before = await projects();
  await type(page, "jxjx", "2 selected");
  await inspect(page, "bulk");
  await page.keyboard.press("m");
  await page.getByRole("dialog").getByLabel("Project").fill("accounts");
  await page.keyboard.press("Enter");
  await says(page, "2 of 2 done");
  assert.deepEqual(await projects(), ["accounts", "accounts"]);
  await press(page, "Undo");
  await says(page, "Undone");
  assert.deepEqual(await projects(), before);
});

onPage("accepting all asks first, and says what it would do", "attention", async (page) => {
  await page.getByLabel("Select all that are shown").check();
  await press(page, "Accept or keep");
  await sees(page, "Commit it to the documentation in git: 1");
  await sees(page, "Settle a conflict by keeping both notes: 1");
  await inspect(page, "question");
  await press(page, "Cancel");
  assert.equal((await stored(ids.wrong)).version, 1);
});

onPage("each conflict and each note is in the queue once", "search", async (page) => {
  const common = "The fleet is sized for the peak of the last quarter. ".repeat(12);
  const a = await note("chain", `${common}It has nine machines.`);
  const b = await note("chain", `${common}It has four machines.`, { conflicts_with: a, pinned: true });
  await note("chain", "The fleet is one machine.", { conflicts_with: b });
  await asColleague("update_memory", { id: a, conflicts_with: b });
  await asColleague("rate_memory", { id: a, rating: "wrong", reason: "we shrank it" });
  await visit(page, "attention?project=chain", "The fleet is one machine");
  assert.equal(await page.locator(".concern").count(), 2);
  await page.locator(".differences :is(ins, del)", { hasText: "nine" }).waitFor();
  await sees(page, "Pinned");
  await inspect(page, "long-conflict");
});

onPage("a long queue keeps its length, its ticks, its place and the focus", "search", async (page) => {
  for (let number = 0; number < 65; number++) await wrongNote("long", `Shelf ${number} holds crate ${7 * number}.`);
  await visit(page, "attention?project=long", "Show more");
  const [cards, more] = [page.locator(".concern"), page.getByRole("button", { name: "Show more" })];
  await more.dblclick();
  await cards.nth(59).waitFor();
  await settled(page);
  assert.equal(await cards.count(), 60);
  await cards.nth(5).getByRole("checkbox").check();
  const next = await cards.nth(41).locator(".excerpt").innerText();
  await press(page, "Forget", cards.nth(40));
  await says(page, "Forgotten");
  await settled(page);
  const focused = () =>
    page.evaluate(() => document.activeElement.closest(".card")?.querySelector(".excerpt").textContent);
  assert.equal(await focused(), next);
  assert.ok((await cards.count()) >= 60 && (await cards.nth(5).getByRole("checkbox").isChecked()));

  await cards.nth(40).locator(".excerpt").focus();
  await page.waitForTimeout(100);
  const place = await page.evaluate(() => scrollY);
  await page.keyboard.press("Enter");
  await sees(page, "Your rating");
  await page.goBack();
  await sees(page, "1 selected");
  await settled(page);
  assert.deepEqual([await page.evaluate(() => scrollY), await focused()], [place, next]);
});

onPage("a double click forgets one note", "search", async (page) => {
  const twins = [await wrongNote("double", "The left valve leaks."), await wrongNote("double", "The rear pump hums.")];
  await visit(page, "attention?project=double", "The left valve");
  const box = await page.locator(".concern").getByRole("button", { name: "Forget" }).first().boundingBox();
  // Each click comes with the time at which it was made, however slow this machine is.
  const session = await page.context().newCDPSession(page);
  const start = Date.now() / 1000;
  for (const timestamp of [start, start + 0.3]) {
    for (const type of ["mousePressed", "mouseReleased"]) {
      await session.send("Input.dispatchMouseEvent", {
        type,
        x: box.x + 9,
        y: box.y + 9,
        button: "left",
        clickCount: 1,
        timestamp,
      });
    }
    await says(page, "Forgotten");
    await settled(page);
  }
  const states = await Promise.all(twins.map(async (id) => (await stored(id)).status));
  assert.deepEqual(states.sort(), ["active", "forgotten"]);
});

onPage("all that match a filter are tidied, and brought back", "search", async (page) => {
  const old = [];
  for (let number = 0; number < 25; number++)
    old.push(await note("tidy", `Route ${number} is deprecated.`, { tags: ["v1"] }));
  const other = await note("tidy", "The new routes are under /v2.");
  await visit(page, "search?project=tidy&tag=v1", "Route 24");
  await press(page, "Select all that match");
  await sees(page, "25 selected");
  await press(page, "Forget");
  await inspect(page, "tidy");
  await agree(page);
  await says(page, "25 of 25 done");
  await sees(page, "No note matches");
  assert.deepEqual([(await stored(old[0])).status, (await stored(other)).status], ["forgotten", "active"]);
  await page.keyboard.press("u");
  await card(page, "Route 24").waitFor();
});

onPage("an outage leaves no trace when it is over", "search", async (page, complaints) => {
  await settled(page);
  await page.context().setOffline(true);
  await visit(page, "overview", "Offline.");
  await page.context().setOffline(false);
  await press(page, "Try now");
  await sees(page, "Health by project");
  await page.getByLabel("Project").selectOption("ledger");
  assert.doesNotMatch(await page.locator(".content").innerText(), /Offline|could not be loaded/);
  // The browser itself reports each request that the outage has failed.
  for (const complaint of complaints.splice(0)) assert.match(complaint, /ERR_INTERNET_DISCONNECTED/);
});
