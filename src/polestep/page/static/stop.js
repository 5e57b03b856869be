// STOP. It acts as soon as a pointer or a key goes down, whatever else is being touched.

const KEYS = [" ", "Escape"];

export class Stop {
  #button;
  #link;
  #onPress;
  #isOwed = false; // it was pressed, and polestep has not answered that yet
  #isUnderWay = false;

  constructor(button, link, onPress) {
    this.#button = button;
    this.#link = link;
    this.#onPress = onPress;
    button.addEventListener("pointerdown", () => this.#press());
    // While another finger scrolls, a browser sends touch events but no pointer events.
    button.addEventListener("touchstart", (event) => {
      this.#press();
      if (event.cancelable) event.preventDefault(); // or a slide would swallow the next tap
    });
    // A click with no pointer behind it comes from Enter, or from a screen reader.
    button.addEventListener("click", (event) => {
      if (event.detail === 0) this.#press();
    });
    button.addEventListener("contextmenu", (event) => event.preventDefault());
    this.listenForKeys(window);
  }

  /** Take the keys in a window. Space then never presses the button that has the focus. */
  listenForKeys(view) {
    const onKey = (event) => {
      if (this.#button.hidden || !KEYS.includes(event.key)) return;
      if (event.key === " ") event.preventDefault();
      if (event.type === "keydown" && !event.repeat) this.#press();
    };
    view.addEventListener("keydown", onKey, true);
    view.addEventListener("keyup", onKey, true);
  }

  /** Send a STOP again that was pressed while there was no connection. */
  repeatIfOwed() {
    if (this.#isOwed && !this.#isUnderWay) this.#send();
  }

  #press() {
    this.#isOwed = true;
    this.#send();
    this.#onPress();
    this.#button.animate({ filter: ["brightness(0.6)", "none"] }, 300);
  }

  async #send() {
    this.#isUnderWay = true;
    if (await this.#link.request({ stop: true })) this.#isOwed = false;
    this.#isUnderWay = false;
  }
}
