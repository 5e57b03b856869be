// The controls, built from the rig's description.

import { makeButton, makeSwitch, makeWalkButton } from "./buttons.js";
import { element } from "./dom.js";
import { makeNumberField } from "./number.js";

const MAKERS = {
  Button: makeButton,
  WalkButton: makeWalkButton,
  NumberField: makeNumberField,
  Switch: makeSwitch,
};

export class Panel {
  #root;
  #link;
  #controls = []; // in the order in which polestep numbers them

  constructor(root, link) {
    this.#root = root;
    this.#link = link;
    window.addEventListener("blur", () => this.releaseAll());
  }

  build(sections) {
    this.releaseAll();
    this.#controls = [];
    this.#root.replaceChildren(...sections.map((section) => this.#makeSection(section)));
  }

  update(states) {
    for (const [index, state] of states.entries()) {
      this.#controls[index].root.hidden = state.hidden ?? false;
      this.#controls[index].update(state);
    }
  }

  /** Let go of every held button. */
  releaseAll() {
    for (const control of this.#controls) control.release?.();
  }

  #makeSection({ title, hint, rows }) {
    const heading = element("h2", {}, title, element("small", {}, hint));
    const madeRows = rows.map((row) => this.#makeRow(row));
    return element("section", {}, ...(title ? [heading] : []), ...madeRows);
  }

  #makeRow(descriptions) {
    const [first, ...rest] = descriptions.map((description) => this.#makeControl(description));
    const hasOwnFields =
      descriptions[0].kind === "Button" && descriptions[1]?.kind === "NumberField";
    if (!hasOwnFields) return element("div", { className: "row" }, first, ...rest);
    return element("div", { className: "row with-fields" }, first, element("div", {}, ...rest));
  }

  #makeControl(description) {
    const control = this.#controls.length;
    const send = (value) => this.#link.request({ control, value });
    this.#controls.push(MAKERS[description.kind](description, send));
    this.#controls[control].root.classList.add("control");
    return this.#controls[control].root;
  }
}
