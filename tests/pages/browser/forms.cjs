// A form acts once, on what was shown, and says what it did. Input survives a refusal and a login.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { balancer, listen, run, sleep, world } = require("./harness.cjs");

const REVIEW = "/ui/knowledge/review";
const AREAS = `${REVIEW}?kind=domain`;
const MEMORIES = `${REVIEW}?kind=memory_candidate`;
// The gap between the two clicks, and how long the answer takes: the second click hits the new page, or the old.
const DOUBLE_CLICKS = [[300, 0], [400, 0], [350, 900]];
const note = (path) => fs.readFileSync(path, "utf8");
const waiting = async (page) => Number(await page.locator(".chips a b").first().innerText());

run({
  async "Back after logging out shows the login page"({ page, context, open, see, click, follow, press, logIn }) {
    await context.clearCookies();
    await open("/ui/tokens");
    await logIn();
    await follow(".bar a", "Search");
    // Playwright loses track of a page that comes from the back/forward cache, so the browser is asked directly.
    const browser = await context.newCDPSession(page);
    const text = async () => (await browser.send("Runtime.evaluate", { expression: "document.body.innerText" })).result.value;
    await click("#account summary");
    await press("Log out");
    await see("[role=status]", "logged out");
    const { entries } = await browser.send("Page.getNavigationHistory");
    for (const entry of entries.filter((entry) => /\/ui\/(search|tokens)/.test(entry.url)).reverse()) {
      await browser.send("Page.navigateToHistoryEntry", { entryId: entry.id });
      const isBack = async () => {
        const history = await browser.send("Page.getNavigationHistory");
        return history.entries[history.currentIndex].url.includes(`next=${encodeURIComponent(new URL(entry.url).pathname)}`);
      };
      for (const started = Date.now(); !((await isBack().catch(() => false)) && /logged out/.test(await text())); await sleep(50)) {
        assert.ok(Date.now() - started < world.patience, await text());
      }
    }
  },

  async "seventy approvals at once fill the history"({ open, count, follow }) {
    await open("/ui/knowledge/history");
    assert.equal(await count("tbody tr", "approved"), 50);
    await follow("a", "Older");
    assert.equal(await count("tbody tr", "approved"), 20);
  },

  async "the map counts the proposals of agents too"({ page, open, see, follow }) {
    await open(REVIEW);
    await see(".chip", "Agent memory");
    const total = await waiting(page);
    await follow(".tabs a", "Map");
    await see(".figures a", `Review ${total} proposals`);
  },

  async "a double click on Accept makes one decision, and names it"({ page, open, count, doubleClick, isInView }) {
    for (const [gap, delay] of DOUBLE_CLICKS) {
      balancer.delay = delay;
      await open(MEMORIES);
      const before = await waiting(page);
      const title = await page.innerText("#proposal h2");
      await doubleClick("Accept", gap);
      await isInView("[role=status]", `Accepted: ${title}`);
      assert.equal(await count("button", "Accept"), 0);
      await page.reload();
      assert.equal(await waiting(page), before - 1);
      await sleep(500);
    }
  },

  async "a double click makes one token or one synced server, and shows it"({ page, open, see, fill, press, doubleClick }) {
    for (const [gap, delay] of DOUBLE_CLICKS) {
      balancer.delay = delay;
      const posts = balancer.posts;
      await open("/ui/tokens");
      await fill("Name", `twice-${gap}`);
      await doubleClick("Make token", gap);
      assert.match(await page.inputValue("#secret"), /^sl_/);

      await open("/ui/registry");
      await fill("Name", `twice-${gap}`);
      await fill("URL", `${world.upstream}/mcp?toolsets=lean`);
      await fill("Bearer token", world.token);
      await sleep(500);
      await doubleClick("Add and sync", gap);
      await see("[role=status]", new RegExp(`Added twice-${gap}: [1-9]`));
      assert.equal(balancer.posts, posts + 2);
      await press("Remove");
    }
  },

  async "accepting on page 2 stays there, with the result in view"({ page, open, see, follow, press, isInView }) {
    await page.setViewportSize({ width: 390, height: 700 });
    await open(MEMORIES);
    await follow(".queue a", "Next page");
    const second = await page.locator(".queue [data-row]").nth(1).innerText();
    await press("Accept");
    await isInView("[role=status]", "Accepted");
    await follow("a", "Next proposal");
    await see(".queue a", "First page");
    assert.equal(await page.innerText(".queue [aria-current]"), second);
    await isInView("#proposal h2");
  },

  async "a proposal that was decided or has changed says so, and offers no Accept"({ page, open, see, count, follow, press, newTab }) {
    await open(AREAS);
    await follow(".queue a", "Garden");
    const address = page.url();
    const other = await newTab();
    await other.page.goto(address);
    await other.press("Reject");
    await press("Preview");
    await see("[role=status]", /has been decided.*Rejected by admin.*Garden/);
    assert.equal(await count("button", "Accept"), 0);
    await other.open("/ui/knowledge/history");
    await other.press("Revoke");

    fs.writeFileSync("Garden/Mulch.md", "Mulch keeps the compost and the water in the [[Tomato beds]].\n");
    await page.goto(address);
    await see("[role=status]", "no longer proposed");
    assert.equal(await count("button", "Accept"), 0);
  },

  async "a name that was not previewed gets a preview first"({ open, see, follow, fill, press }) {
    await open(AREAS);
    await follow(".queue a", "Bakery");
    await fill("Name", "Loaves");
    await press("Preview");
    await fill("Name", "Ovens");
    await press("Accept");
    await see("[role=alert]", "not those that you previewed");
    await see(".diff .added", "Ovens");
    assert.doesNotMatch(note("Bakery/Cold oven.md"), /domains/);
    await press("Accept");
    await see("[role=status]", "Accepted: Area “Ovens” (3 notes)");
    assert.match(note("Bakery/Cold oven.md"), /Ovens/);
  },

  async "another source with the same paths keeps its own proposal and name"({ open, see, count, follow }) {
    await open(AREAS);
    assert.equal(await count(".queue a", /Bakery|Ovens/), 0);
    await open(`${AREAS}&source=twin`);
    await see(".queue a", "Area “Bakery” (3 notes)");
    await follow(".tabs a", "Map");
    assert.equal(await count(".area", "Ovens"), 0);
  },

  async "revoking an area warns that its name stays in the notes"({ open, see, follow, questions }) {
    await open("/ui/knowledge/history");
    await follow("tr:has-text('Ovens') button", "Revoke");
    assert.match(questions.at(-1), /“Ovens” stays in the notes.*stays on the map and is proposed/);
    await see("[role=status]", /Revoked: Area “Ovens”.*stays in the notes/);
  },

  async "a refused token keeps its scopes and expiry"({ page, open, see, fill, press }) {
    await open("/ui/tokens");
    await fill("Name", "has spaces");
    await page.uncheck("[value=read]");
    await page.check("[value=review]");
    await page.selectOption("[name=days]", "Never");
    await press("Make token");
    await see("[role=alert]", "cannot name a token");
    await fill("Name", "retried");
    await press("Make token");
    await see("#tokens tr", /retriedreviewlive.*never/);
  },

  async "a form sent after the login has ended comes back as it was typed"({ page, context, open, see, click, fill, field, press, logIn }) {
    await open("/ui/impact");
    await click("summary", "Paste a diff");
    await fill("Unified diff", world.diff);
    await context.clearCookies();
    await press("Show the diff's impact");
    await see("[role=alert]", "login has ended");
    await logIn("wrong");
    await logIn();
    await see("#changed", "cancel");
    assert.equal(await field("Unified diff").inputValue(), world.diff);

    await open(MEMORIES);
    const before = await waiting(page);
    await fill("Reason", "said in jest");
    await context.clearCookies();
    await press("Reject");
    await logIn();
    await see("[role=status]", "Nothing has been done yet");
    assert.equal(await waiting(page), before);
    assert.equal(await field("Reason").inputValue(), "said in jest");
    await press("Reject");
    await see("[role=status]", "Rejected");
  },

  async "a server with a wrong URL or token is corrected"({ page, open, see, follow, fill, press, isInView }) {
    await open("/ui/registry");
    await fill("Name", "typo");
    await fill("URL", `${await listen((_, response) => response.writeHead(404).end())}/mcp`);
    await fill("Bearer token", "wrong-token");
    await press("Add and sync");
    await see("[role=alert]", "Added typo, but its tools cannot be read");
    await fill("URL", `${world.upstream}/mcp`);
    await press("Save and sync");
    await see("[role=alert]", "type the bearer token again");
    await fill("Bearer token", "wrong-token");
    await press("Save and sync");
    await see("[role=alert]", "Saved typo, but");
    await fill("Bearer token", world.token);
    await press("Save and sync");
    await see("[role=status]", /Saved typo: [1-9]/);

    await page.setViewportSize({ width: 1280, height: 420 });
    await follow(".bar a", "Registry");
    await follow("#servers a", "typo");
    await isInView("#tools li");
    await press("Remove");
    await see("[role=status]", "Removed typo");
  },

  async "a dead server is still in error when it is enabled again"({ open, see, fill, press }) {
    await open("/ui/registry");
    await fill("Name", "dead");
    await fill("URL", await listen((request) => request.socket.destroy()));
    await press("Add and sync");
    await press("Disable");
    await see("#servers .state", /^inactive$/);
    await press("Enable");
    await see("#servers .state", /^error$/);
    await fill("Find a tool", "zzzqqq");
    await press("Find");
    await see("#tools", "No match");
    await press("Remove");
  },

  async "a git source says why it fails, and is added once that is corrected"({ page, open, see, follow, fill, press }) {
    await open("/ui");
    await follow("a", "Add or remove");
    await fill("Name", "library");
    await fill("URL", world.repository);
    await fill("Branch, tag or commit", "mian");
    await press("Add and index");
    await see("[role=alert]", /was not added.*mian/);
    await fill("Branch, tag or commit", "main");
    await press("Add and index");
    assert.match(await page.inputValue("#secret"), /^[0-9a-f]{48}$/);
    await see("#sources tr", /library.*indexed/);

    fs.renameSync(world.repository, `${world.repository}-moved`);
    await press("Fetch now");
    await see("#sources tr", /library.*git failed.*stale/i);
    await follow("#sources tr:has-text('library') button", "Remove");
    await see("[role=status]", "Removed library");
  },
});
