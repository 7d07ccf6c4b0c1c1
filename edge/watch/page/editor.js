// The panel that sets a source up. The runner judges every change, so the page offers nothing that it would refuse.
const CHECK_MS = 200;
const DRAWING_HINTS = {
  zone: "Tap the zone's corners on the picture, in order.",
  line: "Tap the line's two ends on the picture.",
  mask: "Tap the corners of the area to ignore, in order. A box whose dot is in it is dropped.",
};

class Editor {
  constructor(card) {
    const root = card.find(".editor");
    Object.assign(this, { card, root, find: finder(root), draft: null, problems: new Map() });
    const on = (selector, type, change) => this.find(selector).addEventListener(type, ({ target }) => {
      change(target);
      this.changed();
    });
    for (const kind of Object.keys(LEAST_POINTS)) on(`.add.${kind}`, "click", () => this.draft.add(kind, card.saved.configured));
    on(".undo", "click", () => this.draft.undo());
    on(".finish", "click", () => this.draft.choose(this.draft.index));
    on(".remove-corner", "click", () => this.draft.removeCorner());
    on(".delete", "click", () => this.draft.remove());
    on("[name=name]", "input", ({ value }) => this.draft.set("name", value.trim()));
    on("[name=anchor]", "change", ({ value }) => this.draft.set("anchor", value));
    on("[name=inward]", "change", ({ value }) => this.draft.set("inward", value || undefined));
    on("[name=delay]", "input", ({ value }) => this.draft.set("delay", value ? Number(value) : undefined));
    on("[name=more]", "change", (select) => { this.toggleClass(select.value); select.value = ""; });
    this.find(".save").onclick = () => this.save();
    this.find(".close").onclick = () => (!this.draft.isChanged || confirm("Discard the changes that are not saved?")) && this.close();
    this.find("form").onsubmit = (event) => {
      event.preventDefault();
      useToken(event.target.elements.token.value);
      event.target.reset();
      this.send("?check", "That token is wrong.");
    };
    followPointer(card.find(".view"), this);
  }

  open() {
    this.draft = new Draft(this.card.saved);
    this.changed();
    this.card.root.scrollIntoView({ block: "nearest" });
  }

  close() {
    clearTimeout(this.timer);
    this.draft = null;
    this.render();
  }

  changed() {
    this.say("");
    this.render();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send("?check"), CHECK_MS);
  }

  say(text, tone = "bad") {
    Object.assign(this.find(".outcome"), { textContent: text, className: `outcome ${tone}` });
  }

  // Gives the runner's reply, unless there was none or a later request has overtaken it.
  async send(query, withoutToken = "") {
    const { drawn: shapes, revision } = this.draft, turn = (this.turn = {});
    try {
      const reply = await put(`places/${this.card.index}${query}`, { revision, shapes });
      const body = await (reply.ok || reply.status === 422 ? reply.json() : reply.text());
      if (!this.draft || (query && turn !== this.turn)) return null;
      this.find("form").hidden = reply.status !== 401;
      if (body.problems) this.problems = new Map(Object.entries(body.problems).map(([index, text]) => [shapes[index], text]));
      this.say(body.problems ? "" : reply.status === 401 ? withoutToken : sentence(body));
      this.render();
      return { status: reply.status, body };
    } catch {
      this.say("The runner does not answer. Your changes are kept here; save them when it is back.");
      return null;
    }
  }

  async save() {
    clearTimeout(this.timer);
    this.draft.choose(this.draft.index);
    this.root.inert = true;
    const reply = await this.send("", "Not saved: give the token first.");
    this.root.inert = false;
    if (reply?.status === 200) {
      this.card.saved = reply.body;
      this.draft = new Draft(reply.body);
      this.say("Saved, and in use.", "good");
    } else if (reply?.status === 422) {
      this.draft.choose(this.draft.shapes.findIndex((shape) => this.problems.has(shape)));
      this.say("Not saved: correct the shapes that are marked in red.");
    } else if (reply?.status === 409) {
      await this.card.loadShapes();
      this.draft.revision = this.card.saved.revision;
      this.say("Not saved: the shapes were changed elsewhere meanwhile. Save again to replace those, or close to see them.");
    }
    this.render();
  }

  toggleClass(name) {
    const chosen = this.draft.shape.classes ?? [];
    const classes = chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name];
    this.draft.set("classes", classes.length ? classes : undefined);
  }

  // A shape that is still being drawn is not at fault for having too few points.
  problemOf(shape) {
    return shape === this.draft.shape && !this.draft.isComplete && this.draft.isDrawing ? "" : this.problems.get(shape) ?? "";
  }

  render() {
    const { draft, card, find } = this;
    card.root.classList.toggle("editing", Boolean(draft));
    card.root.classList.toggle("drawing", Boolean(draft?.isDrawing));
    card.draw();
    if (!draft) return;
    const { shape, isDrawing } = draft, configured = card.saved.configured;
    setChildren(find(".shapes"), draft.shapes.map((each, index) => {
      const selector = `button.chip.${each.kind}${this.problemOf(each) ? ".faulty" : ""}`;
      return Object.assign(button(selector, () => { this.draft.choose(index); this.render(); }, shapeName(each)), { ariaPressed: each === shape });
    }));
    setText(find(".configured"), configured.length ? `From the configuration file, and changed only there: ${configured.map(shapeName).join(", ")}.` : "");
    const moving = shape?.kind === "line" ? "Drag the line or its ends." : "Drag the shape or its corners. A small dot adds a corner.";
    setText(find(".guide"), isDrawing ? DRAWING_HINTS[shape.kind] : shape ? moving : "Add a shape, or tap one to change it.");
    setText(find(".fault"), shape ? sentence(this.problemOf(shape)) : "");
    find(".undo").disabled = !draft.steps.length;
    find(".save").disabled = !draft.isChanged;
    find(".fields").hidden = !shape;
    if (shape) this.renderFields(shape);
  }

  renderFields(shape) {
    const { draft, card, find } = this, chosen = shape.classes ?? [];
    for (const field of this.root.querySelectorAll("[data-for]")) field.hidden = !field.dataset.for.includes(shape.kind);
    const anchor = shape.anchor === "bottom" ? "bottom" : "centre";
    for (const [name, value] of Object.entries({ name: shape.name, anchor, inward: shape.inward, delay: shape.delay })) {
      const input = find(`[name=${name}]`), typed = name === "delay" && input.value ? Number(input.value) : input.value.trim();
      if (typed !== (value ?? "")) input.value = value ?? ""; // otherwise leave the caret where it is
    }
    const offered = [...new Set([...card.saved.classes.filter((name) => card.saved.classes.length <= 6 || card.seen.has(name)), ...chosen])];
    setChildren(find(".classes"), offered.map((name) => {
      const chip = button("button.chip", () => { this.toggleClass(name); this.changed(); }, name);
      return Object.assign(chip, { ariaPressed: chosen.includes(name) });
    }));
    const others = card.saved.classes.filter((name) => !offered.includes(name)).sort();
    setOptions(find("[name=more]"), [["", "Another class…"], ...others.map((name) => [name, name])]);
    find("[name=more]").hidden = !others.length;
    const all = shape.kind === "mask" ? "None is chosen, so it hides every class." : "None is chosen, so it counts every class, false alarms too.";
    setText(find(".every"), chosen.length ? "" : all);
    find(".finish").hidden = !(draft.isDrawing && draft.isComplete);
    find(".remove-corner").hidden = draft.corner < 0 || shape.points.length <= LEAST_POINTS[shape.kind];
  }
}
