// Updates elements in place, so that focus, selection and scrolling survive. Text never becomes markup.

export const byId = (id) => document.getElementById(id);

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Takes the texts by selector.
export function write(element, texts) {
  for (const [selector, text] of Object.entries(texts)) setText(element.querySelector(selector), text);
}

// Keeps one child of the element `id` for each item, made from a template. Returns the children.
export function fill(id, template, items, update) {
  const parent = byId(id);
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  while (parent.children.length < items.length) parent.append(byId(template).content.firstElementChild.cloneNode(true));
  items.forEach((item, at) => update(parent.children[at], item));
  return [...parent.children];
}
