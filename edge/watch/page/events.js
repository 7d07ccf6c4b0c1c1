// An event as a tile, and its picture and clip at full size. Files are fetched, since a plain link cannot carry the token.
const CLIP_TIMEOUT_MS = 120000, LEAD_SECONDS = 3;
const eventTime = (event) => formatted(event.time, { ...DATE, ...HOUR, second: "2-digit" });

function eventWords({ type, label, place, direction, duration }) {
  if (type === "cross") return `${label} crossed ${place}, ${headingWord(direction)}`;
  if (type === "enter") return `${label} entered ${place}`;
  const stay = duration < 120 ? `${Math.round(duration)} s` : `${Math.round(duration / 60)} min`;
  return `${label} exited ${place} after ${stay}`;
}

async function fileAddress(kind, event, timeout) {
  const reply = await request(`history/${kind}/${event.id}`, { timeout });
  if (!reply.ok) throw new Error(await reply.text());
  return URL.createObjectURL(await reply.blob());
}

class Tile {
  constructor() {
    this.root = fromTemplate("#event");
    this.find = finder(this.root);
    this.root.onclick = () => openEvent(this.event);
  }

  // The picture and the clip are written some time after the event.
  show(event, withSource) {
    this.event = event;
    setText(this.find(".what"), eventWords(event));
    setText(this.find(".when"), eventTime(event) + (withSource ? ` · ${event.source}` : ""));
    this.find(".has-clip").hidden = !event.clip;
    this.root.disabled = !event.picture && !event.clip;
    if (event.picture) this.loading ??= this.load().catch(() => { this.loading = null; });
  }

  async load() {
    const image = Object.assign(this.find("img"), { src: await fileAddress("picture", this.event), hidden: false });
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
  }
}

async function openEvent(event) {
  const dialog = fromTemplate("#event-dialog"), part = finder(dialog), addresses = [];
  const fetched = async (kind, timeout) => {
    addresses.push(await fileAddress(kind, event, timeout));
    if (!dialog.open) dialog.onclose();
    return addresses.at(-1);
  };
  part("h2").textContent = eventWords(event);
  part(".when").textContent = `${eventTime(event)} · ${event.source} · score ${event.score.toFixed(2)}`;
  part("button").onclick = () => dialog.close();
  dialog.onclose = () => { dialog.remove(); addresses.forEach((address) => URL.revokeObjectURL(address)); };
  document.body.append(dialog);
  dialog.showModal();
  try {
    if (event.picture) Object.assign(part("img"), { src: await fetched("picture"), hidden: false });
    if (!event.clip) return;
    part(".note").textContent = "Loading the clip.";
    const src = await fetched("clip", CLIP_TIMEOUT_MS), video = part("video");
    Object.assign(part("a"), { href: src, download: `event-${event.id}.mp4`, hidden: false });
    video.onloadedmetadata = () => {
      Object.assign(video, { hidden: false, currentTime: Math.max(0, event.clip_position - LEAD_SECONDS) });
      part(".note").textContent = "";
    };
    video.onerror = () => { part(".note").textContent = "This browser cannot play the camera's video. Download the clip instead."; };
    Object.assign(video, { src, muted: true });
  } catch (error) {
    part(".note").textContent = sentence(error.name === "Error" ? error.message : "the runner does not answer");
  }
}
