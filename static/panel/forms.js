// What forms do in the browser. Each behaviour is asked for by a data- attribute.

const LARGEST_FORM = 1024 * 1024;

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

function onClick(selector, act) {
  document.addEventListener("click", (event) => {
    const target = event.target.closest(selector);
    if (target) act(target, event);
  }, { capture: true });
}

// A decision brings the next proposal, or a changed one, to the same place. The second press of a pair must not reach it.
const PAIR_OF_PRESSES = 800;
let decidedAt = -Infinity;
onClick("[data-decision] button", (_, event) => {
  if (event.detail > 1 || event.timeStamp - decidedAt < PAIR_OF_PRESSES) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else decidedAt = event.timeStamp;
});

onClick("[data-confirm]", (button, event) => {
  event.preventDefault();
  const dialog = document.getElementById("confirm");
  const count = all("[data-pick]:checked").length;
  const question = button.dataset.confirm.replace("{picked}", `${count} schedule${count === 1 ? "" : "s"}`);
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("[value=yes]").textContent = button.textContent.trim();
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "yes" && button.form.requestSubmit(button);
  dialog.showModal();
});

onClick("[data-opens]", (button) => document.getElementById(button.dataset.opens).showModal());

onClick("[data-fills]", (button) => {
  const field = document.getElementById(button.dataset.fills);
  field.value = button.value || browserZone;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  field.focus();
});

onClick("[data-copies]", async (button) => {
  const source = document.getElementById(button.dataset.copies);
  getSelection().selectAllChildren(source);
  // Over plain HTTP there is no clipboard, and the text is left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(source.textContent);
  button.lastChild.data = "Copied";
  setTimeout(() => (button.lastChild.data = "Copy"), 2000);
});

document.addEventListener("click", ({ target }) => {
  for (const menu of all(".menu[open]")) menu.open = menu.firstElementChild.contains(target);
});

// A fault was about what the field held before.
document.addEventListener("input", ({ target }) => {
  target.removeAttribute("aria-invalid");
  target.closest(".field, .composer")?.querySelector(".fault")?.remove();
});

function countPicked() {
  const boxes = all("[data-pick]");
  const count = boxes.filter((box) => box.checked).length;
  for (const label of all("[data-picked]")) label.textContent = `${count} selected`;
  for (const box of all("[data-pick-all]")) {
    box.checked = count > 0 && count === boxes.length;
    box.indeterminate = count > 0 && count < boxes.length;
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-pick-all]")) for (const box of all("[data-pick]")) box.checked = target.checked;
  if (target.matches("[data-submits]")) target.form.requestSubmit();
  countPicked();
});
document.addEventListener("panel:updated", countPicked);

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") for (const menu of all(".menu[open]")) menu.open = false;
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("textarea")) return;
  const sends = "enterSends" in event.target.dataset && !event.shiftKey && matchMedia("(pointer: fine)").matches;
  if (sends || event.ctrlKey || event.metaKey) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});

// The box empties at once, so that typing can go on; a message that wasn't taken is put back.
document.addEventListener("htmx:beforeSend", ({ target, detail: { xhr } }) => {
  if (!target.matches(".composer")) return;
  const box = target.elements.text;
  const sent = box.value;
  box.value = "";
  xhr.addEventListener("loadend", () => {
    if (xhr.status !== 200 || target.querySelector(".fault")) box.value = sent + box.value;
    const log = document.querySelector("[data-log]");
    log.scrollTop = log.scrollHeight;
  });
});

// The server refuses such a request unread, so it could not show the form again.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || `${new URLSearchParams(new FormData(form))}`.length < LARGEST_FORM) return;
  event.preventDefault();
  const [longest] = all("textarea, input:not([type=hidden])", form).sort((a, b) => b.value.length - a.value.length);
  const textContent = "This is too long to send: a form holds at most 1 MB.";
  longest.parentElement.querySelector(".fault")?.remove();
  longest.after(Object.assign(document.createElement("p"), { className: "fault", role: "alert", textContent }));
  longest.setAttribute("aria-invalid", "true");
  longest.focus();
});

// A second click, while the first is on its way, would make a second schedule, message or token.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (Date.now() - (form.sentAt ?? 0) < 2000) event.preventDefault();
  else form.sentAt = Date.now();
});

for (const field of all("[data-zone]")) field.value = browserZone;
for (const field of all("[aria-invalid=true]")) field.closest("details")?.setAttribute("open", "");
const faulty = document.querySelector("[aria-invalid=true]");
faulty?.scrollIntoView({ block: "center" });
const first = document.querySelector("[data-focus] :is(textarea, input:not([hidden], [type=hidden]))");
(faulty ?? first)?.focus();
