// One source: its picture, its state and its counts.
const PICTURE_MS = 70, RETRY_MS = 1000, NEWLINE = 10;

class Card {
  constructor(name, index, showsRegions) {
    const root = fromTemplate("#source");
    Object.assign(this, { name, index, root, find: finder(root), frame: { boxes: [], regions: [] }, seen: new Set() });
    this.saved = { configured: [], shapes: [], problems: {} };
    this.find("h2").textContent = name;
    Object.assign(this.find(".switch input"), { checked: showsRegions, onchange: () => this.drawFrame() });
    this.editor = new Editor(this);
    this.find(".set-up").onclick = () => this.editor.open();
    new IntersectionObserver((entries) => { this.inView = entries.at(-1).isIntersecting; }).observe(root);
    find("#sources").append(root);
    this.play();
  }

  async play() {
    let shown = "";
    while (this.root.isConnected) {
      const pause = sleep(PICTURE_MS);
      try {
        const reply = this.inView && !document.hidden && (await request(`frame/${this.index}?unless=${shown}`));
        if (reply.status === 200) {
          await this.showFrame(new Uint8Array(await reply.arrayBuffer()));
          shown = reply.headers.get("X-Frame");
        }
      } catch {
        shown = "";
        await sleep(RETRY_MS); // `refresh` reports it
      }
      await pause;
    }
  }

  // The picture is decoded aside, so that it appears together with its boxes.
  async showFrame(bytes) {
    const split = bytes.indexOf(NEWLINE), earlier = this.find("img"), image = earlier.cloneNode();
    image.src = URL.createObjectURL(new Blob([bytes.subarray(split + 1)], { type: "image/jpeg" }));
    await image.decode();
    image.hidden = false;
    earlier.replaceWith(image);
    URL.revokeObjectURL(earlier.src);
    styled(this.root, { "--ratio": image.naturalWidth / image.naturalHeight });
    this.frame = JSON.parse(new TextDecoder().decode(bytes.subarray(0, split)));
    for (const { label } of this.frame.boxes) this.seen.add(label);
    this.drawFrame();
    this.find(".set-up").disabled = !this.saved.revision;
  }

  async loadShapes() {
    this.saved = await (await request(`places/${this.index}`)).json();
    this.find(".set-up").disabled = this.find("img").hidden;
    this.editor.render();
  }

  get shapes() {
    const { configured, shapes, problems } = this.saved;
    return [...configured, ...(this.editor.draft?.shapes ?? shapes.filter((_, index) => !(index in problems)))];
  }

  drawFrame() {
    drawBoxes(this.find(".boxes"), this.frame.boxes, this.shapes, this.editor.draft?.shape);
    if (this.find(".switch input").checked) this.find(".boxes").prepend(...this.frame.regions.map((region) => rectangle("div.region", region)));
  }

  draw() {
    const draft = this.editor.draft;
    const marks = this.shapes.map((shape) => {
      const group = shapeMarks(shape), index = draft?.shapes.indexOf(shape) ?? -1;
      if (index < 0) return group;
      group.dataset.index = index;
      group.classList.toggle("chosen", shape === draft.shape);
      group.classList.toggle("faulty", Boolean(this.editor.problemOf(shape)));
      return group;
    });
    this.find(".outlines").replaceChildren(...marks, ...(draft?.shape ? handles(draft) : []));
    this.drawFrame();
  }

  // Without a `status` the runner does not answer, and `source` is the last that was heard.
  show(source, status) {
    const [state, tone, reason] = verdict(source, status), isUp = state === "up", isKnown = isUp || state === "ended";
    this.source = source;
    Object.assign(this.root.dataset, { state, tone });
    setText(this.find(".state"), state);
    setText(this.find(".reason"), reason);
    const figures = {
      "Frame rate": `${source.fps.toFixed(1)} fps`,
      Latency: `${Math.round(source.latency * 1000)} ms`,
      Dropped: source.dropped.toLocaleString(),
      ...(source.reused && { Reused: `${Math.round((100 * source.reused) / source.detected)}%` }),
      ...(status?.regions != null && { "Pixels looked at": `${Math.round(100 * source.pixel_share)}%` }),
    };
    if (status) this.find(".switch").hidden = status.regions === null;
    if (status?.regions === null) this.find(".switch input").checked = false;
    const shown = isUp ? figures : state === "ended" ? { Frames: source.detected.toLocaleString() } : {};
    this.find(".figures").replaceChildren(...Object.entries(shown).map(([name, value]) => element("div", element("dt", name), element("dd", value))));
    const inView = Object.entries(source.objects).map(([name, count]) => `${count} ${name}`).join(", ") || "nothing";
    const heading = element("div.row", element("h3", state === "ended" ? "In the last frame" : "In view"), element("span", isKnown ? inView : "unknown"));
    this.find(".counts").replaceChildren(heading, ...source.places.map((place) => countsTable(place, isKnown)));
    if (status && source.revision !== this.saved.revision) this.loadShapes().catch(() => {}); // the next status tries again
  }
}

function countsTable({ name, totals, classes, since }, isKnown) {
  const measures = Object.keys(totals), isZone = "present" in totals;
  const cells = (row) => measures.map((measure) => element("td", measure === "present" && !isKnown ? "?" : row[measure].toLocaleString()));
  const rows = Object.entries(classes), several = rows.length > 1;
  return element(
    `table.${isZone ? "zone" : "line"}`,
    element("tr", element("th.place", name), ...measures.map((measure) => element("th", measureWord(measure, isZone)))),
    element("tr.total", element("th", [rows.length === 1 && rows[0][0], since && `since ${dayOrTime(since)}`].filter(Boolean).join(", ") || "all"), ...cells(totals)),
    ...(several ? rows : []).map(([label, row]) => element("tr", element("th", label), ...cells(row))),
  );
}
