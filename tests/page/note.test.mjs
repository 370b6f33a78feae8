// Changing one note.
import assert from "node:assert/strict";
import { asColleague, ids, inspect, onPage, press, sees, stored } from "./browser.mjs";

onPage("each action changes the stored note", `note?id=${ids.stale}`, async (page) => {
  const act = async (button, said) => {
    await press(page, button);
    await sees(page, said);
    return stored(ids.stale);
  };
  assert.equal((await act("Confirm", "Confirmed that")).stale, undefined);
  assert.equal((await act("Undo", "Undone.")).stale.length, 1);
  assert.equal((await act("Pin", "Pinned. It opens")).pinned, true);
  assert.equal((await act("Helpful", "You rated it")).ratings.helpful, 1);
  await press(page, "Move");
  await page.getByRole("dialog").getByLabel("Project").fill("platform");
  await inspect(page, "dialog");
  await page.keyboard.press("Enter");
  await sees(page, "Moved to platform");
  assert.equal((await act("Forget", "This note is forgotten")).status, "forgotten");
  const restored = await act("Restore", "Restored.");
  assert.deepEqual([restored.status, restored.project], ["active", "platform"]);
});

onPage("a colleague's edit is shown, and not overwritten", `note?id=${ids.wrong}`, async (page) => {
  await press(page, "Edit");
  await page.getByLabel("Text, in Markdown").fill("The cart holds at most 50 items.");
  await asColleague("update_memory", { id: ids.wrong, content: "The cart holds at most 20 kinds of item." });
  await press(page, "Save");
  await sees(page, "dev2 has changed this note");
  await inspect(page, "collision");
  assert.match((await stored(ids.wrong)).content, /20 kinds/);
  await page.getByLabel("Text, in Markdown").fill("The cart holds at most 50 kinds of item.");
  await press(page, "Save mine as the next version");
  await page.locator(".history ins", { hasText: "50" }).waitFor();
  await page.locator(".history del", { hasText: "20" }).waitFor();
  await inspect(page, "history");
  assert.match((await stored(ids.wrong)).content, /50 kinds/);
});

onPage("unsaved text outlives an outage and a reload", `note?id=${ids.first}`, async (page, complaints) => {
  await press(page, "Edit");
  await page.getByLabel("Text, in Markdown").fill("Sessions expire after 45 minutes.");
  await page.context().setOffline(true);
  await press(page, "Save");
  await sees(page, "Offline.");
  await inspect(page, "offline");
  await page.context().setOffline(false);
  await page.reload();
  await press(page, "Save");
  await sees(page, "Saved.");
  assert.match((await stored(ids.first)).content, /45 minutes/);
  // The browser itself reports each request that the outage has failed.
  for (const complaint of complaints.splice(0)) assert.match(complaint, /ERR_INTERNET_DISCONNECTED/);
});
