// Every answer has an address, every link leads to what it names, and a list that is cut has a way on.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { run, world } = require("./harness.cjs");

const PAGES = [
  "", "/sources", "/search?q=receipt", "/symbol?id=load_receipt", "/symbol?id=table:orders", "/symbol?id=Alarm.Meta",
  "/file?path=docs/guide.md", "/impact?targets=load_receipt,Alarm.Meta", "/knowledge", "/knowledge/review",
  "/knowledge/history", "/registry", "/tokens",
].map((path) => `/ui${path}`);

async function pasteDiff({ open, click, fill, press }, diff) {
  await open("/ui/impact");
  await click("summary", "Paste a diff");
  await fill("Unified diff", diff);
  await press("Show the diff's impact");
}

run({
  async "the box of a column or a table leads to its definition, readers and writers"({ page, open, see, follow, isInView }) {
    await open("/ui/impact?targets=column:orders.total_cents");
    await follow(".node.seed", "total_cents");
    await see("#definition #line", "total_cents");
    await follow("#read-by .line", "o.total_cents");
    await isInView("#line", "o.total_cents");

    await open("/ui/impact?targets=column:orders.total_cents");
    await follow(".node.table", "orders");
    await see("#definition #line", "CREATE TABLE orders");
    await see("#read-by", "load_receipt");
    await see("#written-by", "DELETE FROM orders");
    assert.doesNotMatch(await page.innerText("main"), /external/i);
    await follow("#columns a", "customer_id");
    await see("h1", "customer_id");
  },

  async "a model's table is defined at the line of its class"({ open, see }) {
    await open("/ui/symbol?id=table:tills");
    await see("#definition #line", "class Till(");
    await see("#declared-by .line", "class Till(");
  },

  async "in a narrow window a picture opens at its subject"({ page, open }) {
    await page.setViewportSize({ width: 390, height: 700 });
    await open("/ui/symbol?id=load_receipt");
    const box = await page.locator(".node.seed").boundingBox();
    assert.ok(box.x >= 0 && box.x + box.width <= 390, JSON.stringify(box));
  },

  async "a field, a constant and a route have their users"({ open, see, follow, isInView }) {
    await open("/ui/symbol?id=Alarm.muted");
    await see("#written-by .line", "self.muted = True");
    await see("#read-by .line", "return not self.muted");
    await follow("#mentions .line", "muted: true");
    await isInView("#line", "muted: true");
    await open("/ui/symbol?id=RETRIES");
    await see("#definition", "RETRIES = 3");
    await see(".uses .line", "range(RETRIES)");
    await open(`/ui/symbol?id=${encodeURIComponent("route:GET /api/orders/{}/receipt")}`);
    await see("#providers", "api/routes.py");
    await see("#consumers", "fetchReceipt");
  },

  async "impact leads with findings, and then has uses, mentions and a command to copy"({ page, context, open, see, click, follow, fill, isInView, press }) {
    const added = "def load_receipt(db: sqlite3.Connection, order_id: int, currency: str) -> dict[str, object]:";
    const lines = fs.readFileSync("api/orders.py", "utf8").split("\n");
    const at = lines.findIndex((line) => line.startsWith("def load_receipt"));
    await pasteDiff({ open, click, fill, press }, `--- a/api/orders.py\n+++ b/api/orders.py\n@@ -${at + 1} +${at + 1} @@\n-${lines[at]}\n+${added}\n`);
    const cards = await page.locator("main > .card[id]").evaluateAll((cards) => cards.map((card) => card.id));
    assert.deepEqual(cards, ["findings", "uses", "mentions", "test-commands"]);
    await context.grantPermissions(["clipboard-read", "clipboard-write"]);
    await click("#test-commands button", "Copy");
    await see("#test-commands button", "Copied");
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /pytest.*tests\/test_orders\.py/);
    await follow("#findings a", "api/routes.py");
    await isInView("#line", "orders.load_receipt(");
  },

  async "code that is removed, or not yet added, is no link"({ open, see, count, click, fill, press }) {
    const hunks = { gone: "@@ -1,3 +1 @@\n-def gone(): ...\n-\n RETRIES = 3\n", coming: "@@ -1 +1,3 @@\n RETRIES = 3\n+\n+def coming(): ...\n" };
    for (const [name, hunk] of Object.entries(hunks)) {
      await pasteDiff({ open, click, fill, press }, `--- a/alarm.py\n+++ b/alarm.py\n${hunk}`);
      await see(".node.seed", name);
      await see("#changed", name);
      assert.equal(await count("main a[href]", name), 0);
    }
  },

  async "the answer to a pasted diff survives Back, and can be shared"({ page, open, see, click, follow, fill, loading, newTab, press }) {
    await pasteDiff({ open, click, fill, press }, world.diff);
    const address = page.url();
    const other = await newTab();
    await other.page.goto(address);
    await other.see("#changed", "cancel");
    await follow(".node.seed", "cancel");
    await loading(() => page.evaluate(() => history.back()));
    await see("#changed", "cancel");
    assert.equal(page.url(), address);
  },

  async "a hit opens at its line, below its decorators, and so does a link that needs a login"({ page, context, open, see, follow, logIn, isInView }) {
    await open("/ui/search?q=needle_in_the_haystack&kind=code");
    await follow("#hits a", "long_one");
    await isInView("#line", "needle_in_the_haystack");
    await see("#definition [data-line='3']", "@functools.lru_cache(");
    const address = page.url();
    await context.clearCookies();
    await open("/ui/login");
    await page.goto(address);
    await logIn();
    await isInView("#line", "needle_in_the_haystack");
  },

  async "all 491 symbols can be reached, filtered, and walked with j"({ page, open, see, count, follow, fill, press, type }) {
    await open("/ui/search?q=notify");
    await page.locator("#hits [data-row]").last().focus();
    await type("j");
    await see("#symbols a:focus", "notify");
    await follow("#symbols a", "See all 491");
    const seen = new Set();
    for (let isLast = false; !isLast; ) {
      for (const name of await page.locator("#symbols [data-row]").allInnerTexts()) seen.add(name);
      isLast = (await count("a", "Next page")) === 0;
      if (!isLast) await follow("a", "Next page");
    }
    assert.equal(seen.size, 491);

    await open("/ui/search?q=notify");
    await fill("Folder or glob", "sms");
    await press("Search");
    await see("#symbols h2", /name 11$/);
    assert.equal(await count("#symbols li", "mail/"), 0);
  },

  async "an ambiguous name is shown as typed, with candidates to click"({ page, open, see, count, follow }) {
    for (const path of ["/ui/symbol?id=ping", "/ui/impact?targets=ping"]) {
      await open(path);
      assert.equal(await page.innerText("#candidates h2"), "Several things are named ping");
      assert.equal(await count("#candidates li"), 2);
      assert.doesNotMatch(await page.innerText("main"), /::|find_node/);
      await follow("#candidates a", "Alarm.ping");
      await see(".node.seed", "Alarm.ping");
    }
  },

  async "the overview draws the parts and the sources that call each other"({ page, open, see, follow }) {
    await open("/ui");
    await see("#routes", "/receipt");
    await see("#test-commands", "pytest");
    const left = async (selector, text) => (await page.locator(selector, { hasText: text }).boundingBox()).x;
    assert.ok((await left("#calls .node", "calls project")) < (await left("#calls .node.seed", "project")));
    await follow("#parts .node", /^api\//);
    await see("#parts h2", "Parts of api/");
    await follow("#routes a", "/receipt");
    await see("main", "orders.load_receipt(");
  },

  async "a damaged PDF is in the one count of skipped files"({ page, open, see }) {
    await open("/ui");
    await see("#skipped summary", "damaged");
    await see("#skipped h2", /files 2$/);
    assert.equal((await page.innerText("main")).match(/skipped/gi).length, 1);
  },

  async "a chosen area comes into view"({ page, open, follow, isInView }) {
    await page.setViewportSize({ width: 1280, height: 480 });
    await open("/ui/knowledge");
    await follow(".area", "Garden");
    await isInView("#area h2", "Garden");
  },

  async "a note is formatted, and leads to notes and code"({ open, see, follow }) {
    await open("/ui/file?path=docs/guide.md");
    await see(".note h1", "Guide");
    await see(".note td", "<b onclick=x>");
    await follow(".note a", "load_receipt");
    await see("h1", "load_receipt");
    for (const [link, selector, text] of [["the oven", ".note", "runs cold"], ["the retries", "#line", "RETRIES = 3"], ["Text", ".code", "# Guide"]]) {
      await open("/ui/file?path=docs/guide.md");
      await follow("main a", link);
      await see(selector, text);
    }
  },

  async "at 390 pixels all is in reach, and no page shows an internal name"({ page, open, see, click, fill, button, press }) {
    await open("/ui/registry");
    await fill("Name", "narrow");
    await fill("URL", `${world.upstream}/mcp?toolsets=lean`);
    await press("Add and sync");
    await open("/ui/knowledge/review?kind=hierarchy_link");
    await press("Accept");
    await open("/ui/tokens");
    await fill("Name", "narrow");
    await press("Make token");

    await page.setViewportSize({ width: 390, height: 700 });
    for (const path of PAGES) {
      await open(path);
      assert.doesNotMatch(await page.innerText("main"), /memory_check|authConfig|class\.Alarm|parent_of|EXTERNAL|::Meta/, path);
      await click("#account summary");
      const outside = await page.locator("a, button, input, select, summary").evaluateAll((controls) => {
        const isOutside = ({ left, right }) => left < 0 || right > innerWidth;
        const wanted = controls.filter((control) => control.checkVisibility() && !control.closest(".diagram"));
        return wanted.filter((control) => isOutside(control.getBoundingClientRect())).map((control) => control.outerHTML);
      });
      assert.deepEqual(outside, [], path);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), path);
    }
    await open("/ui/knowledge/review");
    await see(".chip", "Memory check");
  },
});
