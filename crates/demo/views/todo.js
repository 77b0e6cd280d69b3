import { fill, find, stamp, View } from "./shared.js";

/** @typedef {{ id: number, title: string, done: boolean }} Todo */
/** @typedef {{ todos: Todo[], revision: number }} List */

const FILTERS = {
  all: { keeps: () => true, empty: "Nothing here yet." },
  open: { keeps: (/** @type {Todo} */ todo) => !todo.done, empty: "Nothing left to do." },
  done: { keeps: (/** @type {Todo} */ todo) => todo.done, empty: "Nothing finished yet." },
};

const titleBox = /** @type {HTMLInputElement} */ (find("#title"));
const view = new View("todo", { filter: /** @type {keyof typeof FILTERS} */ ("all"), draft: "" }, render);

/** @param {List} list */
function render({ todos }) {
  const filter = FILTERS[view.state.filter];
  const shown = todos.filter(filter.keeps);
  const done = todos.filter(FILTERS.done.keeps).length;
  const focused = document.activeElement?.id;
  fill({ "#summary": `${done} of ${todos.length} done`, "#empty": filter.empty });
  find("#empty").hidden = shown.length > 0;
  find("#todos").replaceChildren(...shown.map(row));
  // The rows are new, so someone using the keyboard would lose their place.
  if (focused && document.hasFocus()) (document.getElementById(focused) ?? find("#refresh")).focus();
}

/** @param {Todo} todo */
function row({ id, title, done }) {
  const item = stamp("#todo", { span: title });
  const checkbox = /** @type {HTMLInputElement} */ (find("input", item));
  checkbox.id = `complete-${id}`;
  checkbox.checked = done;
  checkbox.addEventListener("change", () => view.call("complete_todo", { id, done: checkbox.checked }));
  const remove = find("button", item);
  remove.id = `delete-${id}`;
  remove.setAttribute("aria-label", `Delete ${title}`);
  remove.addEventListener("click", () => view.call("delete_todo", { id }));
  return item;
}

/** @param {string} draft */
function setDraft(draft) {
  titleBox.value = draft;
  view.remember({ draft });
}

async function add() {
  const title = titleBox.value;
  titleBox.focus();
  if (!title.trim()) return;
  // Cleared at once, so that the next todo can be typed, and put back if this one is refused.
  setDraft("");
  if (!(await view.call("add_todo", { title })) && !titleBox.value) setDraft(title);
}

find("#add").addEventListener("click", add);
find("#refresh").addEventListener("click", () => view.call("show_todos", {}));
titleBox.addEventListener("input", () => view.remember({ draft: titleBox.value }));
titleBox.addEventListener("keydown", (event) => {
  // With an input method, as for Chinese, Enter may only be confirming a word.
  if (event.key === "Enter" && !event.isComposing) add();
});

await view.connect();
view.bindChoice("filter");
titleBox.value = view.state.draft;
