// The 3-D view: viser's page in a frame, with all but its canvas hidden.

const ONLY_THE_CANVAS = "body { visibility: hidden } canvas { visibility: visible }";

export class Scene {
  #frame;
  #key = null;

  /** `onLoad` is given the frame's window, which gets the keys after a click in the view. */
  constructor(frame, onLoad) {
    this.#frame = frame;
    frame.addEventListener("load", () => {
      const view = frame.contentWindow;
      if (!frame.contentDocument) return; // the browser's own error page
      const sheet = new view.CSSStyleSheet();
      sheet.replaceSync(ONLY_THE_CANVAS);
      view.document.adoptedStyleSheets = [sheet];
      frame.classList.add("loaded");
      onLoad(view);
    });
  }

  /** Load the view again whenever polestep gives it a new key, as after a lost connection. */
  show(key) {
    if (key === this.#key) return;
    this.#key = key;
    this.#frame.classList.remove("loaded");
    this.#frame.contentWindow.location.replace(`${location.origin}/scene/${key}/`);
  }
}

export function hasWebGl() {
  const context = document.createElement("canvas").getContext("webgl2");
  context?.getExtension("WEBGL_lose_context")?.loseContext();
  return context !== null;
}
