// Times each view in Chromium, from the change of the address until its list is drawn.
import { onPage, settled } from "./browser.mjs";

const questions = JSON.parse(process.env.QUESTIONS).slice(0, 20);
const search = (more) => questions.map((q) => `search?${new URLSearchParams({ q, ...more })}`);
const ROUTES = {
  "Search, by words": search({}),
  "Search, in a project and a tag": search({ project: "tenth-0", tag: "tag-0" }),
  "Search, the newest": Array(20).fill("search"),
  Attention: Array(20).fill("attention"),
  "Attention, in a project": Array(20).fill("attention?project=half"),
  Overview: Array(5).fill("overview"),
};

onPage("the views at scale", "steps", async (page) => {
  for (const [name, routes] of Object.entries(ROUTES)) {
    const times = [];
    for (const route of routes) {
      await page.evaluate(() => location.assign("#/steps"));
      await page.waitForTimeout(500);
      await settled(page);
      times.push(await page.evaluate(timeOf, route));
    }
    times.sort((a, b) => a - b);
    const [median, slowest] = [times[times.length >> 1], times.at(-1)].map(Math.round);
    console.log(`${name}: ${median} ms, and ${slowest} ms at most, of ${times.length}`);
  }
});

async function timeOf(route) {
  const start = performance.now();
  location.assign(`#/${route}`);
  const isDrawn = () => document.querySelector(".list .card, .figures") && !document.querySelector("[aria-busy=true]");
  do await new Promise(requestAnimationFrame);
  while (!isDrawn());
  return performance.now() - start;
}
