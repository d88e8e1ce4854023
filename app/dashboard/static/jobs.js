// Sends an upload, and follows a job. The server writes every answer, in an element with the id `result`.

const UNREACHABLE = "The service did not answer. Check your connection, and try again.";
const FIRST_PAUSE = 700;
const LONGEST_PAUSE = 5000;

function buildNotice(text, kind = "") {
  return Object.assign(document.createElement("p"), { className: `notice ${kind}`, textContent: text });
}

async function fetchResult(address, request) {
  try {
    const reply = await fetch(address, request);
    const result = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("#result");
    if (reply.status >= 500 || !(result || reply.ok)) return buildUnreachableNotice(result?.textContent);
    if (!result) return buildNotice("Your session has ended. Reload the page, and sign in.", "danger");
    return reply.ok ? result : buildNotice(result.textContent, "danger");
  } catch {
    return buildUnreachableNotice();
  }
}

function buildUnreachableNotice(text = UNREACHABLE) {
  const result = buildNotice(text, "danger");
  result.dataset.unreachable = "true";
  return result;
}

export async function follow(shown) {
  const waiting = buildNotice("The connection was lost. The job carries on, and this page is trying to reach it.", "warning");
  let pause = FIRST_PAUSE;
  while (shown.dataset.follow && shown.isConnected) {
    await new Promise((resume) => setTimeout(resume, pause));
    const next = await fetchResult(shown.dataset.follow);
    if (next.dataset.unreachable) {
      shown.append(waiting);
      pause = Math.min(2 * pause, LONGEST_PAUSE);
      continue;
    }
    shown.replaceWith(next);
    shown = next;
    pause = FIRST_PAUSE;
  }
}

export function watchUpload(form) {
  const [file, outcome] = ["file", "outcome"].map((id) => document.getElementById(id));
  // The drop-downs are part of the answer, which is gone while the next one is awaited.
  let choices = [];

  function buildQuery() {
    const fields = [...new FormData(form)].filter(([, value]) => value);
    const isChoice = ([name]) => name === "map" || name === "rule";
    if (outcome.querySelector("[data-choices]")) choices = fields.filter(isChoice);
    return new URLSearchParams([...fields.filter((field) => !isChoice(field)), ...choices, ["name", file.files[0].name]]);
  }

  async function send(step) {
    // Not the whole form's validity: a preview does not need the role that its answer asks for.
    if (![...form.querySelectorAll("input")].every((input) => input.reportValidity())) {
      // A preview of other options must not be imported.
      outcome.querySelector("[value=import]")?.remove();
      return;
    }
    const query = buildQuery();
    // A later request takes this one's place, so a slow answer never shows a preview of other options.
    const waiting = buildNotice(step === "import" ? "Sending the file…" : "Reading the file…");
    const hadFocus = outcome.contains(document.activeElement);
    outcome.replaceChildren(waiting);
    if (hadFocus) outcome.focus();
    const result = await fetchResult(`/upload/${step}?${query}`, {
      method: "POST",
      headers: { "X-Form-Token": form.dataset.token },
      body: file.files[0],
    });
    if (!waiting.isConnected) return;
    waiting.replaceWith(result);
    if (result.querySelector("[data-needs-options]")) document.getElementById("options").open = true;
    // A reload then shows the job, and not an empty form.
    if (result.dataset.job) history.replaceState(null, "", result.dataset.job);
    await follow(result);
  }

  form.addEventListener("change", (event) => {
    if (event.target === file) {
      choices = [];
      outcome.replaceChildren();
    }
    if (file.files.length) send("preview");
  });
  outcome.addEventListener("change", (event) => {
    if (event.target.matches("select")) send("preview");
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(event.submitter?.value || "preview");
  });
}
