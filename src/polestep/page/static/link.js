// The connection to polestep. It notices silence, and reconnects for as long as it takes.

const WATCH_PERIOD = 200; // ms
// Silence is counted in ticks and not in time, so a moment in which the tab is frozen counts once.
const TICKS_UNTIL_LOST = 6;
const TICKS_UNTIL_RETRY = 15;
const TICKS_AFTER_CLOSE = 3;

export class Link {
  #socket = null;
  #seen = null; // the time of the last frame on this socket
  #silentTicks = 0;
  #requests = new Map(); // by number, what to call when each has finished
  #lastRequest = 0;
  #handlers;
  isUp = false;

  /** `handlers` has onOpen(), onFrame(frame) and onLost(). */
  constructor(handlers) {
    this.#handlers = handlers;
    this.#connect();
    setInterval(() => this.#watch(), WATCH_PERIOD);
    document.addEventListener("visibilitychange", () => this.#watch());
  }

  /** Send a message if a socket is open, even one that seems dead. Return whether it is. */
  send(message) {
    const isOpen = this.#socket.readyState === WebSocket.OPEN;
    if (isOpen) this.#socket.send(JSON.stringify({ ...message, seen: this.#seen }));
    return isOpen;
  }

  /** Send a request. The promise gives true once it is dealt with, and false if the line is lost. */
  request(message) {
    const request = ++this.#lastRequest;
    const isWorthTrying = this.isUp || message.stop; // a line that seems dead may still carry STOP
    if (!isWorthTrying) return Promise.resolve(false);
    const wasSent = this.send({ ...message, request });
    if (!wasSent) return Promise.resolve(false);
    return new Promise((resolve) => this.#requests.set(request, resolve));
  }

  #connect() {
    if (this.#socket) {
      this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    this.#giveUpRequests();
    this.#socket = new WebSocket(`ws://${location.host}/live`);
    this.#seen = null;
    this.#silentTicks = 0;
    this.#socket.onopen = () => this.#handlers.onOpen();
    this.#socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    this.#socket.onclose = () => {
      this.#silentTicks = TICKS_UNTIL_RETRY - TICKS_AFTER_CLOSE;
      this.#lose();
    };
  }

  #receive(frame) {
    this.#seen = frame.time;
    this.#silentTicks = 0;
    this.isUp = true;
    this.send({}); // which asks for the next frame
    this.#handlers.onFrame(frame);
    for (const request of frame.finished) {
      this.#requests.get(request)?.(true);
      this.#requests.delete(request);
    }
  }

  #watch() {
    this.#silentTicks += 1;
    if (this.#silentTicks === TICKS_UNTIL_LOST) this.#lose();
    if (this.#silentTicks >= TICKS_UNTIL_RETRY) this.#connect();
  }

  #lose() {
    this.isUp = false;
    this.#giveUpRequests();
    this.#handlers.onLost();
  }

  #giveUpRequests() {
    for (const resolve of this.#requests.values()) resolve(false);
    this.#requests.clear();
  }
}
