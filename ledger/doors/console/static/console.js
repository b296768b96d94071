// Keeps stale pages out of the history, and adds small conveniences. Every page works without scripts.

// The back-forward cache would show text that has since been erased, or a session that has ended.
addEventListener("pagehide", (event) => event.persisted && document.body.replaceChildren());
addEventListener("pageshow", (event) => event.persisted && location.reload());

// A refused form is answered in place. This makes Back and Reload fetch that page, and not send the form again.
history.replaceState(null, "");

// A second click would find the item changed, by the first.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || event.submitter?.formMethod === "dialog") return;
  if (event.target.dataset.sent) event.preventDefault();
  event.target.dataset.sent = "yes";
  setTimeout(() => delete event.target.dataset.sent, 3000);
});

// The address follows the focus, so that Back returns to the same case.
document.addEventListener("focusin", (event) => {
  const place = event.target.closest("[data-place]")?.dataset.place;
  const address = new URL(location);
  if (!place || address.searchParams.get("place") === place) return;
  address.searchParams.set("place", place);
  history.replaceState(null, "", address);
});

for (const slider of document.querySelectorAll("[data-mirrors]")) {
  const field = slider.form.elements[slider.dataset.mirrors];
  slider.addEventListener("input", () => (field.value = slider.value));
  field.addEventListener("input", () => (slider.value = field.value));
}

for (const all of document.querySelectorAll("[data-ticks]")) {
  all.hidden = false;
  all.addEventListener("click", () => {
    const boxes = [...document.getElementsByName(all.dataset.ticks)];
    const wanted = boxes.some((box) => !box.checked);
    for (const box of boxes) if (box.checked !== wanted) box.click();
  });
}
