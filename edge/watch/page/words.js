// What the page calls things. A zone's "left" and a line's are one word in the data, and two here.
const ZONE_WORDS = { present: "inside", entered: "entered", left: "exited" };
const ARROWS = { left: "←", right: "→", up: "↑", down: "↓" };
const IDLE_SECONDS = 3;

const headingWord = (heading) => (ARROWS[heading] ? `${ARROWS[heading]} ${heading}ward` : heading);
const measureWord = (measure, isZone) => (isZone ? ZONE_WORDS[measure] : headingWord(measure));
const sentence = (text) => text.trim().replace(/^./, (letter) => letter.toUpperCase()).replace(/[^.?]$/, "$&.");
const shapeName = (shape) => shape.name || shape.kind;

const HOUR = { hour: "numeric", minute: "2-digit" }, DATE = { month: "short", day: "numeric" };
const formatted = (seconds, options) => new Date(seconds * 1000).toLocaleString([], options);

function dayOrTime(seconds) {
  const [then, now] = [new Date(seconds * 1000), new Date()];
  if (then.toDateString() === now.toDateString()) return formatted(seconds, HOUR);
  return formatted(seconds, then.getFullYear() === now.getFullYear() ? DATE : { ...DATE, year: "numeric" });
}

// A source's badge, its tone, and why it is not simply up. `status` is null while the runner does not answer.
function verdict(source, status) {
  if (source.state === "ended") return ["ended", "quiet", sentence(source.problem || "the recording has ended")];
  if (!status) return ["unknown", "bad", "The runner does not answer."];
  if (source.state === "down") return ["down", "bad", sentence(source.problem || "no frames arrive")];
  if (status.loading) return ["loading", "wait", "The model is loading."];
  if (source.state === "connecting") return ["connecting", "wait", "No frame has arrived yet."];
  const isIdle = source.idle > IDLE_SECONDS;
  if (isIdle && status.stuck) return ["stuck", "bad", sentence(status.stuck)];
  if (source.state === "stalled") return ["stalled", "bad", sentence(source.problem)];
  if (isIdle) return ["waiting", "wait", `No result for ${Math.round(source.idle)} s.`];
  return ["up", "good", ""];
}
