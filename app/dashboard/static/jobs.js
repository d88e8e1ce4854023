// Sends an upload, and follows a job. The server writes every answer, in an element with the id `result`.

const UNREACHABLE = "The service did not answer. Check your connection, and try again.";

function notice(text, kind = "") {
  return Object.assign(document.createElement("p"), { className: `notice ${kind}`, textContent: text });
}

async function resultOf(address, request) {
  try {
    const reply = await fetch(address, request);
    const result = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("#result");
    if (!result) return notice(reply.ok ? "Your session has ended. Reload the page, and sign in." : UNREACHABLE, "danger");
    return reply.ok ? result : notice(result.textContent, "danger");
  } catch {
    return notice(UNREACHABLE, "danger");
  }
}

export async function follow(shown) {
  while (shown.dataset.follow && shown.isConnected) {
    await new Promise((resume) => setTimeout(resume, 700));
    const next = await resultOf(shown.dataset.follow);
    shown.replaceWith(next);
    shown = next;
  }
}

export function watchUpload(form) {
  const [file, map, outcome] = ["file", "map", "outcome"].map((id) => document.getElementById(id));

  async function send(step) {
    // Not the whole form's validity: a preview does not need the role that its answer asks for.
    if (![...form.querySelectorAll("input")].every((input) => input.reportValidity())) return;
    const query = new URLSearchParams(new FormData(form));
    query.set("name", file.files[0].name);
    for (const line of map.value.split("\n")) if (line.trim()) query.append("map", line);
    // A later request takes this one's place, so a slow answer never shows a preview of other options.
    const waiting = notice(step === "import" ? "Sending the file…" : "Reading the file…");
    outcome.replaceChildren(waiting);
    // The button that had the focus has just gone.
    if (step === "import") outcome.focus();
    const result = await resultOf(`/upload/${step}?${query}`, {
      method: "POST",
      headers: { "X-Form-Token": form.dataset.token },
      body: file.files[0],
    });
    waiting.replaceWith(result);
    if (result.querySelector("[data-needs-options]")) document.getElementById("options").open = true;
    await follow(result);
  }

  form.addEventListener("change", (event) => {
    // A preview of other options must not be imported.
    if (file.files.length || event.target === file) outcome.replaceChildren();
    if (file.files.length) send("preview");
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(event.submitter?.value || "preview");
  });
}
