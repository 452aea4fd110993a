// Marks the random sample from the keyboard. The saved file is read by audit.py.
{
  const section = document.getElementById("audit"), judged = document.getElementById("judged");
  const about = JSON.parse(section.dataset.about), store = `eventmill ${about.run}`;
  // From the far end, since the list above has shown the first ones with their confidence.
  const sample = [...document.querySelectorAll("#list article[data-event]")].reverse();
  let verdicts = {}, isKept = true, isSaved = true;
  try {
    verdicts = JSON.parse(localStorage.getItem(store)) ?? {};
  } catch {
    isKept = false;  // a browser may deny storage to a local file
  }
  const verdictOf = (article) => verdicts[article.dataset.event];
  let at = sample.findIndex((article) => !verdictOf(article));
  if (at < 0) at = sample.length;

  function show() {
    const count = (verdict) => sample.filter((article) => verdictOf(article) === verdict).length;
    const place = at < sample.length ? `Event ${at + 1} of ${sample.length}` : "The end";
    document.getElementById("tally").textContent =
      `${place} · ${count("right")} right, ${count("wrong")} wrong, ${count("unsure")} unsure`;
    if (at === sample.length) return judged.replaceChildren("That was the last one. Save the marks.");
    const copy = sample[at].cloneNode(true), verdict = verdictOf(sample[at]);
    copy.hidden = false;
    copy.querySelector(".confidence")?.remove();
    if (verdict) {
      copy.className = verdict;
      copy.querySelector("h3").append(Object.assign(document.createElement("span"), { className: "verdict", textContent: verdict }));
    }
    judged.replaceChildren(copy);
  }

  function move(step) {
    at = Math.min(sample.length, Math.max(0, at + step));
    show();
  }

  function mark(verdict) {
    if (at === sample.length) return;
    verdicts[sample[at].dataset.event] = verdict;
    isSaved = false;
    if (isKept) localStorage.setItem(store, JSON.stringify(verdicts));
    move(1);
  }

  function save() {
    const marks = sample.filter(verdictOf).map((article) => {
      const { event, document, type, confidence } = article.dataset;
      return { event, document, type, confidence: confidence ? Number(confidence) : null, verdict: verdictOf(article) };
    });
    const file = new Blob([JSON.stringify({ ...about, marks }, null, 1)], { type: "application/json" });
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "marks.json" }).click();
    isSaved = true;
  }

  const actions = new Map([
    ["r", () => mark("right")], ["w", () => mark("wrong")], ["u", () => mark("unsure")],
    ["arrowleft", () => move(-1)], ["arrowright", () => move(1)], ["s", save],
  ]);
  for (const button of section.querySelectorAll("button")) button.addEventListener("click", actions.get(button.dataset.key));
  document.addEventListener("keydown", (event) => {
    // A key that is held down, or pressed while the event is out of sight, must not mark anything.
    const box = judged.getBoundingClientRect(), action = actions.get(event.key.toLowerCase());
    const isOther = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select");
    if (!action || isOther || event.repeat || box.bottom < 0 || box.top > innerHeight) return;
    event.preventDefault();
    action();
  });
  addEventListener("beforeunload", (event) => { if (!isKept && !isSaved) event.preventDefault(); });
  show();
}
