// The history's panel: its filters, its charts and a page of events.
const EVENTS_MS = 2000, COUNTS_MS = 30000, MOST_CHARTS = 6;

class HistoryPanel {
  constructor(root) {
    Object.assign(this, { root, find: finder(root), tiles: new Map(), pages: [], period: null, counted: {}, asked: -Infinity });
    for (const select of root.querySelectorAll("select")) select.onchange = () => this.choose(null);
    this.find(".period").onclick = () => this.choose(null);
    this.find(".older").onclick = () => { this.pages.push([...this.tiles.keys()].at(-1)); this.refresh(); };
    this.find(".newer").onclick = () => { this.pages.pop(); this.refresh(); };
  }

  choose(period, text = "") {
    Object.assign(this, { period, pages: [] });
    Object.assign(this.find(".period"), { hidden: !period, textContent: `${text} ✕` });
    this.refresh();
  }

  follow(status) {
    this.root.hidden = !status.history;
    find("#no-history").hidden = status.history;
    if (status.history && !document.hidden && !this.turn && performance.now() - this.asked > EVENTS_MS) this.refresh();
  }

  async ask(path, fields = {}) {
    const turn = this.turn, reply = await request(`history/${path}?${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`);
    if (!reply.ok) throw new Error(await reply.text());
    const answer = await reply.json();
    if (turn !== this.turn) throw new DOMException("a later question has overtaken it");
    return answer;
  }

  async refresh() {
    const turn = (this.turn = {});
    let problem = "";
    try {
      const chosen = this.showFilters(await this.ask("places")), period = this.period;
      const within = period && { source: period.source, place: period.place, since: period.start, until: period.end };
      const { events, more } = await this.ask("events", { ...chosen, ...within, before: this.pages.at(-1) });
      this.showEvents(events, more);
      const range = this.find("[name=range]").value, key = JSON.stringify([chosen, range, events[0]?.id]);
      if (key !== this.counted.key || performance.now() - this.counted.at > COUNTS_MS) {
        this.showCounts(await this.ask("counts", { ...chosen, range, zone: Intl.DateTimeFormat().resolvedOptions().timeZone }));
        this.counted = { key, at: performance.now() };
      }
    } catch (error) {
      problem = sentence(error.name === "Error" ? error.message : "the runner does not answer, so this is not up to date");
    }
    if (turn !== this.turn) return;
    setText(this.find(".fault"), problem);
    Object.assign(this, { turn: null, asked: performance.now() });
  }

  // Each filter offers what those before it leave.
  showFilters(places) {
    const offer = (name, every, values) => {
      const select = this.find(`[name=${name}]`);
      setOptions(select, [["", every], ...[...new Set(values)].sort().map((value) => [value, value])]);
      return select.value;
    };
    this.hasSeveralSources = places.some((each) => each.source !== places[0].source);
    const source = offer("source", "All sources", places.map((each) => each.source));
    const own = places.filter((each) => !source || each.source === source);
    const place = offer("place", "All places", own.map((each) => each.name));
    const label = offer("label", "All classes", own.flatMap((each) => (!place || each.name === place ? each.classes : [])));
    return { source, place, label };
  }

  showEvents(events, more) {
    const isSame = String(events.map((event) => event.id)) === String([...this.tiles.keys()]);
    this.tiles = new Map(events.map((event) => [event.id, this.tiles.get(event.id) ?? new Tile()]));
    for (const event of events) this.tiles.get(event.id).show(event, this.hasSeveralSources);
    if (!isSame) this.find(".events").replaceChildren(...[...this.tiles.values()].map((tile) => tile.root));
    this.find(".no-events").hidden = events.length > 0;
    this.find(".older").disabled = !more;
    this.find(".newer").disabled = !this.pages.length;
  }

  showCounts({ by, periods }) {
    const byPlace = new Map();
    for (const period of periods) {
      const key = JSON.stringify([period.source, period.place]);
      (byPlace.get(key) ?? byPlace.set(key, []).get(key)).push(period);
    }
    const watched = [...byPlace.values()].filter((own) => own.some((period) => period.counts));
    setChildren(this.find(".charts"), watched.slice(0, MOST_CHARTS).map((own) => {
      const title = this.hasSeveralSources ? `${own[0].source} · ${own[0].place}` : own[0].place;
      return chart(title, own, by, (period, text) => this.choose(period, `${title}, ${text}`));
    }));
    const rest = watched.length > MOST_CHARTS ? ` Choose a source or a place to see the other ${watched.length - MOST_CHARTS}.` : "";
    const guide = `Hatched times were not watched, or only in part. Tap a bar for its count and its events.${rest}`;
    setText(this.find(".guide"), watched.length ? guide : "No place was watched in this time, so its counts are unknown.");
  }
}
