// The main ways through the pages.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { run, world } = require("./harness.cjs");

run({
  async "the overview follows an edit without a reload"({ page, context, open, see, click }) {
    await context.clearCookies();
    await open(world.link);
    await see("#services li", "graph");
    assert.equal(await page.locator("#services .bad").count(), 0);
    await see(".stages", "revision 1");
    fs.writeFileSync("extra.py", "def extra(): ...\n");
    await see(".stages", "revision 2");
    await click("#skipped summary", "binary");
    await see("#skipped li", "receipt.dat");
  },

  async "the keyboard leads from a search to a symbol and its caller"({ page, open, see, click, fill, type, style }) {
    await open("/ui");
    await type("/");
    await fill("Search", "load_receipt");
    await type("Enter");
    await see("#hits mark", "load_receipt");
    await type("j", "Enter");
    await see("h1", "load_receipt");
    assert.notEqual(await style(".code .keyword", "color"), await style(".code .string", "color"));
    await page.locator(".diagram a", { hasText: "api/routes.py" }).focus();
    await page.locator(".edge.lit").first().waitFor({ state: "attached" });
    await type("Enter");
    await see("h1", /^receipt/);
    await click(".diagram a", "load_receipt");
    await click("a", "Impact of changing it");
    await see("#changed", "load_receipt");
  },

  async "impact leads from a column or a diff to routes, tests and tables"({ open, see, click, fill, press, type }) {
    await open("/ui/impact");
    await fill("What changes", "column:orders.total_cents");
    await press("Show impact");
    await see(".node.seed", "total_cents");
    await see(".node.route", "GET /api/orders");
    await see(".node.test", "test_a_receipt");
    await see(".node.table", "orders");
    await see("#owners", "@shop/backend");
    await click("#notes a", "money-in-cents.md");
    await see("#line", "orders.total_cents");
    await see(".note mark", "floats lost a cent");

    await type("g", "i");
    await click("summary", "Paste a diff");
    const line = '    db.execute("DELETE FROM orders WHERE id = ?", (order_id,))';
    await fill("Unified diff", `--- a/api/orders.py\n+++ b/api/orders.py\n@@ -14 +14,2 @@\n ${line}\n+    db.commit()\n`);
    await press("Show the diff's impact");
    await see(".node.route", "DELETE /api/orders");
  },

  async "a reviewer renames, accepts, rejects and revokes"({ page, open, see, click, follow, fill, press, type }) {
    await open("/ui");
    await type("g", "k");
    await click(".area", "Garden");
    await see("#area li", "Garden/Compost.md");
    await click(".tabs a", "Review");
    await follow(".queue a", "Area “Bakery”");
    await see("#proposal h2", "Area “Bakery”");
    await see("#proposal blockquote", "Shared words");
    await fill("Name", "Ovens");
    await press("Preview");
    await see(".diff .added", "Ovens");
    assert.doesNotMatch(fs.readFileSync("Bakery/Cold oven.md", "utf8"), /Ovens/);
    await press("Accept");
    await see("[role=status]", "Accepted");
    assert.match(fs.readFileSync("Bakery/Cold oven.md", "utf8"), /domains:[^]*Ovens/);

    await follow(".queue a", "Area “Garden”");
    await fill("Reason", "only a hobby");
    await press("Reject");
    await see("[role=status]", "Rejected");
    assert.equal(await page.locator(".queue a", { hasText: "Area “Garden”" }).count(), 0);
    await click(".tabs a", "History");
    await see("tr", /rejected.*only a hobby/);
    await press("Revoke");
    await see("tr", /revoked.*Garden/);
    await click(".tabs a", "Review");
    await see(".queue a", "Area “Garden”");
  },

  async "a server is added, searched, disabled and removed"({ page, open, see, fill, press, type }) {
    await open("/ui");
    await type("g", "r");
    await see(".empty", "No servers yet");
    await fill("Name", "other");
    await fill("URL", `${world.upstream}/mcp?toolsets=lean`);
    await fill("Bearer token", world.token);
    await press("Add and sync");
    await see("#tools li", "impact");
    assert.ok(!(await page.content()).includes(world.token));
    await fill("Find a tool", "what a change will touch");
    await press("Find");
    await see("#tools", /^Matching tools \d+impact/);
    await press("Disable");
    await see("#servers .state", "inactive");
    await press("Remove");
    await see(".empty", "No servers yet");
  },

  async "the source, the workspace and the theme are switched"({ page, open, see, click, fill, press, style }) {
    await open("/ui/search");
    await click("#source summary", "project");
    await click("#source a", "twin");
    await see("#source summary", "twin");
    await fill("Search", "lint");
    await press("Search");
    await see("#hits", "lint_everything");

    const light = await style("body", "backgroundColor");
    await page.click("#theme");
    await click("#workspace summary", "default");
    await click("#workspace a", "empty");
    await see(".empty", "no sources yet");
    assert.notEqual(await style("body", "backgroundColor"), light);
  },

  async "a token is made, logs in, and is revoked"({ page, open, see, follow, fill, press, type }) {
    await open("/ui/tokens");
    await fill("Name", "keeper");
    await page.check("[value=admin]");
    await press("Make token");
    const secret = await page.inputValue("#secret");
    await page.click("#account summary");
    await press("Log out");
    await see("h1", "Log in");

    await open("/ui/tokens");
    await fill("Token", secret);
    await type("Enter");
    await see("#account summary", "keeper");
    await follow("#tokens tr:has-text('keeper') button", "Revoke");
    await see("h1", "Log in");
  },
});
