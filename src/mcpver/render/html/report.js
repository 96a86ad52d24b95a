const form = document.querySelector("form");
const links = new Map([...document.querySelectorAll("nav a")].map((link) => [link.getAttribute("href"), link]));
const cards = [...document.querySelectorAll("[data-findings]")].map((card) => ({
  card,
  link: links.get(`#${card.id}`),
  findings: [...card.querySelectorAll("li[data-level]")].map((item) => ({
    item,
    text: `${card.querySelector("h2")?.textContent ?? ""} ${item.textContent}`.toLowerCase(),
  })),
}));

function isWanted({ item, text }, words) {
  const { level, blocking, profile } = form.elements;
  const profiles = item.dataset.profiles;
  return (
    words.every((word) => text.includes(word)) &&
    (!level.value || level.value === item.dataset.level) &&
    (!blocking.checked || "blocks" in item.dataset) &&
    (!profile?.value || !profiles || profiles.split(" ").includes(profile.value))
  );
}

function applyFilter() {
  const words = form.elements.words.value.toLowerCase().split(/\s+/);
  for (const { card, link, findings } of cards) {
    for (const finding of findings) finding.item.hidden = !isWanted(finding, words);
    card.hidden = findings.every(({ item }) => item.hidden);
    if (link) link.hidden = card.hidden;
  }
  const all = document.querySelectorAll("article").length;
  const shown = document.querySelectorAll("article:not([hidden])").length;
  const count = shown ? `${shown} of ${all} shown` : "Nothing matches the filter";
  form.elements.count.value = shown === all ? "" : count;
}

if (form) {
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", applyFilter);
  // A browser fills the form in again when the user comes back to the page.
  window.addEventListener("pageshow", applyFilter);
}
