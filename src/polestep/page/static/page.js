// Joins the parts of the page, and shows each frame that polestep sends.

import { element, setText } from "./dom.js";
import { Link } from "./link.js";
import { Panel } from "./panel.js";
import { Plots } from "./plots.js";
import { hasWebGl, Scene } from "./scene.js";
import { Stop } from "./stop.js";

const TOKEN = "polestep-token";
const NO_RIG = { tone: "idle", title: "Waiting for a rig" };
const NO_CONNECTION = { tone: "bad", title: "No connection" };

const byId = (id) => document.getElementById(id);
const link = new Link({ onOpen, onFrame, onLost });
const panel = new Panel(byId("controls"), link);
const plots = new Plots(byId("plots"));
const stop = new Stop(byId("stop"), link, () => panel.releaseAll());
const scene = new Scene(byId("scene"), (view) => stop.listenForKeys(view));
let shownLayout = "";
let shownNodes = "";
let shownRefusals = "";

function onOpen() {
  link.send({ token: localStorage.getItem(TOKEN) });
}

function onFrame(frame) {
  document.body.classList.toggle("offline", !frame.headline);
  if (frame.token) localStorage.setItem(TOKEN, frame.token);
  if (frame.pinRefusal) setText(byId("pin-refusal"), frame.pinRefusal);
  if (!frame.headline) {
    showState(NO_RIG, { tone: "idle", text: "The page is up, but no rig has started yet." });
    return;
  }
  stop.repeatIfOwed();
  if (frame.layout) showLayout(frame.layout);
  showState(frame.headline, frame.note);
  showRefusals(frame.refusals);
  showNodes(frame.nodes);
  panel.update(frame.controls);
  plots.add(frame.samples, frame.afresh);
  scene.show(frame.scene);
}

function onLost() {
  const warning = byId("stop").hidden ? "" : "STOP cannot reach the robot: use its power switch. ";
  showState(NO_CONNECTION, { tone: "bad", text: `${warning}The page keeps trying to reconnect.` });
  showRefusals([]);
  document.body.classList.add("offline");
  panel.releaseAll();
}

/** Build the page, unless it is the same as before a reconnection. */
function showLayout(layout) {
  if (JSON.stringify(layout) === shownLayout) return;
  shownLayout = JSON.stringify(layout);
  document.title = `${layout.title} · polestep`;
  setText(byId("title"), layout.title);
  byId("stop").hidden = !layout.canStop;
  byId("unlock").hidden = !layout.locked;
  panel.build(layout.sections);
  plots.build(layout.charts, layout.isReplay);
}

function showState(headline, note) {
  byId("bar").dataset.tone = headline.tone;
  byId("note").dataset.tone = note.tone;
  setText(byId("headline"), headline.title);
  setText(byId("note"), note.text);
}

function showRefusals(texts) {
  if (JSON.stringify(texts) === shownRefusals) return;
  shownRefusals = JSON.stringify(texts);
  byId("refusals").replaceChildren(...texts.map((text) => element("p", {}, text)));
  byId("refusals").scrollTop = byId("refusals").scrollHeight; // to the newest
}

function showNodes(nodes) {
  if (JSON.stringify(nodes) === shownNodes) return;
  shownNodes = JSON.stringify(nodes);
  const items = nodes.map(({ node, tone, text }) => {
    const item = element("li", {}, element("b", {}, node), ` ${text}`);
    item.dataset.tone = tone;
    return item;
  });
  byId("nodes").replaceChildren(...items);
}

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  setText(byId("pin-refusal"), "");
  if (link.send({ pin: byId("pin").value })) byId("pin").value = "";
});

// Keep the page, and so STOP, within what a phone's keyboard or a pinch leaves of the screen.
function fitToScreen() {
  const { offsetLeft, offsetTop, width, height } = visualViewport;
  const box = { left: offsetLeft, top: offsetTop, width, height };
  for (const [side, size] of Object.entries(box)) document.body.style[side] = `${size}px`;
}
visualViewport.addEventListener("resize", fitToScreen);
visualViewport.addEventListener("scroll", fitToScreen);

byId("no-webgl").hidden = hasWebGl();
