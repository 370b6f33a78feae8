// Working through the queue.
import assert from "node:assert/strict";
import { ids, inspect, onPage, press, sees, stored } from "./browser.mjs";

/** Presses keys once the queue has settled, and waits for what the page then says. */
async function type(page, keys, said) {
  await page.waitForFunction(() => document.querySelector(".concern") && !document.querySelector("[aria-busy=true]"));
  await page.keyboard.type(keys);
  await sees(page, said);
}

onPage("a conflict is side by side, and is settled and unsettled", "attention", async (page) => {
  const sides = page.locator(".sides .side-of");
  const [left, right] = [await sides.nth(0).boundingBox(), await sides.nth(1).boundingBox()];
  assert.ok(left.y === right.y && left.x < right.x);
  await type(page, "j1", "Settled.");
  assert.equal((await stored(ids.first)).status, "superseded");
  await type(page, "u", "Undone.");
  assert.deepEqual((await stored(ids.first)).conflicts, [ids.second]);
  await type(page, "a", "Settled.");
  assert.equal((await stored(ids.first)).conflicts, undefined);
});

onPage("a stale note is confirmed", "attention?kind=stale", async (page) => {
  await type(page, "ja", "Nothing needs attention");
  assert.equal((await stored(ids.stale)).confirmed_by, "dev1");
});

onPage("a wrong note is forgotten", "attention?kind=wrong", async (page) => {
  await type(page, "jr", "Forgotten.");
  assert.equal((await stored(ids.wrong)).status, "forgotten");
});

onPage("misfiled notes are moved together, and moved back", "attention?kind=scope", async (page) => {
  const projects = () => Promise.all(ids.misfiled.map(async (id) => (await stored(id)).project));
  const before = await projects();
  await type(page, "jxjx", "2 selected");
  await inspect(page, "bulk");
  await page.keyboard.press("m");
  await page.getByRole("dialog").getByLabel("Project").fill("accounts");
  await page.keyboard.press("Enter");
  await sees(page, "Settled 2 items");
  assert.deepEqual(await projects(), ["accounts", "accounts"]);
  await press(page, "Undo");
  await sees(page, "Undone.");
  assert.deepEqual(await projects(), before);
});

onPage("a proposal is rejected, taken back, and accepted in other words", "attention?kind=proposal", async (page) => {
  await type(page, "jr", "Reject is queued");
  await type(page, "u", "Undone.");
  await type(page, "c", "Wording");
  await page.getByLabel("Wording").fill("The canary rule, in other words.");
  await page.getByLabel("File, such as").fill("AGENTS.md");
  await page.keyboard.press("Enter");
  await sees(page, "Accept is queued");
  await inspect(page, "queued");
});
