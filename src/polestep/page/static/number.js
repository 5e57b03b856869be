// A number field, with a slider if it has limits.
//
// What is typed is sent on Enter or on leaving the field, and never key by key. At all other
// times the field shows the rig's value, so an empty or a refused entry goes back to that.

import { element } from "./dom.js";

export function makeNumberField({ label, unit, limits, step }, send) {
  const field = element("input", { type: "text", ariaLabel: label, enterKeyHint: "done" });
  Object.assign(field, { autocomplete: "off", spellcheck: false, maxLength: 40 });
  // A phone's number pad has neither a minus nor an e.
  if (limits && limits[0] >= 0) field.inputMode = "decimal";
  const slider = limits ? makeSlider(label, limits, step) : null;
  let actual = "";
  let isEdited = false;
  let isSliding = false;
  let isSending = false;
  let next = null; // the newest value that waits for the answer to an earlier one

  function show() {
    if (isSending || isSliding) return;
    if (document.activeElement !== field && field.value !== actual) field.value = actual;
    if (slider) slider.value = actual;
  }

  async function submit(text) {
    next = text;
    if (isSending) return;
    isSending = true;
    while (next !== null) {
      const sending = send(next);
      next = null;
      await sending;
    }
    isSending = false;
    show();
  }

  field.addEventListener("input", () => {
    isEdited = true;
  });
  field.addEventListener("keydown", (event) => {
    if (event.key === "Escape") isEdited = false;
    if (event.key === "Escape" || event.key === "Enter") field.blur();
  });
  field.addEventListener("blur", () => {
    if (document.activeElement === field) return; // only the window has lost the focus
    if (isEdited && field.value.trim()) submit(field.value);
    isEdited = false;
    show();
  });

  if (slider) {
    const slide = () => {
      isEdited = false;
      field.value = slider.value;
      submit(slider.value);
    };
    listenToSlider(slider, slide, (isDown) => {
      isSliding = isDown;
    });
  }

  function update({ value, blocked }) {
    root.classList.toggle("blocked", blocked);
    actual = value;
    show();
  }

  const name = element("span", { className: "name" }, label);
  const entry = element("span", { className: "entry" }, field, element("i", {}, unit));
  const root = element("div", { className: "number" }, name, ...(slider ? [slider] : []), entry);
  return { root, update };
}

function makeSlider(label, [min, max], step) {
  return element("input", { type: "range", min, max, step, ariaLabel: `${label} slider` });
}

/** A finger that lands on a slider may only mean to scroll, so it counts once it moves sideways. */
function listenToSlider(slider, slide, setDown) {
  let touchedAt = null;
  let isTouchUnsure = false;
  slider.addEventListener("pointerdown", (event) => {
    setDown(true);
    touchedAt = event.clientX;
    isTouchUnsure = event.pointerType === "touch";
  });
  slider.addEventListener("pointermove", (event) => {
    if (Math.abs(event.clientX - touchedAt) > 12) isTouchUnsure = false;
  });
  slider.addEventListener("pointerup", () => {
    if (isTouchUnsure) slide();
    isTouchUnsure = false;
    setDown(false);
  });
  slider.addEventListener("pointercancel", () => setDown(false));
  slider.addEventListener("keydown", () => {
    isTouchUnsure = false;
  });
  slider.addEventListener("input", () => {
    if (!isTouchUnsure) slide();
  });
}
