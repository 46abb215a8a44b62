// @ts-check
// The HTML report in Chromium. scripts/test-browser runs this.
import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";
import { chooseRuns, committed, faults, finish, folder, follow, open, report, rows, ulpmap, visit } from "./pages.js";

/** @typedef {import("playwright-core").Page} Page */

after(finish);
afterEach(() => assert.deepEqual(faults.splice(0), []));

const all = report("all.html", committed(/./));
const toolkits = report("toolkits.html", committed(/^h100.*(12\.2|13\.0)-sm_90-default$/));
const [GLIBC, OLDER] = ["EPYC, glibc", "HBM3, CUDA 12.2, sm_90"];
const [DEFAULT, FTZ, FAST] = ["default", "ftz", "fast"].map((mode) => `HBM3, CUDA 13.0, sm_90, ${mode}`);

// Two runs of the host that differ only in their flags, with bounds from two documents.
const NAME = '-x /* </script></td><img src=x onerror=alert(1)> | `a` "b", */';
const code = (/** @type {number} */ k) => [
  "--on",
  "host",
  "--expr",
  "x + K * 0x1p-23f",
  "--ref",
  "x",
  "--label",
  "off",
  "--flags",
  `-DK=${k}`,
];
writeFileSync(
  join(folder, "bounds.csv"),
  "function,metric,bound,domain,document\noff,abs,2^-22,1:1.01,New\noff,abs,2^-21,1:1.01,Old",
);
for (const k of [1, 3]) {
  ulpmap("sweep", ...code(k), "--range", "1:1.5", "--metric", "abs", "--out", "own");
  ulpmap("check", ...code(k), "--bounds", "bounds.csv", "--out", "own");
}
const own = report("own.html", ["own"]);

/** @param {Record<string, string>[]} table
 * @param {string[]} columns */
const cells = (table, ...columns) => table.map((row) => columns.map((column) => row[column]));

/** The boxes of some parts of the first panel of a map.
 * @param {Page} page
 * @param {string} selector */
const boxes = (page, selector) =>
  page
    .locator(".panel > svg")
    .first()
    .locator(selector)
    .evaluateAll((parts) => parts.map((part) => part.getBoundingClientRect().toJSON()));

test("the page of all results has at most 12 MB, and is usable within 2 s", async (context) => {
  const times = [];
  // The least of three, since the machine may be busy.
  while (times.length < 3 && !(Math.min(...times) < 2000)) {
    const page = await open(all);
    await page.locator("#filter").fill("asinhf");
    times.push(await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => done(performance.now())))));
    assert.deepEqual(cells(await rows(page), "function"), [["asinhf"]]);
  }
  context.diagnostic(`${statSync(all).size} bytes, loaded and filtered in ${times.map(Math.round)} ms`);
  assert.ok(statSync(all).size <= 12e6 && Math.min(...times) < 2000);
});

test("each bound has its document, its measured figure and its verdict", async () => {
  const columns = ["bound", "document", "measured", "verdict"];
  const mine = await rows(await open(own, "#f=off+for+x+on+1+to+1.5"), "#bounds");
  assert.deepEqual(cells(mine, ...columns).sort(), [
    ["2^-21 abs on 1 to 1.01", "Old", "2^-21.41", "ok"],
    ["2^-21 abs on 1 to 1.01", "Old", "2^-23.00", "ok"],
    ["2^-22 abs on 1 to 1.01", "New", "2^-21.41", "broken"],
    ["2^-22 abs on 1 to 1.01", "New", "2^-23.00", "ok"],
  ]);

  const page = await open(toolkits, "#f=__cosf");
  assert.deepEqual(cells(await rows(page, "#bounds"), ...columns), [
    [
      "2^-21.41 abs on -pi to pi",
      "CUDA Programming Guide 13.1",
      "2^-21.23",
      "broken",
    ],
    [
      "2^-21.19 abs on -pi to pi",
      "CUDA Programming Guide 13.0",
      "2^-21.23",
      "ok",
    ],
  ]);
});

test("a bound that holds looks so", async () => {
  const page = await open(all, "#f=__fsqrt_ru");
  const isBelowTheBound = async () => {
    const [bound] = await boxes(page, ".bound");
    return (await boxes(page, ".treads")).every((line) => line.top >= bound.top - 0.01);
  };
  assert.ok(await isBelowTheBound(), "rounding up may be a whole ulp off");
  assert.deepEqual(new Set(cells(await rows(page, "#bounds"), "verdict").flat()), new Set(["ok"]));

  await chooseRuns(page, DEFAULT);
  await visit(page, { f: "lgammaf", zoom: "-2,8" });
  assert.match(await page.locator(".legend").innerText(), /No bound is documented on -10\.000999 to -2\.2640002/);
  const [[gap], [peak], [frame]] = [
    await boxes(page, ".gap"),
    await boxes(page, ".worst"),
    await boxes(page, ".frame"),
  ];
  assert.ok(gap.left < peak.left && peak.right < gap.right, "the peak is in the shade");
  assert.ok(Math.abs(gap.width / frame.width - 3 / 10) < 0.01, "the range touches three binades of the ten");

  await chooseRuns(page, GLIBC, DEFAULT);
  const [glibc, cuda] = await page.locator("#runs input:checked + .run .chip").allTextContents();
  await visit(page, { f: "tgammaf" });
  const nvidia = (await rows(page, "#bounds")).filter(({ document }) => document.startsWith("CUDA"));
  assert.deepEqual(cells(nvidia, "bound", "runs", "measured", "verdict"), [["5 steps", cuda, "4", "ok"]]);
  assert.ok((await page.locator(".panel .label").allTextContents()).includes(`5 steps (run ${cuda})`));
  await visit(page, { q: "tgammaf" });
  const [row] = await rows(page);
  assert.equal(row["worst in"], `run ${glibc}`);
  assert.match(row["bound and verdict"], new RegExp(`5 steps: ok in run ${cuda}`));
  assert.match(row["bound and verdict"], new RegExp(`16 ulp: ok in run ${glibc}`));
});

test("what changed between two runs is a list", async () => {
  const page = await open(all, "#view=changes");
  for (const [name, label] of [
    ["From", OLDER],
    ["To", DEFAULT],
  ]) {
    const menu = page.getByRole("combobox", { name, exact: true });
    await menu.selectOption({ label: await menu.locator("option", { hasText: label }).innerText() });
  }
  const changes = await rows(page, "#different");
  const names = "asinhf acoshf cbrtf erfinvf erfcinvf normcdfinvf sincospif.sin sincospif.cos".split(" ");
  assert.deepEqual(cells(changes, "function").flat(), names);
  assert.deepEqual(cells(changes, "max ulp", "misrounded", "binades that differ")[0], [
    "1.78 → 1.74",
    "151,988,118 → 544,541,440",
    "296",
  ]);
  assert.match(await page.locator("main").innerText(), /Bit-identical: 36/);
  await follow(page, () => page.getByRole("link", { name: "asinhf" }).click());
  assert.deepEqual(cells(await rows(page, "#figures"), "max ulp"), [["1.78"], ["1.74"]]);
});

test("pointing reads x and the error, and dragging zooms", async () => {
  const page = await open(all, "#f=expf");
  await chooseRuns(page, DEFAULT);
  const readout = page.locator(".readout:visible");
  const [ring] = await boxes(page, ".worst");
  const [x, y] = [ring.left + ring.width / 2, ring.top + ring.height / 2];
  await page.mouse.move(x, y);
  assert.match(
    await readout.innerText(),
    /^x from -8 to -16\n.*1\.94 ulp at -13\.899315 \(0xc15e6398\), [\d.]+% misrounded/s,
  );

  const ends = () =>
    Promise.all(["least |x|", "largest |x|"].map((name) => page.getByLabel(name, { exact: true }).inputValue()));
  const whole = await ends();
  const [frame] = await boxes(page, ".frame");
  const binade = frame.width / Math.round(Math.log2(Number(whole[1]) / Number(whole[0])));
  await page.mouse.down();
  await page.mouse.move(x + 3 * binade, y);
  await page.mouse.up();
  assert.deepEqual(await ends(), ["1", "16"]);
  await page.reload();
  assert.deepEqual(await page.locator(".panel").first().locator(".tick").allTextContents(), [
    "-1",
    "-2",
    "-4",
    "-8",
    "-16",
  ]);

  await page.locator(".panel > svg").nth(1).focus();
  for (const key of ["ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
  assert.match(await readout.last().innerText(), /^x from 2 to 4\n/);
  await page.getByLabel("largest |x|").fill("100");
  await page.keyboard.press("Enter");
  assert.deepEqual(await ends(), ["1", "128"]);
  await page.getByLabel("ulps up to").fill("1");
  await page.keyboard.press("Enter");
  assert.match((await page.locator(".panel .title").first().textContent()) ?? "", /cut off at 1,/);
  await page.getByRole("button", { name: "Whole map" }).click();
  assert.deepEqual(await ends(), whole);
});

test("every run has a line in sight, its name, and one colour throughout", async () => {
  const page = await open(all, "#f=expf");
  /** The colour of each run whose line is on top somewhere. */
  const inSight = async () => {
    await page.locator(".panel").first().scrollIntoViewIfNeeded();
    return page
      .locator(".panel")
      .first()
      .locator(".treads")
      .evaluateAll((lines) => {
        const isOnTop = (/** @type {any} */ line, /** @type {number} */ share) => {
          const { x, y } = line.getPointAtLength(share * line.getTotalLength()).matrixTransform(line.getScreenCTM());
          return document.elementFromPoint(x, y) === line;
        };
        const seen = lines.filter(
          (line) => Array.from({ length: 20 }, (_, n) => isOnTop(line, (n + 0.5) / 20)).filter(Boolean).length >= 10,
        );
        return Object.fromEntries(
          seen.map((line) => [Number(line.parentElement?.dataset.run) + 1, getComputedStyle(line).stroke]),
        );
      });
  };
  const colours = await inSight();
  const named = await page.locator(".legend .run").allTextContents();
  assert.deepEqual(named.map((name) => name.split(" ")[0]).sort(), Object.keys(colours).sort());
  assert.equal(new Set(Object.values(colours)).size, named.length);
  assert.ok([GLIBC, OLDER, DEFAULT, FTZ, FAST, "H200"].every((label) => named.some((name) => name.includes(label))));

  await chooseRuns(page, DEFAULT, FTZ);
  await visit(page, { f: "sinf" });
  const later = Object.entries(await inSight());
  assert.deepEqual(
    later.map(([run, colour]) => colour === colours[run]),
    [true, true],
  );
  await page.locator(".legend .run").first().hover();
  assert.deepEqual(await page.locator(".panel").first().locator(".faded .treads").count(), 1);
});

test("runs that differ in flags have labels that differ", async () => {
  const labels = await (await open(own)).locator(".key .run").allTextContents();
  assert.deepEqual(labels.map((label) => label.match(/-DK=\d/)?.[0]).sort(), ["-DK=1", "-DK=3"]);
  const twice = await (
    await open(report("twice.html", ["own", "own"]))
  )
    .locator(".key .run > :last-child")
    .allTextContents();
  assert.equal(new Set(twice).size, 4);
});

/** What lies beyond the page's sides, or has too little contrast with what is behind it.
 * @param {Page} page */
function unreadable(page) {
  return page.evaluate(() => {
    const luminance = (/** @type {string} */ colour) => {
      const [r, g, b] = (colour.match(/[\d.]+/g) ?? []).map((part) => ((Number(part) / 255 + 0.055) / 1.055) ** 2.4);
      return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    /** @type {(element: Element) => string} */
    const behind = (element) => {
      const { backgroundColor } = getComputedStyle(element);
      return backgroundColor === "rgba(0, 0, 0, 0)" && element.parentElement
        ? behind(element.parentElement)
        : backgroundColor;
    };
    const isFaulty = (/** @type {Element} */ element) => {
      const [{ left, right }, style] = [element.getBoundingClientRect(), getComputedStyle(element)];
      const ratio = luminance(element instanceof SVGElement ? style.fill : style.color) / luminance(behind(element));
      return left < -1 || right > document.documentElement.clientWidth + 1 || Math.max(ratio, 1 / ratio) < 4.5;
    };
    const hasText = (/** @type {Element} */ { childNodes }) => [...childNodes].some((node) => node instanceof Text);
    const texts = [...document.querySelectorAll("header *, main *")].filter(
      (element) => hasText(element) && element.checkVisibility(),
    );
    return texts.length < 20
      ? ["there is hardly any text"]
      : texts.filter(isFaulty).map((element) => element.textContent);
  });
}

/** @type {Record<string, string>[]} */
const VIEWS = [
  { q: "f" },
  { view: "changes" },
  { view: "table", q: "exp", columns: "ulp,input,verdict,each" },
  { f: "rnorm4df, searched" },
  { f: "logf" },
  { f: "lgammaf" },
];

test("everything is readable at 390 pixels and at 1200, in light and in dark", async () => {
  for (const [width, colorScheme] of /** @type {const} */ ([
    [390, "dark"],
    [1200, "light"],
  ])) {
    const page = await open(all, "#q=sinf", { viewport: { width, height: 800 }, colorScheme, hasTouch: true });
    const paper = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(paper === "rgb(255, 255, 255)", colorScheme === "light");
    for (const view of VIEWS) {
      await visit(page, view);
      await page
        .locator("main details")
        .evaluateAll((each) => each.forEach((details) => details.setAttribute("open", "")));
      assert.deepEqual(await unreadable(page), [], JSON.stringify(view));
    }
    const titles = await page.locator(".panel .title").allTextContents();
    assert.deepEqual(
      titles.map((title) => title.slice(-5)),
      ["x < 0", "x > 0", "x < 0", "x > 0"],
    );
    await page.locator(".panel > svg").nth(1).tap();
    assert.match(await page.locator(".readout:visible").innerText(), /^x from /);
    await page.locator("#runs summary").click();
    assert.deepEqual(await unreadable(page), []);
  }
});

test("a print is dark on white, and as wide as the paper", async () => {
  const page = await open(all, "#q=sinf", { colorScheme: "dark" });
  for (const view of VIEWS) {
    await visit(page, view);
    // Printing lays out what was drawn for the screen, on A4 less its margins.
    await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
    await page.emulateMedia({ media: "print" });
    await page.setViewportSize({ width: 700, height: 1000 });
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(255, 255, 255)");
    assert.deepEqual(await unreadable(page), [], JSON.stringify(view));
    await page.setViewportSize({ width: 1200, height: 1100 });
    await page.emulateMedia({ media: "screen" });
  }
});

test("a function is found by the filter, below a fixed header, and its link lasts", async () => {
  const page = await open(all);
  await page.evaluate(() => scrollTo(0, 5000));
  const [header, heading] = [
    await page.locator("header").boundingBox(),
    await page.locator("th").first().boundingBox(),
  ];
  assert.ok(header?.y === 0 && heading && Math.abs(heading.y - header.height) <= 1);

  await chooseRuns(page, OLDER);
  await page.getByRole("searchbox").fill("ERFC");
  assert.deepEqual(cells(await rows(page), "function").flat(), ["erfcf", "erfcxf", "erfcinvf"]);
  await follow(page, () => page.getByRole("link", { name: "erfcinvf" }).click());
  const { hash } = new URL(page.url());
  await follow(page, () => page.goBack());
  assert.equal(await page.getByRole("searchbox").inputValue(), "ERFC");

  const other = await open(toolkits, hash);
  assert.equal(await other.locator("h2").innerText(), "erfcinvf");
  assert.deepEqual(cells(await rows(other, "#figures"), "max ulp"), [["3.96"]]);
  await other.getByRole("searchbox").fill("sinhf");
  await follow(other, () => other.keyboard.press("Enter"));
  assert.equal(await other.locator("h2").innerText(), "sinhf");
  assert.match(await (await open(own, hash)).locator("main").innerText(), /lacks 1 of the runs/);
});

test("inputs and figures sort as numbers, a range is in numbers, and an absolute error is shown", async () => {
  const page = await open(toolkits, "#only=sweeps");
  for (const name of ["worst input", "worst ulp"]) {
    const column = async () => (await rows(page)).map((row) => Number.parseFloat(row[name])).filter(Number.isFinite);
    const rising = (await column()).sort((a, b) => a - b);
    for (const order of name === "worst input" ? [rising, rising.toReversed()] : [rising.toReversed(), rising]) {
      assert.notDeepEqual(await column(), order);
      await page.getByRole("button", { name }).click();
      assert.deepEqual(
        (await column()).map((x) => x + 0),
        order.map((x) => x + 0),
      );
    }
  }
  const mine = await open(own);
  assert.deepEqual(cells(await rows(mine), "function", "worst absolute"), [["off for x on 1 to 1.5", "3.58e-7"]]);
  await follow(mine, () => mine.locator("td a").click());
  assert.deepEqual(
    cells(await rows(mine, "#figures"), "max absolute")
      .flat()
      .sort(),
    ["1.20e-7", "3.58e-7"],
  );
});

test("a writer gets a table of chosen functions, runs and columns, with the worst case", async () => {
  const page = await open(all, "#view=table", { permissions: ["clipboard-read", "clipboard-write"] });
  await chooseRuns(page, OLDER, DEFAULT);
  for (const name of ["asinhf", "erfinvf", "powf, searched"]) {
    await page.getByRole("searchbox").fill(name);
    await page.locator("#functions").getByLabel(name, { exact: true }).check();
  }
  await page.locator("#columns").getByLabel("worst steps").uncheck();
  await page.locator("#columns").getByLabel("misrounded", { exact: true }).check();
  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  const [older, newer] = await page.locator("#runs input:checked + .run .chip").allTextContents();
  const [table, ...notes] = (await page.evaluate(() => navigator.clipboard.readText())).split("\n\n");
  const lines = table.split("\n");
  assert.equal(lines[0], "| function | worst ulp | misrounded | bound and verdict | measured in |");
  assert.deepEqual(lines.slice(2).sort(), [
    `| asinhf | 1.78 | 544,541,440 | 3 steps: ok | runs ${older}, ${newer} |`,
    `| erfinvf | 2.50 | 974,096,422 | 2 steps: ok | runs ${older}, ${newer} |`,
    `| powf, searched | ≥ 2.8137 |  | 4 steps: not refuted | run ${newer} |`,
  ]);
  assert.match(notes.join(), /CUDA 12\.2.*CUDA 13\.0.*≥ marks a lower bound/);
});

test("a term is explained where it first appears", async () => {
  const page = await open(all, "#q=sinf");
  for (const view of VIEWS) {
    await visit(page, view);
    const firsts = await page.evaluate(() => {
      const walker = document.createTreeWalker(document.querySelector("main") ?? document, NodeFilter.SHOW_TEXT);
      const texts = [];
      while (walker.nextNode()) texts.push(walker.currentNode);
      return ["ulp", "step", "binade", "misrounded", "mismatch", "verdict"].flatMap((term) => {
        const first = texts.find(({ textContent }) => textContent?.toLowerCase().includes(term));
        return first ? [[term, first.parentElement?.tagName]] : [];
      });
    });
    assert.ok(firsts.length >= 4);
    assert.deepEqual(
      firsts.filter(([, tag]) => tag !== "DFN"),
      [],
      JSON.stringify(view),
    );
  }
});

test("a search is marked as a lower bound, and may break a bound", async () => {
  const page = await open(toolkits, "#only=broken");
  const row = (await rows(page)).find((own) => own.function === "rnorm4df, searched");
  assert.deepEqual([row?.["worst steps"], row?.["bound and verdict"]], ["≥ 3", "2 steps: broken"]);
  await visit(page, { f: "powf, searched" });
  assert.match(await page.locator("#coverage").innerText(), /lower bounds/);
  await follow(page, () =>
    page
      .getByText("Other code for")
      .click()
      .then(() => page.getByRole("link", { name: "__powf, searched" }).click()),
  );
  assert.equal(await page.locator("h2").innerText(), "__powf, searched");
});

test("a subject's name stays text, on the page and in a pasted table", async () => {
  ulpmap("sweep", "--expr", NAME, "--ref", "-x", "--on", "host", "--range", "1:1.001", "--out", "<b>run");
  const page = await open(report("name.html", ["<b>run"]));
  await follow(page, () => page.locator("td a").click());
  assert.ok((await page.locator("h2").innerText()).startsWith(NAME));
  assert.ok((await page.locator("#replay pre").innerText()).includes(`--expr '${NAME}'`));
  assert.equal(await page.locator("img, #runs b").count(), 0);
  const starts = {
    Markdown: '| -x /\\* \\</script\\>\\</td\\>\\<img src=x onerror=alert(1)\\> \\| \\`a\\` "b", \\*/',
    HTML: "<tr><td>-x /* &lt;/script&gt;&lt;/td&gt;&lt;img ",
    CSV: `"'${NAME.replaceAll('"', '""')}`,
  };
  for (const [format, start] of Object.entries(starts)) {
    await visit(page, { view: "table", format });
    const text = await page.locator("#result pre").innerText();
    assert.ok(text.includes(`\n${start}`), text);
  }
});

test("a map has both toolkits, and the bound above them", async () => {
  const page = await open(toolkits, "#f=asinhf", { viewport: { width: 1100, height: 1200 }, deviceScaleFactor: 1.5 });
  const [[older, newer], [bound]] = [await boxes(page, ".treads"), await boxes(page, ".bound")];
  assert.ok(bound.top < older.top && older.top < newer.top, "12.2 has the larger maximum");
  const { x = 0, y = 0, width = 0, height = 0 } = (await page.locator("figure").boundingBox()) ?? {};
  const clip = { x: x - 10, y: y - 4, width: width + 20, height: height + 8 };
  if (process.env.PICTURE) await page.screenshot({ path: process.env.PICTURE, clip });
});

test("a box has a heat map, whose strongest cell holds the worst pair", async () => {
  const wrong = "x * y * (x == -1.5f && y == 1.25f ? 1.25f : 1)";
  const ranges = ["--range", "x=-1.5001:-1.499", "--range", "y=1.2499:1.2501"];
  ulpmap("sweep", "--on", "host", "--expr", wrong, "--ref", "x*y", "--label", "spike", ...ranges, "--out", "box");
  const page = await open(report("box.html", ["box"]));
  await page.getByRole("link", { name: /^spike/ }).click();
  await page.locator('.cell[opacity="1"]').hover();
  const reading = await page.locator(".reading").innerText();
  const [x0, x1, y0, y1] = (reading.match(/-?1\.\d+/g) ?? []).map(Number);
  assert.ok(x0 <= -1.5 && -1.5 <= x1 && y0 <= 1.25 && 1.25 <= y1, reading);
  assert.match(reading, /max 3\.94e6 ulp, 1 misrounded/);
  await page.locator(".heat > svg").press("ArrowRight");
  assert.match(await page.locator(".reading").innerText(), /max 0\.\d+ ulp, 0 misrounded/);
});
