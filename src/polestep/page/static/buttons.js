// Buttons and switches. Each maker returns its element, and `update`, which shows the rig's state.

import { element, setText } from "./dom.js";

const BEAT_PERIOD = 100; // ms
const CONFIRM_WITHIN = 4000; // ms
const DOUBLE_CLICK = 400; // ms; a second press that soon is not taken as a confirmation

export function makeButton({ label, look, confirm }, send) {
  const button = element("button", { type: "button", className: look }, label);
  let askedAt = -Infinity;
  const sinceAsked = () => performance.now() - askedAt;

  button.addEventListener("click", async () => {
    if (confirm) {
      const isFirstPress = sinceAsked() > CONFIRM_WITHIN;
      if (isFirstPress) askedAt = performance.now();
      if (isFirstPress || sinceAsked() < DOUBLE_CLICK) return;
    }
    askedAt = -Infinity;
    button.ariaBusy = "true";
    await send();
    button.ariaBusy = "false";
  });

  function update({ lit, faulty, blocked }) {
    const isAsking = sinceAsked() < CONFIRM_WITHIN;
    setText(button, isAsking ? confirm : label);
    button.classList.toggle("asking", isAsking);
    button.classList.toggle("blocked", blocked);
    button.classList.toggle("faulty", faulty);
    button.ariaPressed = lit === null ? null : String(lit && !blocked);
  }
  return { root: button, update };
}

/** A button that sends beats while it is held. The walk ends when they end, for whatever reason. */
export function makeWalkButton({ label }, send) {
  const button = element("button", { type: "button", className: "walk" }, label);
  let beating = null;

  function hold() {
    release();
    button.classList.add("held");
    beating = setInterval(send, BEAT_PERIOD);
    send();
  }

  function release() {
    clearInterval(beating);
    button.classList.remove("held");
  }

  button.addEventListener("pointerdown", (event) => {
    if (event.button === 0) hold();
  });
  button.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.repeat) hold();
  });
  for (const ending of ["pointerup", "pointercancel", "pointerleave", "keyup", "blur"]) {
    button.addEventListener(ending, release);
  }
  button.addEventListener("contextmenu", (event) => event.preventDefault());

  function update({ blocked }) {
    button.classList.toggle("blocked", blocked);
    if (blocked) release(); // or it would walk off when the servos are enabled
  }
  return { root: button, update, release };
}

export function makeSwitch({ label }, send) {
  const box = element("input", { type: "checkbox" });
  let waiting = 0;
  let actual = false;

  box.addEventListener("change", async () => {
    waiting += 1;
    await send(box.checked);
    waiting -= 1;
    update({ value: actual });
  });

  function update({ value }) {
    actual = value;
    if (!waiting) box.checked = value;
  }
  return { root: element("label", { className: "switch" }, label, box), update };
}
