// The keyboard. A key never gives a verdict by itself: it chooses one, and Enter confirms the choice that is shown.

const TEXT_FIELDS = "input:not([type=checkbox], [type=hidden]), textarea, select";
const VERDICT_KEYS = { a: "admitted", r: "rejected", f: "refuted" };
const PAUSE_MILLISECONDS = 1200;

const keysOn = document.querySelector("#keys-on");
const hint = document.querySelector("#key-hint");
let going = false;
let lastStrayKey = -Infinity;

function say(message) {
  if (hint) hint.textContent = message;
}

function currentItem() {
  return document.activeElement.closest("[data-item]") ?? document.querySelector("[data-sole]");
}

function move(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  const index = items.indexOf(currentItem());
  const resumed = index < 0 && document.querySelector("[data-resume]");
  const next = resumed || items[Math.max(0, index + step)];
  if (index >= 0 && !items[index + step]) {
    document.querySelector(`a[data-turns][rel=${step > 0 ? "next" : "prev"}]`)?.click();
  }
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

function disarm() {
  document.querySelector(".armed")?.classList.remove("armed");
  say("");
}

function arm(button) {
  (button.form.elements.ground ?? button).focus();
  disarm();
  button.classList.add("armed");
  say(`Enter: ${button.textContent}. Esc: cancel.`);
}

function unfold(details) {
  details.open = true;
  details.querySelector(TEXT_FIELDS).focus();
}

function use(control) {
  if (control.matches("[name=action]")) arm(control);
  else if (control.matches(TEXT_FIELDS)) control.focus();
  else if (control.matches("summary")) unfold(control.parentElement);
  else control.click();
}

// Whoever presses a key that does nothing here is probably about to type a sentence, whose letters are not commands.
function stray(event) {
  lastStrayKey = event.timeStamp;
  const ground = event.key in VERDICT_KEYS && currentItem()?.querySelector("[data-choice] [name=ground]");
  if (!ground) return say("Keys are paused while you type. Esc: resume.");
  event.preventDefault();
  ground.focus();
  disarm();
  say(`It cannot be ${VERDICT_KEYS[event.key]} as it stands. Nothing is chosen.`);
}

function onEnter(event) {
  const form = event.target.form;
  if (!form?.matches("[data-choice]") || event.target.matches("button")) return;
  const armed = form.querySelector(".armed");
  if (event.target.matches("textarea") && (event.shiftKey || !armed)) return;
  event.preventDefault();
  if (armed && !event.repeat) form.requestSubmit(armed);
}

function onEscape(event) {
  disarm();
  lastStrayKey = -Infinity;
  going = false;
  if (event.target.closest(".decide") && currentItem()) currentItem().focus();
  else if (event.target.matches(TEXT_FIELDS)) event.target.blur();
}

function onLetter(event) {
  if (event.timeStamp - lastStrayKey < PAUSE_MILLISECONDS) return void (lastStrayKey = event.timeStamp);
  const key = CSS.escape(event.key);
  const wasGoing = going;
  going = !going && event.key === "g";
  const control = wasGoing
    ? document.querySelector(`[data-go="${key}"]`)
    : (currentItem()?.querySelector(`[data-key="${key}"]`) ?? document.querySelector(`[data-page-key="${key}"]`));
  if (!document.querySelector(".armed")) say("");
  if (control) {
    event.preventDefault();
    use(control);
  } else if (!wasGoing && (event.key === "j" || event.key === "k")) {
    move(event.key === "j" ? 1 : -1);
  } else if (!going) {
    stray(event);
  }
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Enter") return onEnter(event);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") return onEscape(event);
  if (keysOn?.checked && /^\S$/u.test(event.key) && !event.target.matches(TEXT_FIELDS)) onLetter(event);
});

document.addEventListener("focusin", ({ target }) => {
  const armed = document.querySelector(".armed");
  if (!armed || target.form !== armed.form || (target.matches("button") && target !== armed)) disarm();
});

if (keysOn) {
  keysOn.checked = localStorage.getItem("keys") !== "off";
  keysOn.addEventListener("change", () => localStorage.setItem("keys", keysOn.checked ? "on" : "off"));
}
