// Shows the articles that pass the filters, a few at a time.
{
  const FIRST = 5, MORE = 20;
  const form = document.getElementById("filters"), more = document.getElementById("more");
  const articles = [...document.querySelectorAll("#list article")];
  let limit = FIRST;

  // Role labels stand inside the text, and must not break a phrase that is searched for.
  const searched = (article) => [...article.querySelectorAll("h3, p")]
    .map((part) => [...part.childNodes].filter((node) => node.nodeName !== "SUB").map((node) => node.textContent).join(""))
    .join(" ").toLowerCase();

  function show() {
    const { type, fault, least, most, search } = Object.fromEntries(new FormData(form));
    const matching = articles.filter((article) => {
      const about = article.dataset, confidence = Number(about.confidence);
      return (!type || about.type === type) && (!fault || about.fault === fault)
        && !(least && confidence < Number(least)) && !(most && confidence > Number(most))
        && (!search || searched(article).includes(search.toLowerCase()));
    });
    const shown = new Set(matching.slice(0, limit));
    for (const article of articles) article.hidden = !shown.has(article);
    more.hidden = matching.length <= limit;
    document.getElementById("matching").textContent = `${matching.length} of ${articles.length}`;
  }

  form.addEventListener("input", () => { limit = FIRST; show(); });
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => { limit += MORE; show(); });
  show();
}
