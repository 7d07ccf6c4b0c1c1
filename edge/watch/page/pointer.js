// Drawing, choosing and moving shapes with a mouse or a finger.
const DRAG_PIXELS = 4;
const rounded = (share) => Number(share.toFixed(3));
const snapped = (share) => (share < 0.02 ? 0 : share > 0.98 ? 1 : rounded(share)); // a finger cannot reach the very edge
const between = (a, b) => a.map((share, axis) => rounded((share + b[axis]) / 2));

function handles(draft) {
  const { kind, points } = draft.shape;
  const handle = (selector, point, data) => {
    const made = placed(element(selector), point);
    Object.assign(made.dataset, data);
    return made;
  };
  const sides = kind === "line" || draft.isDrawing ? [] : points;
  return [
    ...sides.map((point, side) => handle("div.handle.midway", between(points.at(side - 1), point), { side })),
    ...points.map((point, corner) => handle(corner === draft.corner ? "div.handle.held" : "div.handle", point, { corner })),
  ];
}

// The whole shape stops at the picture's edge, so that it keeps its form.
function shifted(points, offset) {
  const allowed = offset.map((step, axis) => {
    const shares = points.map((point) => point[axis]);
    return Math.min(Math.max(step, -Math.min(...shares)), 1 - Math.max(...shares));
  });
  return points.map((point) => point.map((share, axis) => rounded(share + allowed[axis])));
}

// What a press on the picture does: `move` is called while it is dragged, and otherwise `tap` when it ends.
function gesture(draft, target, start) {
  const { corner, side } = target.dataset, index = Number(target.closest("[data-index]")?.dataset.index ?? -1);
  if (corner) {
    const closes = draft.isDrawing && corner === "0" && draft.isComplete;
    draft.corner = Number(corner);
    return { move: (to) => { draft.shape.points[corner] = to.map(snapped); }, tap: () => closes && draft.choose(draft.index) };
  }
  if (side) {
    const points = draft.shape.points;
    const move = (to) => { draft.shape.points = [...points.slice(0, side), to.map(snapped), ...points.slice(side)]; };
    draft.corner = Number(side);
    return { move, tap: () => { draft.remember(); move(between(points.at(side - 1), points[side])); } };
  }
  if (draft.isDrawing) return { tap: () => draft.addPoint(start.map(snapped)) };
  if (index < 0) return {};
  draft.choose(index);
  const points = draft.shape.points;
  return { move: (to) => { draft.shape.points = shifted(points, [to[0] - start[0], to[1] - start[1]]); } };
}

function followPointer(view, editor) {
  const shares = (event) => {
    const box = view.getBoundingClientRect();
    return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  };
  let press = null;
  view.onpointerdown = (event) => {
    if (!editor.draft || !event.isPrimary || event.button) return;
    view.setPointerCapture(event.pointerId); // the handles are made anew at each change
    press = { x: event.clientX, y: event.clientY, ...gesture(editor.draft, event.target, shares(event)) };
    editor.render();
  };
  view.onpointermove = (event) => {
    if (!press?.move || !event.isPrimary) return;
    if (!press.moved && Math.hypot(event.clientX - press.x, event.clientY - press.y) < DRAG_PIXELS) return;
    if (!press.moved) editor.draft.remember();
    press.moved = true;
    press.move(shares(event));
    editor.render();
  };
  view.onpointerup = view.onpointercancel = (event) => {
    if (!press || !event.isPrimary) return;
    if (!press.moved && event.type === "pointerup") press.tap?.();
    press = null;
    editor.changed();
  };
}
