// What is typed into a form stays in this tab until that form is accepted, or its account signs out.

const { account, doneForm } = document.body.dataset;
const GUARDS = ["drawn", "revision"];

const isTick = (field) => field.type === "checkbox";
const isDrafted = (field) => field.name && !["hidden", "submit"].includes(field.type) && !("unsaved" in field.dataset);
const nameOf = (field) => (isTick(field) ? `${field.name}=${field.value}` : field.name);
const valueOf = (field) => (isTick(field) ? field.checked : field.value);
const storageKey = (key) => `draft ${location.pathname.replace(/[^/]*$/, "")} ${account} ${key}`;
const load = (form) => JSON.parse(sessionStorage.getItem(storageKey(form.dataset.form)));

function save(form, values) {
  const guards = GUARDS.filter((name) => form.elements.stream && form.elements[name]);
  const draft = { values, guards: guards.map((name) => [name, form.elements[name].value]) };
  sessionStorage.setItem(storageKey(form.dataset.form), JSON.stringify(draft));
}

function restore(form, draft) {
  let restored = false;
  for (const field of [...form.elements].filter(isDrafted)) {
    const value = draft.values[nameOf(field)];
    if (value === undefined || value === valueOf(field)) continue;
    field[isTick(field) ? "checked" : "value"] = value;
    restored = true;
  }
  if (!restored) return;
  // The draft was written about the memory as it was then. If that has changed since, the ledger refuses and says how.
  for (const [name, value] of draft.guards) form.elements[name].value = value;
  form.closest("details")?.setAttribute("open", "");
  const note = form.querySelector(".draft");
  note.hidden = false;
  note.querySelector("button").addEventListener("click", () => {
    sessionStorage.removeItem(storageKey(form.dataset.form));
    location.reload();
  });
}

if (account) {
  sessionStorage.removeItem(storageKey(doneForm));
  for (const form of document.querySelectorAll("[data-form]")) {
    const draft = load(form);
    if (draft && "refused" in form.dataset) save(form, draft.values);
    else if (draft) restore(form, draft);
  }
}

document.addEventListener("input", ({ target: field }) => {
  if (!field.form?.dataset.form || !isDrafted(field)) return;
  save(field.form, { ...load(field.form)?.values, [nameOf(field)]: valueOf(field) });
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches(".sign-out")) return;
  for (const key of Object.keys(sessionStorage)) if (key.startsWith("draft ")) sessionStorage.removeItem(key);
});
