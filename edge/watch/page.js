"use strict";
// Names come from the user's model and configuration, so they only ever enter the page as text.
const PICTURE_MS = 70, STATUS_MS = 1000, TIMEOUT_MS = 10000;
const SHAPES = {
  zones: { name: "zone", least: 3, most: 256, hint: "Tap the corners of the zone on the picture." },
  lines: { name: "line", least: 2, most: 2, hint: "Tap the two ends of the line on the picture." },
  masks: { least: 3, most: 256, hint: "Tap the corners of the area to ignore." },
};
const [notice, login, main] = ["#notice", "#login", "main"].map((selector) => document.querySelector(selector));
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const listed = (counts) => Object.entries(counts).map(([name, count]) => `${count} ${name}`).join(", ");
const quoted = (text) => JSON.stringify(text).replaceAll("\x7f", "\\u007f"); // a JSON string is then a TOML one too
let token = sessionStorage.getItem("token");
let cards = [];

function get(path) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  return fetch(path, { headers, signal: AbortSignal.timeout?.(TIMEOUT_MS) });
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function mark(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

class Editor {
  constructor(root, source) {
    Object.assign(this, { root, source, kind: null, points: [], find: (selector) => root.querySelector(selector) });
    for (const button of root.querySelectorAll("[data-kind]")) button.onclick = () => this.choose(button.dataset.kind);
    this.find("svg").onclick = (event) => this.add(event);
    this.find(".name").oninput = () => this.render();
    this.find(".undo").onclick = () => { this.points.pop(); this.render(); };
    this.find(".copy").onclick = () => {
      this.find("textarea").select();
      // The clipboard API is missing over plain HTTP, which is how a phone reaches a board.
      if (document.execCommand("copy")) this.find(".copy").textContent = "Copied";
    };
  }

  choose(kind) {
    this.kind = kind === this.kind ? null : kind;
    this.points = [];
    this.find(".name").value = SHAPES[kind].name ?? "";
    this.find("label").hidden = !SHAPES[kind].name;
    this.find(".editor").hidden = !this.kind;
    this.root.classList.toggle("drawing", Boolean(this.kind));
    for (const button of this.root.querySelectorAll("[data-kind]")) {
      button.setAttribute("aria-pressed", button.dataset.kind === this.kind);
    }
    this.render();
  }

  add(event) {
    if (!this.kind) return;
    const box = this.find("svg").getBoundingClientRect();
    // A finger cannot reach the very edge, so points near it go there.
    const snapped = (share) => (share < 0.02 ? 0 : share > 0.98 ? 1 : Number(share.toFixed(3)));
    const point = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height].map(snapped);
    if (String(point) === String(this.points.at(-1))) return; // a double click
    if (this.points.length === SHAPES[this.kind].most) this.points = [];
    this.points.push(point);
    this.render();
  }

  render() {
    const corners = this.points.map((point) => point.map((share) => `${share * 100}%`));
    const sides = corners.map(([x1, y1], index) => {
      const [x2, y2] = corners.at(index - 1);
      return mark("line", { x1, y1, x2, y2 });
    });
    this.find("svg").replaceChildren(...sides, ...corners.map(([cx, cy]) => mark("circle", { cx, cy, r: 5 })));
    if (!this.kind) return;
    const shape = SHAPES[this.kind], complete = this.points.length >= shape.least;
    const lines = [`[[${this.kind}]]`];
    if (shape.name) lines.push(`name = ${quoted(this.find(".name").value.trim() || shape.name)}`);
    if (this.source !== null) lines.push(`source = ${quoted(this.source)}`);
    lines.push(`points = [${this.points.map((point) => `[${point.join(", ")}]`).join(", ")}]`);
    this.find("textarea").value = complete ? `${lines.join("\n")}\n` : "";
    this.find(".hint").textContent = complete ? "Add this to the end of the configuration file, and restart the runner." : shape.hint;
    Object.assign(this.find(".copy"), { disabled: !complete, textContent: "Copy" });
  }
}

class Card {
  constructor(name, index, alone) {
    this.name = name;
    this.root = document.querySelector("#source").content.firstElementChild.cloneNode(true);
    this.root.querySelector("h2").textContent = name;
    new Editor(this.root, alone ? null : name);
    new IntersectionObserver((entries) => { this.inView = entries.at(-1).isIntersecting; }).observe(this.root);
    main.append(this.root);
    this.play(index);
  }

  async play(index) {
    const image = this.root.querySelector("img");
    let shown = "";
    while (this.root.isConnected) {
      const pause = sleep(PICTURE_MS);
      try {
        const wanted = this.inView && !document.hidden && login.hidden;
        const reply = wanted && (await get(`picture/${index}?unless=${shown}`));
        if (reply.status === 200) {
          const earlier = image.src;
          image.src = URL.createObjectURL(await reply.blob());
          URL.revokeObjectURL(earlier);
          image.hidden = false;
          shown = reply.headers.get("X-Frame");
        }
      } catch {
        await sleep(STATUS_MS); // `refresh` reports it
      }
      await pause;
    }
  }

  show(source) {
    const find = (selector) => this.root.querySelector(selector);
    this.root.dataset.state = find(".state").textContent = source.state;
    find(".problem").textContent = source.problem;
    const figures = [
      ["Frame rate", `${source.fps.toFixed(1)} fps`],
      ["Latency", `${Math.round(source.latency * 1000)} ms`],
      ["Dropped", source.dropped],
      ...(source.reused ? [["Reused", `${Math.round((100 * source.reused) / source.detected)}%`]] : []),
    ];
    find(".figures").replaceChildren(...figures.map(([name, value]) => element("div", element("dt", name), element("dd", value))));
    const row = (name, text, className = "") => Object.assign(element("tr", element("th", name), element("td", text)), { className });
    const places = source.places.flatMap((place) => [
      row(place.name, listed(place.totals)),
      ...Object.entries(place.classes).map(([label, counts]) => row(label, listed(counts), "class")),
    ]);
    find(".counts").replaceChildren(row("In view", listed(source.objects) || "nothing"), ...places);
  }
}

async function refresh() {
  try {
    const reply = await get("status");
    login.hidden = reply.status !== 401;
    main.hidden = !login.hidden;
    if (!login.hidden) {
      notice.textContent = token ? "That token is wrong." : "";
      return;
    }
    const { sources, warnings } = await reply.json();
    if (JSON.stringify(sources.map((source) => source.name)) !== JSON.stringify(cards.map((card) => card.name))) {
      main.replaceChildren();
      cards = sources.map((source, index) => new Card(source.name, index, sources.length === 1));
    }
    sources.forEach((source, index) => cards[index].show(source));
    notice.textContent = warnings.join("\n");
    main.classList.remove("offline");
  } catch {
    notice.textContent = "The runner does not answer, so these pictures and figures are old. Trying again.";
    main.classList.add("offline");
  }
}

login.onsubmit = (event) => {
  event.preventDefault();
  token = document.querySelector("#token").value.trim().replace(/[^ -~]/g, "?"); // a header holds only ASCII
  sessionStorage.setItem("token", token);
  refresh();
};

(async () => {
  for (;; await sleep(STATUS_MS)) if (!document.hidden) await refresh();
})();
