// Following the runner's status, and saying so when there is none.
const STATUS_MS = 1000, STATUS_TIMEOUT_MS = 4000;
const historyPanel = new HistoryPanel(find("#history"));
let cards = [], last = null;

function showNotice(lines, tone) {
  setText(find("#notice"), lines.join("\n"));
  find("#notice").className = tone;
}

const hasEnded = () => last?.sources.every((source) => source.state === "ended");

function showStatus(status) {
  const names = status.sources.map((source) => source.name);
  if (JSON.stringify(names) !== JSON.stringify(cards.map((card) => card.name))) {
    find("#sources").replaceChildren();
    cards = names.map((name, index) => new Card(name, index, status.regions));
  }
  last = { ...status, heard: new Date() };
  status.sources.forEach((source, index) => cards[index].show(source, status));
  historyPanel.follow(status);
  setText(find("#identity"), `${status.model} · version ${status.version}`);
  showNotice([...status.faults, ...status.warnings], status.faults.length ? "bad" : "wait");
}

function showSilence() {
  for (const card of cards) card.show(card.source, null);
  if (hasEnded()) return showNotice(["The recording has ended, and the runner has finished. These are its final counts."], "quiet");
  const since = last ? ` These pictures and counts are from ${last.heard.toLocaleTimeString()}.` : "";
  showNotice([`The runner does not answer.${since} Trying again.`], "bad");
}

async function refresh() {
  try {
    const reply = await request(cards.some((card) => card.editor.draft) ? "status?editing" : "status", { timeout: STATUS_TIMEOUT_MS });
    const isLocked = reply.status === 401;
    find("#login").hidden = !isLocked;
    find("main").hidden = isLocked;
    if (isLocked) showNotice(token ? ["That token is wrong."] : [], "bad");
    else showStatus(await reply.json());
  } catch {
    showSilence();
  }
  const trouble = cards.find((card) => card.root.dataset.tone === "bad");
  document.title = trouble ? `${trouble.name} is ${trouble.root.dataset.state} · edge-yolo` : "edge-yolo";
}

find("#login").onsubmit = (event) => {
  event.preventDefault();
  useToken(event.target.elements.token.value);
  event.target.reset();
  refresh();
};
onbeforeunload = (event) => { if (cards.some((card) => card.editor.draft?.isChanged)) event.preventDefault(); };
onhashchange = () => {
  takeTokenFromLink();
  for (const { editor } of cards) if (editor.draft) editor.changed();
};
takeTokenFromLink();

(async () => {
  for (;; await sleep(STATUS_MS)) await refresh(); // in a hidden tab too, which must not miss the end of a recording
})();
