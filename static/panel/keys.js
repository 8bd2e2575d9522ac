// Keyboard keys. An element says which key works it, with data-key; j and k walk the rows.

import { isBusy } from "./live.js";

// Keys pressed while an answer is on its way wait for it, so that each acts on the page that it was meant for.
const waiting = [];
let prefix = "";
// Once a form has something to lose, no stray key may leave the page.
let hasDraft = false;
document.addEventListener("input", ({ target }) => (hasDraft ||= target.matches(".form *, .card *")));

function currentRow() {
  return (document.querySelector("[data-row] [aria-current]") ?? document.activeElement).closest("[data-row]");
}

function step(by) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const row = rows[Math.max(rows.indexOf(currentRow()) + by, 0)];
  const link = row?.querySelector("a");
  if (!link) return;
  link.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
  if (link.hasAttribute("hx-get")) link.click();
}

function press(key) {
  if (key === "j" || key === "k") return step(key === "j" ? 1 : -1);
  if (key === "x") return currentRow()?.querySelector("[type=checkbox]")?.click();
  const target = document.querySelector(`[data-key="${key}"]`);
  if (target?.matches("input, textarea")) target.focus();
  else target?.click();
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
  if (event.key === "Escape" && isTyping) event.target.blur();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (hasDraft || !/^[a-z/?]$/.test(event.key)) return;
  event.preventDefault();
  const key = prefix + event.key;
  prefix = key === "g" ? "g " : "";
  if (!isBusy()) press(key);
  else if (!event.repeat) waiting.push(key);
});

document.addEventListener("panel:answered", () => {
  while (waiting.length && !isBusy()) press(waiting.shift());
});
