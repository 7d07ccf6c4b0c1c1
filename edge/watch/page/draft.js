// The shapes that are being edited. Every change can be undone, so no tap loses a drawing.
const LEAST_POINTS = { zone: 3, line: 2, mask: 3 };

class Draft {
  constructor(saved) {
    Object.assign(this, { revision: saved.revision, shapes: structuredClone(saved.shapes), steps: [] });
    this.original = JSON.stringify(this.shapes);
    this.choose(-1);
  }

  get shape() { return this.shapes[this.index]; }
  get drawn() { return this.shapes.filter((shape) => shape.points.length); }
  get isChanged() { return JSON.stringify(this.drawn) !== this.original; }
  get isComplete() { return this.shape.points.length >= LEAST_POINTS[this.shape.kind]; }

  // Changes in a row with the same `kind`, such as the letters of a name, are undone together.
  remember(kind) {
    const { shapes, index, isDrawing } = this;
    if (!kind || kind !== this.lastKind) this.steps.push(structuredClone({ shapes, index, isDrawing }));
    this.lastKind = kind;
  }

  undo() {
    Object.assign(this, this.steps.pop(), { corner: -1, lastKind: null });
  }

  // Only the newest shape can have no points yet, so dropping it moves no other.
  choose(index) {
    this.shapes = this.shapes.filter((shape, position) => shape.points.length || position === index);
    Object.assign(this, { index, corner: -1, lastKind: null });
    this.isDrawing = Boolean(this.shape) && !this.isComplete;
  }

  add(kind, others) {
    this.remember();
    this.choose(-1);
    const taken = [...others, ...this.shapes].map((shape) => shape.name);
    let number = 1;
    while (taken.includes(`${kind} ${number}`)) number++;
    // Most shapes are drawn on the ground, which the middle of a tall object never touches.
    this.shapes.push({ kind, name: `${kind} ${number}`, points: [], ...(kind !== "mask" && { anchor: "bottom" }) });
    this.choose(this.shapes.length - 1);
  }

  remove() {
    this.remember();
    this.shapes.splice(this.index, 1);
    this.choose(-1);
  }

  set(key, value) {
    this.remember(key);
    if (value === undefined) delete this.shape[key];
    else this.shape[key] = value;
  }

  addPoint(point) {
    const { kind, points } = this.shape;
    if (String(point) === String(points.at(-1))) return; // a double click
    this.remember();
    points.push(point);
    this.isDrawing = kind !== "line" || !this.isComplete;
  }

  removeCorner() {
    this.remember();
    this.shape.points.splice(this.corner, 1);
    this.corner = -1;
  }
}
