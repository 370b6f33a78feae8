// Opens the page in Chromium for a test, and fails the test on an error in the console or on a
// request to anywhere else. With SCREENSHOTS set to a folder, `inspect` saves a picture there.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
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
    context.setDefaultTimeout(Number(process.env.PATIENCE ?? 30_000));
    const [page, complaints] = [await context.newPage(), []];
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || complaints.push(request.url()));
    await page.goto(`${process.env.PAGE}#/${route}`);
    await page.locator("h1").waitFor();
    const explain = async (error) => {
      const shown = await page.locator(".content").innerText();
      throw new Error(`${error.stack}\n${complaints.join("\n")}\nThe page shows:\n${shown.slice(0, 1500)}`);
    };
    await steps(page, complaints)
      .catch(explain)
      .finally(() => context.close());
    assert.deepEqual(complaints, []);
  });
}

/** Waits until some element that is shown has these words. */
export const sees = (page, words) => page.getByText(words).filter({ visible: true }).first().waitFor();

/** Waits until nothing on the page is loading. */
export const settled = (page) => page.waitForFunction(() => !document.querySelector("[aria-busy=true]"));

/** By the keyboard, since the page drops a second click in the same place. */
export async function press(page, name, within = page) {
  await settled(page);
  await within.getByRole("button", { name, exact: true }).first().press("Enter");
}

/** Presses the button that says yes in the dialog that is open. */
export const agree = (page) => page.locator("dialog button.primary").press("Enter");

/** Waits until the page says this of what was just done. */
export const says = (page, words) => page.locator("#toasts").getByText(words).first().waitFor();

export async function visit(page, route, words) {
  await page.evaluate((hash) => location.assign(hash), `#/${route}`);
  await sees(page, words);
  await settled(page);
}

/** The card that has these words. */
export const card = (page, words) => page.locator(".cards > .card", { hasText: words });

/** Fails on a serious finding of axe-core, and on a view that is wider than the window. */
export async function inspect(page, name) {
  await settled(page);
  await page.evaluate(installed("axe-core").source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true });
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  const described = serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${name}: ${id}: ${html}`));
  assert.deepEqual(described, []);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
}

/** Calls a tool through a member's page. */
async function through(address, tool, given) {
  const { origin, searchParams } = new URL(address);
  const headers = { authorization: `Bearer ${searchParams.get("token")}` };
  const response = await fetch(`${origin}/api/${tool}`, { method: "POST", headers, body: JSON.stringify(given) });
  const reply = await response.json();
  assert.equal(reply.error, undefined);
  return reply;
}

export const asColleague = (tool, given) => through(process.env.COLLEAGUES_PAGE, tool, given);
export const asMyself = (tool, given) => through(process.env.PAGE, tool, given);

/** Has the colleague save a note, and gives its id. */
export const note = async (project, content, more) =>
  (await asColleague("add_memory", { project, content, ...more })).memory.id;

export const stored = async (id) => (await asMyself("get_memory", { id })).memory;

/** Has the test's Rust side do something on the server, and gives what that printed. */
export const asOperator = (errand) => text(connect({ path: process.env.DESK, allowHalfOpen: true }).end(errand));
