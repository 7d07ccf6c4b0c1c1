// Bars of one place's counts. A time when it was not watched is hatched, and never shown as zero.
const WELL_WATCHED = 0.98, TICKS = 4;
const periodName = ({ start, end }, by) => (by === "day" ? formatted(start, DATE) : `${formatted(start, { ...DATE, ...HOUR })} to ${formatted(end, HOUR)}`);

function chart(title, periods, by, onChoose) {
  const all = [...new Set(periods.flatMap((period) => Object.keys(period.counts ?? {})))], isZone = all.includes("entered");
  const measures = isZone ? ["entered"] : all; // what exits a zone is what entered it
  const count = (period, measure) => period.counts?.[measure] ?? 0;
  const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
  const most = Math.max(1, ...periods.map((period) => total(measures.map((measure) => count(period, measure)))));
  const bars = periods.map((period) => {
    const isPartial = period.watched < WELL_WATCHED;
    const parts = measures.map((measure, rank) => styled(element(`span.series-${rank % 4}`), { height: percent(count(period, measure) / most) }));
    const figures = measures.map((measure) => `${count(period, measure)} ${measureWord(measure, isZone)}`).join(", ");
    const watched = isPartial ? `, watched for ${Math.round(100 * period.watched)}% of the time` : "";
    const bar = button(`button.bar${period.counts ? (isPartial ? ".partial" : "") : ".unknown"}`, () => onChoose(period, bar.title), ...parts);
    bar.title = bar.ariaLabel = `${periodName(period, by)}: ${period.counts ? figures + watched : "unknown, as it was not watched"}`;
    return Object.assign(bar, { tabIndex: period.counts ? 0 : -1 });
  });
  const legend = measures.map((measure, rank) => {
    const sum = total(periods.map((period) => count(period, measure)));
    return element(`span.key.series-${rank % 4}`, `${sum.toLocaleString()} ${measureWord(measure, isZone)}`);
  });
  const isOneDay = by === "hour" && periods.length <= 25;
  const ticks = Array.from({ length: TICKS }, (_, tick) => {
    const index = Math.floor((tick * periods.length) / TICKS);
    return styled(element("span", formatted(periods[index].start, isOneDay ? HOUR : DATE)), { left: percent(index / periods.length) });
  });
  const scale = element("span.most", `${most.toLocaleString()} ${by === "day" ? "a day" : "an hour"}`);
  const caption = element("figcaption.row", element("h3", title), element("span.legend", ...legend));
  return element("figure.chart", caption, scale, element("div.bars", ...bars), element("div.ticks", ...ticks));
}
