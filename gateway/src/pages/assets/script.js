// Every page works without this script. It adds keys and live updates, and guards against double clicks and Back.
"use strict";

const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function closeMenus(except) {
  for (const menu of all(".menu[open]")) menu.open = menu === except;
}

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

async function copy(button) {
  const field = document.getElementById(button.dataset.copy);
  field.select ? field.select() : getSelection().selectAllChildren(field);
  // Plain HTTP has no clipboard; the text is then left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(field.value ?? field.textContent);
  button.textContent = "Copied";
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target.closest(".menu"));
  if (target.closest("#theme")) switchTheme();
  if (target.dataset.copy) copy(target);
  const list = target.closest(".node.rest")?.getAttribute("href");
  if (list) document.querySelector(`${list} details`)?.setAttribute("open", "");
});

// The second half of a double click may land on the page that the first half led to.
const DOUBLE_CLICK = { milliseconds: 500, pixels: 5 };
let lastClick;
document.addEventListener("click", (event) => {
  lastClick = event.detail > 0 ? { at: Date.now(), x: event.screenX, y: event.screenY } : undefined;
  const sent = JSON.parse(sessionStorage.getItem("sent"));
  if (!lastClick || !sent || lastClick.at - sent.at > DOUBLE_CLICK.milliseconds) return;
  if (Math.hypot(lastClick.x - sent.x, lastClick.y - sent.y) <= DOUBLE_CLICK.pixels) event.preventDefault();
}, { capture: true });

// Sending a form again would throw away the answer to the first, which may hold a secret.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if ((event.submitter?.formMethod || form.method) !== "post") return;
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return event.preventDefault();
  form.ariaBusy = "true";
  if (lastClick) sessionStorage.setItem("sent", JSON.stringify(lastClick));
});
// The visitor stopped the browser while it waited.
window.navigation?.addEventListener("navigateerror", () => all("form").forEach((form) => (form.ariaBusy = null)));

// Browsers keep a page for Back in spite of `no-store`. It may be from before a logout, so it is fetched again.
addEventListener("pagehide", ({ persisted }) => (root.hidden = persisted));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

function moveAmongRows(step) {
  const rows = all("[data-row]");
  const focused = rows.indexOf(document.activeElement);
  const from = focused >= 0 ? focused : rows.findIndex((row) => row.hasAttribute("aria-current"));
  const row = rows[Math.max(0, from + step)];
  row?.closest("details")?.setAttribute("open", "");
  row?.focus();
}

let previousKey = "";
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") {
    target.closest(".menu")?.querySelector("summary").focus();
    closeMenus();
    if (target.matches("input, textarea")) target.blur();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, textarea, select")) return;
  const page = (initial) => all(".bar [data-key]").find((link) => link.dataset.key === initial);
  if (previousKey === "g") {
    page(key)?.click();
  } else if (key === "/") {
    event.preventDefault();
    const field = document.querySelector("input[type=search]");
    field ? (field.focus(), field.select()) : page("s")?.click();
  } else if (key === "j" || key === "k") {
    moveAmongRows(key === "j" ? 1 : -1);
  }
  previousKey = key;
});

// Lights the lines that lead to and from the box that is pointed at.
function lightLines({ target }) {
  const edges = all(".edge");
  const start = target.closest?.("[data-node]")?.dataset.node;
  const lit = new Set();
  for (const [near, far] of [["from", "to"], ["to", "from"]]) {
    const reached = new Set([start]);
    for (const place of reached) {
      for (const edge of edges.filter((edge) => edge.dataset[near] === place)) {
        lit.add(edge);
        reached.add(edge.dataset[far]);
      }
    }
  }
  for (const edge of edges) edge.classList.toggle("lit", lit.has(edge));
}
document.addEventListener("pointerover", lightLines);
document.addEventListener("focusin", lightLines);

// Replaces only the cards that changed, and none that is being read or has the focus.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const isFrame = !old.matches(".card") && old.className === fresh.className && old.children.length === fresh.children.length;
  if (isFrame && old.children.length > 0) {
    [...fresh.children].forEach((child, index) => update(old.children[index], child));
  } else if (!old.contains(document.activeElement) && !old.querySelector("[open]")) {
    old.replaceWith(fresh);
  }
}

function keepLive(seconds) {
  setTimeout(() => {
    if (document.hidden) return keepLive(1);
    // XMLHttpRequest parses the page itself, so no text is ever turned into markup here.
    const request = new XMLHttpRequest();
    const address = new URL(location.href);
    const project = document.getElementById("project");
    if (project) address.searchParams.set("described", project.dataset.described);
    request.open("GET", address);
    request.responseType = "document";
    request.onloadend = () => {
      const fresh = request.response?.getElementById("live");
      const next = fresh ? Number(fresh.dataset.refresh) : 5;
      document.querySelector("main").classList.toggle("lost", !fresh);
      for (const part of fresh ? all("[data-live]", request.response) : []) {
        const old = document.getElementById(part.id);
        // The workspace has got its first source.
        if (!old) return location.reload();
        Object.assign(old.dataset, part.dataset);
        update(old, part);
      }
      keepLive(next);
    };
    request.send();
  }, seconds * 1000);
}

document.addEventListener("DOMContentLoaded", () => {
  // After this, Back and a reload ask for the page, and do not send its form again.
  history.replaceState(null, "", location.href);
  if (!location.hash) document.getElementById("line")?.scrollIntoView({ block: "nearest" });
  // In a narrow window, a picture opens at its subject.
  for (const diagram of all(".diagram")) {
    const seed = diagram.querySelector(".seed")?.getBoundingClientRect();
    const frame = diagram.getBoundingClientRect();
    if (seed) diagram.scrollLeft = (seed.left + seed.right - frame.left - frame.right) / 2;
  }
  const live = document.getElementById("live");
  if (live) keepLive(Number(live.dataset.refresh));
  const chosen = document.querySelector(".queue [aria-current]");
  if (chosen) chosen.parentElement.scrollTop = chosen.offsetTop - chosen.parentElement.clientHeight / 2;
});

// Before the first paint, so that the page does not flash.
if (localStorage.getItem("theme")) root.dataset.theme = localStorage.getItem("theme");
