// A canvas draws names as text, whatever they hold. Numbers here only size the bars: amounts arrive already written.

const style = getComputedStyle(document.documentElement);
export const colour = (name) => style.getPropertyValue(`--${name}`).trim();

export function formatCompactly(currency) {
  const compact = new Intl.NumberFormat("en-US", { style: "currency", currency, notation: "compact", maximumSignificantDigits: 3 });
  return (value) => compact.format(value).replace("-", "−");
}

export async function prepareCharts() {
  await document.fonts.ready;
  Chart.defaults.font.family = style.fontFamily;
  Chart.defaults.color = colour("muted");
}

export async function draw(canvas) {
  const { currency, ticks, titles, totals, series } = JSON.parse(canvas.dataset.chart);
  const stacked = canvas.dataset.kind === "columns";
  const pointAt = ({ datasetIndex, index, dataIndex }) => series[datasetIndex].points[index ?? dataIndex];
  const under = (event, chart) => chart.getElementsAtEventForMode(event, "nearest", { intersect: true })[0];
  const shortened = (name, room) => (name.length > room ? `${name.slice(0, room - 1)}…` : name);

  const names = {
    stacked,
    grid: { display: false },
    border: { display: false },
    ticks: { maxRotation: 0, autoSkip: stacked, autoSkipPadding: 28, callback: (at) => shortened(ticks[at], innerWidth < 720 ? 14 : 32) },
  };
  const amounts = {
    stacked,
    // A few refunds would otherwise take a whole step of the scale.
    afterBuildTicks: (scale) => {
      scale.min = Math.max(scale.min, Math.min(scale.getMinMax(true).min, 0) * 1.1);
      scale.ticks = scale.ticks.filter(({ value }) => value >= scale.min);
    },
    grid: { drawTicks: false, color: ({ tick }) => colour(tick.value ? "line" : "edge") },
    border: { display: false },
    ticks: { maxTicksLimit: 8, maxRotation: 0, padding: 8, callback: formatCompactly(currency) },
  };

  if (!stacked) canvas.parentElement.style.height = `${ticks.length * (series.length * 12 + 22) + 50}px`;
  await prepareCharts();
  new Chart(canvas, {
    type: "bar",
    data: {
      labels: titles,
      datasets: series.map(({ title, tone, points }) => ({
        label: title,
        data: points.map(({ value }) => Number(value)),
        backgroundColor: colour(tone),
        hoverBackgroundColor: colour(tone),
        maxBarThickness: 44,
        categoryPercentage: stacked ? 0.8 : 0.66,
      })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: stacked ? "x" : "y",
      scales: stacked ? { x: names, y: amounts } : { x: amounts, y: names },
      interaction: { mode: "index", intersect: false, axis: stacked ? "x" : "y" },
      onHover: (event, _, chart) => (canvas.style.cursor = under(event, chart) ? "pointer" : ""),
      onClick: (event, _, chart) => {
        // A finger has no hover, so its tap is left to show the amounts.
        const bar = event.native.pointerType !== "touch" && under(event, chart);
        if (bar && pointAt(bar).href) location.assign(pointAt(bar).href);
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          backgroundColor: colour("ink"),
          padding: 12,
          boxPadding: 6,
          bodySpacing: 6,
          filter: ({ raw }) => raw !== 0,
          callbacks: {
            label: (item) => `${item.dataset.label}: ${pointAt(item).text}`,
            footer: ([item]) => (totals && item ? `Net: ${totals[item.dataIndex]}` : ""),
          },
        },
      },
    },
  });
}
