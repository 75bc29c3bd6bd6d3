// Runs flows in Chromium, from the served project's folder. WORLD is JSON from mod.rs.
const assert = require("node:assert/strict");
const http = require("node:http");
const { once } = require("node:events");
const { chromium } = require("playwright-core");

const world = JSON.parse(process.env.WORLD);
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function listen(handler) {
  const server = http.createServer(handler).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

// Passes each request to the next gateway, and can hold back the answers to forms.
const balancer = { turn: 0, delay: 0, posts: 0 };
function balance(request, response) {
  const gateway = world.gateways[balancer.turn++ % world.gateways.length];
  const isForm = request.method === "POST";
  if (isForm) balancer.posts++;
  const onward = http.request(gateway + request.url, { method: request.method, headers: request.headers, agent: false });
  onward.on("response", async (answer) => {
    if (isForm) await sleep(balancer.delay);
    answer.pipe(response.writeHead(answer.statusCode, answer.rawHeaders));
  });
  onward.on("error", () => response.destroy());
  request.pipe(onward);
}

// What a person can do in one tab.
function person(page, url) {
  const find = (selector, text) => page.locator(selector, { hasText: text }).first();
  const button = (name) => page.getByRole("button", { name, exact: true }).first();
  const field = (label) => page.getByLabel(label, { exact: true });
  // Waits for the page that `act` leads to.
  const loading = (act) => Promise.all([page.waitForEvent("load"), act()]);
  const self = {
    page, url, field, button, loading,
    open: (path) => page.goto(url + path),
    see: (selector, text) => find(selector, text).waitFor(),
    count: (selector, text) => page.locator(selector, { hasText: text }).count(),
    click: (selector, text) => find(selector, text).click(),
    follow: (selector, text) => loading(() => find(selector, text).click()),
    fill: (label, text) => field(label).fill(text),
    style: (selector, name) => find(selector).evaluate((node, name) => getComputedStyle(node)[name], name),

    async press(name) {
      // A person takes longer between two presses than a double click does.
      const sent = await page.evaluate(() => JSON.parse(sessionStorage.getItem("sent")));
      if (sent) await sleep(sent.at + 550 - Date.now());
      await loading(() => button(name).click());
    },

    async type(...keys) {
      await page.waitForLoadState();
      for (const key of keys) await page.keyboard.press(key);
    },

    async logIn(token = world.token) {
      await self.fill("Token", token);
      await self.press("Log in");
    },

    async doubleClick(name, gap) {
      await button(name).scrollIntoViewIfNeeded();
      const box = await button(name).boundingBox();
      const click = () => page.mouse.click(box.x + box.width / 2, box.y + box.height / 2);
      await loading(() => Promise.all([click(), sleep(gap).then(click)]));
    },

    async isInView(selector, text) {
      await self.see(selector, text);
      const box = await find(selector, text).boundingBox();
      assert.ok(box.y >= 0 && box.y + 16 <= page.viewportSize().height, `${selector} is at ${box.y}`);
    },
  };
  return self;
}

// Each flow starts logged in, in a browser profile of its own.
async function run(flows) {
  // Node also exits when nothing is left to wait for, which must not pass for success.
  process.exitCode = 1;
  let failures = 0;
  assert.ok(process.env.CHROMIUM, "CHROMIUM names no browser; run the tests through scripts/test");
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
    ignoreDefaultArgs: ["--disable-back-forward-cache"],
  });
  const url = await listen(balance);
  for (const [name, flow] of Object.entries(flows)) {
    const context = await browser.newContext({ colorScheme: "light", reducedMotion: "reduce", viewport: { width: 1280, height: 720 } });
    context.setDefaultTimeout(world.patience);
    const complaints = [];
    const questions = [];
    const newTab = async () => {
      const page = await context.newPage();
      page.on("dialog", (dialog) => (questions.push(dialog.message()), dialog.accept()));
      page.on("pageerror", (error) => complaints.push(error.message));
      // A breach of the content security policy is reported here, and so is the status of a refused form.
      page.on("console", (it) => it.type() === "error" && !/status of (4|503)/.test(it.text()) && complaints.push(it.text()));
      page.on("request", (request) => request.url().startsWith(url) || complaints.push(request.url()));
      return person(page, url);
    };
    const tab = await newTab();
    try {
      balancer.delay = 0;
      await context.request.post(`${url}/ui/login`, { form: { token: world.token }, headers: { origin: url }, maxRedirects: 0 });
      await flow({ ...tab, context, newTab, questions });
      assert.deepEqual(complaints, []);
      console.log("passed:", name);
    } catch (error) {
      console.error("FAILED:", name, error, tab.page.url(), (await tab.page.innerText("body").catch(String)).slice(0, 3000));
      failures++;
    }
    await context.close();
  }
  await browser.close();
  process.exitCode = failures > 0 ? 1 : 0;
}

module.exports = { balancer, listen, run, sleep, world };
