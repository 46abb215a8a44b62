// @ts-check
// Making reports, and opening them in Chromium with no network.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const { ULPMAP, CHROMIUM } = process.env;
const browser = await chromium.launch({ executablePath: CHROMIUM });

/** Where the program runs. */
export const folder = mkdtempSync(join(tmpdir(), "ulpmap-"));

/** Every error, dialog and request for another file, in any page.
 * @type {string[]} */
export const faults = [];

export function finish() {
  return browser.close().finally(() => rmSync(folder, { recursive: true }));
}

/** Runs the program, and gives its output. A broken bound is no failure.
 * @param {string[]} words */
export function ulpmap(...words) {
  const { status, stdout, stderr } = spawnSync(ULPMAP ? resolve(ULPMAP) : "ulpmap", words, {
    cwd: folder,
    encoding: "utf8",
  });
  if (status !== 0 && status !== 1) throw new Error(`ulpmap ${words.join(" ")}: ${stderr}`);
  return stdout;
}

/** The folders in results/ whose names fit.
 * @param {RegExp} pattern */
export function committed(pattern) {
  return readdirSync("results")
    .filter((name) => pattern.test(name))
    .map((name) => resolve("results", name));
}

/** Writes a report, and gives its path.
 * @param {string} name
 * @param {string[]} folders */
export function report(name, folders) {
  ulpmap("report", ...folders, "--out", name);
  return join(folder, name);
}

/** Opens a report, in place of the page that was open before.
 * @param {string} file
 * @param {string} hash
 * @param {import("playwright-core").BrowserContextOptions} options */
export async function open(file, hash = "", options = {}) {
  await Promise.all(browser.contexts().map((context) => context.close()));
  const page = await browser.newPage({ offline: true, viewport: { width: 1200, height: 1100 }, ...options });
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("dialog", (dialog) => (faults.push(dialog.message()), dialog.dismiss()));
  page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
  await page.goto(pathToFileURL(file).href + hash);
  return page;
}

/** Does what leads to another view, and waits until that is shown.
 * @param {Page} page
 * @param {() => Promise<unknown>} action */
export async function follow(page, action) {
  const old = await page.locator("main > *").first().elementHandle();
  await action();
  await page.waitForFunction((element) => !element?.isConnected, old);
}

/** Goes to a view, with the runs that are chosen.
 * @param {Page} page
 * @param {Record<string, string>} choices */
export function visit(page, choices) {
  const runs = new URLSearchParams(new URL(page.url()).hash.slice(1)).get("runs");
  const hash = `#${new URLSearchParams({ ...(runs && { runs }), ...choices })}`;
  return follow(page, () => page.evaluate((own) => (location.hash = own), hash));
}

/** Chooses the runs with these labels, as a reader does.
 * @param {Page} page
 * @param {string[]} labels */
export async function chooseRuns(page, ...labels) {
  await page.locator("#runs summary").click();
  await page.locator("#runs").getByRole("button", { name: "None" }).click();
  for (const label of labels) await page.locator("#runs label", { hasText: label }).locator("input").check();
  await page.keyboard.press("Escape");
}

/** The rows of a table, each with its cells by their headings.
 * @param {Page} page
 * @param {string} within
 * @returns {Promise<Record<string, string>[]>} */
export function rows(page, within = "main") {
  return page
    .locator(`${within} tbody tr`)
    .evaluateAll((all) =>
      all.map((row) =>
        Object.fromEntries([...row.children].map((cell) => [cell.getAttribute("data-name"), cell.textContent])),
      ),
    );
}
