// Bring part of the page up to date in place, so that focus, scroll, selection and typing survive.

/** `quietly` is for changes that nobody asked for: they leave alone whatever is marked data-keep. */
export function morph(old, fresh, quietly) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.dataset.keep === "always" || (quietly && "keep" in old.dataset)) return;
  morphAttributes(old, fresh);
  morphChildren(old, fresh, quietly);
}

function morphAttributes(old, fresh) {
  const isFold = old.localName === "details";
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !(isFold && name === "open")) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !(isFold && name === "open")) old.setAttribute(name, value);
  }
}

function morphChildren(old, fresh, quietly) {
  // Whitespace is left out of the matching: pairing it up would shift the elements around it.
  const isBlank = (node) => node.nodeType === Node.TEXT_NODE && !node.data.trim();
  const keyOf = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
  const unused = Map.groupBy([...old.childNodes].filter((node) => !isBlank(node)), keyOf);
  const pairs = [...fresh.childNodes].map((node) => [node, isBlank(node) ? null : unused.get(keyOf(node))?.shift()]);
  for (const node of [...unused.values()].flat()) node.remove();

  let place = old.firstChild;
  const dropBlanks = () => {
    while (place && isBlank(place)) {
      place = place.nextSibling;
      (place ? place.previousSibling : old.lastChild).remove();
    }
  };
  for (const [node, match] of pairs) {
    if (isBlank(node) && place && isBlank(place)) {
      morph(place, node, quietly);
      place = place.nextSibling;
      continue;
    }
    if (match) dropBlanks();
    if (match && match === place) place = place.nextSibling;
    else old.insertBefore(match ?? node, place);
    if (match) morph(match, node, quietly);
  }
  dropBlanks();
}
