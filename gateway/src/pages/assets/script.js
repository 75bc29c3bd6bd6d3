// Comforts only: every page works without this script.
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
  field.select();
  // Plain HTTP has no clipboard; the text is then left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(field.value);
  button.textContent = "Copied";
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target.closest(".menu"));
  if (target.closest("#theme")) switchTheme();
  if (target.dataset.copy) copy(target);
  const list = target.closest(".node.rest")?.getAttribute("href");
  if (list) document.querySelector(`${list} details`)?.setAttribute("open", "");
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

function moveAmongRows(step) {
  const rows = all("[data-row]").filter((row) => row.checkVisibility());
  const focused = rows.indexOf(document.activeElement);
  const from = focused >= 0 ? focused : rows.findIndex((row) => row.hasAttribute("aria-current"));
  rows[Math.max(0, from + step)]?.focus();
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
    request.open("GET", location.href);
    request.responseType = "document";
    request.onloadend = () => {
      const fresh = request.response?.getElementById("live");
      const next = fresh ? Number(fresh.dataset.refresh) : 5;
      document.querySelector("main").classList.toggle("lost", !fresh);
      if (fresh) update(document.getElementById("live"), fresh);
      keepLive(next);
    };
    request.send();
  }, seconds * 1000);
}

document.addEventListener("DOMContentLoaded", () => {
  const live = document.getElementById("live");
  if (live) keepLive(Number(live.dataset.refresh));
  const chosen = document.querySelector(".queue [aria-current]");
  if (chosen) chosen.parentElement.scrollTop = chosen.offsetTop - chosen.parentElement.clientHeight / 2;
});

// Before the first paint, so that the page does not flash.
if (localStorage.getItem("theme")) root.dataset.theme = localStorage.getItem("theme");
