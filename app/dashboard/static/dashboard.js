import { draw } from "./charts.js";
import { drawCurves } from "./curves.js";
import { follow, watchUpload } from "./jobs.js";
import { keepLive } from "./live.js";

document.querySelectorAll("canvas[data-chart]").forEach((canvas) => (canvas.dataset.kind === "curves" ? drawCurves : draw)(canvas));
document.querySelectorAll("#upload").forEach(watchUpload);
document.querySelectorAll("[data-follow]").forEach(follow);
document.querySelectorAll("[data-live]").forEach(keepLive);

// The stylesheet shows this only if the next page is slow to come.
const loading = document.querySelector("#loading");
addEventListener("pageshow", () => (loading.textContent = ""));
addEventListener("submit", (event) => event.defaultPrevented || (loading.textContent = "Loading…"));
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']:not([href*='csv='])");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) loading.textContent = "Loading…";
});

// Leaves an address with only the filters that were chosen.
document.querySelector(".filters")?.addEventListener("formdata", ({ formData, target }) => {
  const entries = [...formData];
  for (const [name] of entries) formData.delete(name);
  // A hidden field that is blank asks for the rows that lack a value.
  for (const [name, value] of entries) if (value || target.elements[name].type === "hidden") formData.append(name, value);
  if (formData.has("from") || formData.has("to")) formData.delete("period");
});

const switcher = document.querySelector("details.switcher");
if (switcher) {
  addEventListener("click", (event) => switcher.contains(event.target) || (switcher.open = false));
  addEventListener("keydown", (event) => event.key === "Escape" && (switcher.open = false));
}

// On a narrow screen, the current tab may be out of sight.
const tab = document.querySelector(".tabs [aria-current]");
if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - innerWidth / 3;
document.querySelectorAll("form[data-confirm]").forEach((form) => {
  form.addEventListener("submit", (event) => confirm(form.dataset.confirm) || event.preventDefault());
});
