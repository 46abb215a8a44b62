// @ts-check
// The HTML report in Chromium, with no network. scripts/test-browser runs this.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const { ULPMAP = "ulpmap", CHROMIUM, PICTURE } = process.env;
const folder = mkdtempSync(join(tmpdir(), "ulpmap-"));
const browser = await chromium.launch({ executablePath: CHROMIUM });
after(() => browser.close().finally(() => rmSync(folder, { recursive: true })));

/** The report on some runs. Any error, dialog or request for another file is added to `faults`.
 * @param {string[]} runs */
async function open(runs) {
  const file = join(folder, "report.html");
  execFileSync(ULPMAP, ["report", ...runs, "--out", file], { stdio: "pipe" });
  const page = await browser.newPage({ offline: true, viewport: { width: 1100, height: 900 }, deviceScaleFactor: 1.5 });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("dialog", (dialog) => (faults.push(dialog.message()), dialog.dismiss()));
  page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  return { page, faults };
}

const toolkits = readdirSync("results").filter((name) => /^h100.*(12\.2|13\.0)-sm_90-default$/.test(name));
const { page, faults } = await open(toolkits.map((name) => join("results", name)));

test("a heading sorts the table by value, both ways", async () => {
  const column = async () => (await page.locator(".sortable td:nth-child(2)").allTextContents()).filter(Boolean).map(Number);
  const before = await column();
  await page.getByRole("button", { name: "worst ulp" }).click();
  assert.deepEqual(await column(), [...before].sort((a, b) => b - a));
  await page.getByRole("button", { name: "worst ulp" }).click();
  assert.deepEqual(await column(), [...before].sort((a, b) => a - b));
  assert.notDeepEqual(await column(), before);
});

test("a function leads to its map, with both runs and the bound drawn", async () => {
  await page.getByRole("link", { name: "asinhf", exact: true }).click();
  const section = page.locator("section:target");
  assert.match(await section.innerText(), /^asinhf.*documented 3 steps.*ulpmap eval asinhf 0x/s);
  const highest = async (/** @type {string} */ colour) => {
    const lines = await section.locator(`figure polyline[stroke="${colour}"]`).all();
    const tops = await Promise.all(lines.map((line) => line.evaluate((own) => own.getBoundingClientRect().top)));
    return { top: Math.min(...tops), count: lines.length };
  };
  const [older, newer, black] = [await highest("#0072B2"), await highest("#D55E00"), await highest("#000000")];
  assert.ok(older.count >= 4 && newer.count >= 4 && black.count > 60, "each run is in all four panels, beside the dashes");
  assert.ok(older.top < newer.top, "12.2 has the larger maximum");
  assert.equal(await section.getByRole("img", { name: "Histogram" }).locator("rect").count(), 6);
  if (PICTURE) await section.locator("figure").screenshot({ path: PICTURE });
});

test("the page needs nothing else, and has no error", () => assert.deepEqual(faults, []));

test("a subject's name stays text", async () => {
  const name = "x /* </pre></td><img src=x onerror=alert(1)><script>alert(2)</script> */";
  const run = join(folder, "run");
  execFileSync(ULPMAP, ["sweep", "--expr", name, "--ref", "x", "--on", "host", "--range", "1:1.001", "--out", run], { stdio: "pipe" });
  const own = await open([run]);
  assert.ok((await own.page.locator("h3").innerText()).startsWith(name));
  assert.deepEqual([await own.page.locator("img").count(), own.faults], [0, []]);
});
