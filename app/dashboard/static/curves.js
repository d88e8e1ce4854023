// Lines of revenue by age. As in the other charts, names are drawn as text and amounts arrive already written.

import { colour, formatCompactly, prepareCharts } from "./charts.js";

export async function drawCurves(canvas) {
  const { currency, ages, series } = JSON.parse(canvas.dataset.chart);
  const pointAt = ({ datasetIndex, index, dataIndex }) => series[datasetIndex].points[index ?? dataIndex];
  const oldest = Math.max(...series.map(({ points }) => points.at(-1).days));

  await prepareCharts();
  new Chart(canvas, {
    type: "line",
    data: {
      datasets: series.map(({ title, tone, points }) => ({
        label: title,
        data: points.map(({ days, value }) => ({ x: days, y: Number(value) })),
        borderColor: colour(tone),
        backgroundColor: colour(tone),
        borderWidth: 2,
        clip: false,
      })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: {
          type: "linear",
          max: oldest,
          afterBuildTicks: (scale) => (scale.ticks = ages.filter((age) => age <= oldest).map((value) => ({ value }))),
          grid: { display: false },
          ticks: { maxRotation: 0, callback: (days) => `Day ${days}` },
        },
        y: {
          beginAtZero: true,
          grid: { drawTicks: false, color: colour("line") },
          border: { display: false },
          ticks: { maxTicksLimit: 7, padding: 8, callback: formatCompactly(currency) },
        },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          backgroundColor: colour("ink"),
          padding: 12,
          boxPadding: 6,
          callbacks: {
            title: ([item]) => `Day ${pointAt(item).days}`,
            label: (item) => `${item.dataset.label}: ${pointAt(item).text}`,
          },
        },
      },
    },
  });
}
