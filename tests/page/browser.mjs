// Opens the page in Chromium for a test, and fails the test on an error in the console or on a
// request to anywhere else. With SCREENSHOTS set to a folder, `inspect` saves a picture there.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { after, test } from "node:test";

const installed = (name) => createRequire(process.execPath)(`../lib/node_modules/${name}`);
const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await installed("playwright-core").chromium.launch({ executablePath });
after(() => browser.close());

export const ids = JSON.parse(process.env.NOTES);
export const WIDE = { width: 1280, height: 800 };
export const NARROW = { width: 375, height: 760 };

/** `steps` gets the page, already at `route`, and the list of complaints, which it may clear. */
export function onPage(name, route, steps, options = {}) {
  test(name, async () => {
    const context = await browser.newContext({ viewport: WIDE, reducedMotion: "reduce", ...options });
    context.setDefaultTimeout(30_000);
    const [page, complaints] = [await context.newPage(), []];
    const { origin } = new URL(process.env.PAGE);
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("request", (request) => request.url().startsWith(origin) || complaints.push(request.url()));
    await page.goto(`${process.env.PAGE}#/${route}`);
    await steps(page, complaints).finally(() => context.close());
    assert.deepEqual(complaints, []);
  });
}

/** Waits until some element that is shown has these words. */
export const sees = (page, words) => page.getByText(words).filter({ visible: true }).first().waitFor();

export const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();

/** Fails on a serious finding of axe-core, and on a view that is wider than the window. */
export async function inspect(page, name) {
  await page.waitForFunction(() => !document.querySelector("[aria-busy=true]"));
  await page.evaluate(installed("axe-core").source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  const described = serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${name}: ${id}: ${html}`));
  assert.deepEqual(described, []);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
}

/** Calls a tool as the colleague, through their own page. */
export async function asColleague(tool, given) {
  const { origin, searchParams } = new URL(process.env.COLLEAGUES_PAGE);
  const headers = { authorization: `Bearer ${searchParams.get("token")}` };
  const response = await fetch(`${origin}/api/${tool}`, { method: "POST", headers, body: JSON.stringify(given) });
  const reply = await response.json();
  assert.equal(reply.error, undefined);
  return reply;
}

export const stored = async (id) => (await asColleague("get_memory", { id })).memory;
