// Keep the open page current: answers to buttons are morphed in, and a poll brings what else is new.

import { morph } from "./morph.js";

const byId = (id) => document.getElementById(id);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

let asked = 0; // Requests that the person has made. A poll that one overtakes is stale.
let unanswered = 0;
let lastTouched = Date.now();
let timer;

export const isBusy = () => unanswered > 0;

function update(change) {
  const focused = document.activeElement;
  const log = document.querySelector("[data-log]");
  const wasAtEnd = log && log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  change();
  htmx.process(byId("app"));
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
  if (focused.isConnected && document.activeElement !== focused) focused.focus({ preventScroll: true });
  document.dispatchEvent(new Event("panel:updated"));
}

htmx.defineExtension("morph", {
  handleSwap(style, app, fresh) {
    if (style !== "morph") return false;
    update(() => morph(app, fresh.querySelector("#app"), false));
    show(...fresh.querySelectorAll(".toast"));
    return [];
  },
});

function show(...toasts) {
  if (toasts.length) byId("toasts").replaceChildren(...toasts);
  for (const toast of toasts) {
    const leave = () => (toast.matches(":hover, :focus-within") ? setTimeout(leave, 1000) : toast.remove());
    setTimeout(leave, toast.matches(".error, :has(button)") ? 10_000 : 4000);
  }
}

function complain(textContent) {
  show(Object.assign(document.createElement("div"), { className: "toast error", textContent }));
}

/** Quick while something is running or the person is here; slower the longer they have been away. */
function pause() {
  if (document.hidden) return 30_000;
  const idle = Date.now() - lastTouched;
  if (document.querySelector("#main .icon-running, #main .icon-queued") && idle < 120_000) return 1000;
  return Math.min(2500 + idle / 30, 20_000);
}

function pollIn(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(async () => {
    if (!isBusy()) await poll();
    pollIn(pause());
  }, milliseconds);
}

async function poll() {
  const { poll: url, stamp } = byId("main").dataset;
  const before = asked;
  let trouble = "";
  try {
    const headers = { "Meanwhile-Stamp": stamp || "none" };
    const response = await fetch(url, { headers, cache: "no-store", signal: AbortSignal.timeout(30_000) });
    if (response.redirected) trouble = "You are signed out. Reload the page to sign in.";
    else if (response.status === 404) trouble = "What this page shows has been renamed or deleted.";
    else if (!response.ok) trouble = `The server answered ${response.status}, so this page may be out of date.`;
    else if (response.status === 200) {
      const fresh = parse(await response.text());
      if (asked === before) update(() => refresh(fresh));
    }
  } catch {
    trouble = "Meanwhile can’t be reached, so this page may be out of date. Still trying.";
  }
  byId("offline").hidden = !trouble;
  byId("offline").lastChild.textContent = trouble;
}

function refresh(fresh) {
  for (const part of fresh.querySelectorAll("[data-live]")) morph(byId(part.id), part, true);
  const count = byId("unread").textContent;
  document.title = (count && `(${count}) `) + document.title.replace(/^\(\d+\+?\) /, "");
}

document.addEventListener("htmx:beforeSend", ({ detail }) => {
  asked += 1;
  unanswered += 1;
  detail.xhr.addEventListener("loadend", () => {
    unanswered -= 1;
    pollIn(pause());
    document.dispatchEvent(new Event("panel:answered"));
  });
});
document.addEventListener("htmx:sendError", () => complain("Meanwhile can’t be reached. Try again."));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const cause = parse(xhr.responseText).querySelector("#refusal, h1")?.textContent;
  complain(cause ?? (xhr.status === 413 ? "That is too long to send." : `The server answered ${xhr.status}.`));
});

for (const kind of ["pointerdown", "pointermove", "keydown", "visibilitychange"]) {
  document.addEventListener(kind, () => {
    if (!document.hidden && (kind === "visibilitychange" || Date.now() - lastTouched > 60_000)) pollIn(0);
    lastTouched = Date.now();
  }, { passive: true });
}

const log = document.querySelector("[data-log]");
if (log && !log.querySelector(".turn:only-child .digest")) log.scrollTop = log.scrollHeight;
// The page scrolls inside this, so the arrow keys and the space bar need the focus there.
if (!document.querySelector(":focus, [autofocus], :target")) byId("main").focus();
document.querySelector("[data-row] [aria-current]")?.scrollIntoView({ block: "nearest" });
show(...byId("toasts").children);
pollIn(pause());
