// Making elements. Names come from the user's model and configuration, so they only ever enter the page as text.
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const finder = (root) => (selector) => root.querySelector(selector);
const find = finder(document);
const fromTemplate = (id) => find(id).content.firstElementChild.cloneNode(true);

// `element("p.hint", "text")`. Children that are false, null or undefined are left out.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.filter((child) => child !== false && child != null));
  return made;
}

function button(selector, onclick, ...children) {
  return Object.assign(element(selector, ...children), { type: "button", onclick });
}

function styled(target, properties) {
  for (const [name, value] of Object.entries(properties)) target.style.setProperty(name, value);
  return target;
}

// Rewriting the same text would make a screen reader repeat it, and drop the user's selection.
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

// A button that is replaced between press and release loses its click.
function setChildren(parent, children) {
  const isSame = children.length === parent.children.length && children.every((child, index) => child.isEqualNode(parent.children[index]));
  if (!isSame) parent.replaceChildren(...children);
}

// Each choice is a value and its text.
function setOptions(select, choices) {
  const key = JSON.stringify(choices), chosen = select.value;
  if (select.dataset.choices === key) return;
  select.dataset.choices = key;
  select.replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  if (choices.some(([value]) => value === chosen)) select.value = chosen;
}
