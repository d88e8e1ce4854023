// Keeps one part of a page up to date, without touching what is being typed elsewhere on it.

const PAUSE_MS = 2000;
const MOST_READS = 900;

export async function keepLive(part) {
  // A page that answers a form would send it again on a reload.
  history.replaceState(null, "", part.dataset.live);
  for (let reads = 0; reads < MOST_READS; reads++) {
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    const reply = document.hidden ? null : await fetch(part.dataset.live).catch(() => null);
    const fresh = reply && new DOMParser().parseFromString(await reply.text(), "text/html").getElementById(part.id);
    if (fresh && fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes);
  }
}
