// Keys and small conveniences. Every page works without them.

const FIELDS = "input:not([type=checkbox]), textarea, select";
const keysOn = document.querySelector("#keys-on");
let going = false;

function currentItem() {
  return document.activeElement.closest("[data-item]") ?? document.querySelector("[data-sole]");
}

function move(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  const next = items[Math.max(0, Math.min(items.length - 1, items.indexOf(currentItem()) + step))];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

function disarm() {
  document.querySelector(".armed")?.classList.remove("armed");
}

// A key never gives a verdict by itself: it chooses one, and Enter confirms it.
function arm(button) {
  disarm();
  (button.form.elements.ground ?? button).focus();
  button.classList.add("armed");
}

function use(control) {
  if (control.matches("[name=action]")) arm(control);
  else if (control.matches(FIELDS)) control.focus();
  else control.click();
}

function onKeyInField(event) {
  const armed = event.target.form?.querySelector(".armed");
  if (event.key === "Enter" && armed && !event.shiftKey) {
    event.preventDefault();
    armed.form.requestSubmit(armed);
  }
}

function onKey(event) {
  if (event.key === "Escape") {
    disarm();
    if (event.target.closest(".decide")) currentItem()?.focus();
    else if (event.target.matches(FIELDS)) event.target.blur();
    return;
  }
  if (event.target.matches(FIELDS)) return onKeyInField(event);
  if (!keysOn?.checked || event.key.length > 1) return;
  const key = CSS.escape(event.key);
  const control = going
    ? document.querySelector(`[data-go="${key}"]`)
    : (currentItem()?.querySelector(`[data-key="${key}"]`) ?? document.querySelector(`[data-page-key="${key}"]`));
  going = !going && event.key === "g";
  if (control) {
    event.preventDefault();
    use(control);
  } else if (event.key === "j" || event.key === "k") {
    move(event.key === "j" ? 1 : -1);
  }
}

document.addEventListener("keydown", (event) => {
  if (!event.ctrlKey && !event.metaKey && !event.altKey && !event.isComposing) onKey(event);
});

document.addEventListener("focusin", (event) => {
  if (!document.querySelector(".armed")?.form.contains(event.target)) disarm();
});

// A second click would find the item changed, by the first.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.dataset.sent) event.preventDefault();
  event.target.dataset.sent = "yes";
  setTimeout(() => delete event.target.dataset.sent, 3000);
});

for (const slider of document.querySelectorAll("[data-mirrors]")) {
  const field = slider.form.elements[slider.dataset.mirrors];
  slider.addEventListener("input", () => (field.value = slider.value));
  field.addEventListener("input", () => (slider.value = field.value));
}

if (keysOn) {
  keysOn.checked = localStorage.getItem("keys") !== "off";
  keysOn.addEventListener("change", () => localStorage.setItem("keys", keysOn.checked ? "on" : "off"));
}
