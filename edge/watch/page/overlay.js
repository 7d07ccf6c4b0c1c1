// Boxes and shapes over the picture. They are elements, so that their labels are as legible as the rest of the page.
const percent = (share) => `${share * 100}%`;
const placed = (target, [x, y]) => styled(target, { left: percent(x), top: percent(y) });
const classColour = (id) => `hsl(${((0.33 + id * 0.618034) % 1) * 360} 100% 67%)`; // as in saved pictures
const counts = (shape, label) => !shape.classes || shape.classes.includes(label);

// It sits above its point, and moves inside the picture where it would be cut off.
function tag(text, [x, y]) {
  const made = element("span.tag", text);
  return styled(made, { "--x": percent(x), "--y": percent(y), "--back": x > 0.75 ? percent(-x) : "0%" });
}

const rectangle = (selector, [x1, y1, x2, y2]) => styled(placed(element(selector), [x1, y1]), { width: percent(x2 - x1), height: percent(y2 - y1) });

function boxMarks({ box: [x1, y1, x2, y2], class_id, label, score, track_id }, shapes, isChosen) {
  const counting = shapes.filter((shape) => counts(shape, label) && (isChosen || shape.kind !== "mask"));
  const heights = new Set(counting.map((shape) => (shape.anchor === "bottom" ? y2 : (y1 + y2) / 2)));
  const frame = rectangle("div.box", [x1, y1, x2, y2]);
  const name = tag(label, [x1, y1]);
  name.append(element("small", `${track_id < 0 ? "" : ` #${track_id}`} ${score.toFixed(2)}`));
  const group = element("div", frame, name, ...[...heights].map((y) => placed(element("div.anchor"), [(x1 + x2) / 2, y])));
  group.classList.toggle("ignored", isChosen && !counting.length);
  return styled(group, { "--colour": classColour(class_id) });
}

// With a chosen shape, each box shows the point that this shape goes by. Otherwise it shows those of all.
function drawBoxes(layer, boxes, shapes, chosen) {
  layer.replaceChildren(...boxes.map((box) => boxMarks(box, chosen ? [chosen] : shapes, Boolean(chosen))).reverse());
}

function svg(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

function shapeMarks(shape) {
  const points = shape.points.join(" "), outline = shape.kind === "line" ? "polyline" : "polygon";
  const parts = [svg(outline, { points, class: "edge" }), svg(outline, { points, class: "outline" })];
  const group = element(`div.shape.${shape.kind}`, svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...parts));
  if (shape.points.length) {
    const highest = shape.points.reduce((a, b) => (b[1] < a[1] || (b[1] === a[1] && b[0] < a[0]) ? b : a));
    group.append(tag(shapeName(shape) + (shape.inward ? ` · in ${ARROWS[shape.inward]}` : ""), highest));
  }
  return group;
}
