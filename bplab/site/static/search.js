// Lists the SECTIONS that hold every word of the query, best first.
const LITTLE_WORDS = /^(an?|and|are|can|do|does|for|how|i|in|is|it|my|of|the|to|what|when|why)$/;
const MOST_SHOWN = 50;
const box = document.querySelector("input[name=q]");

// A pattern for each word. It matches any word that starts so, with or without a plural s.
function patterns(query) {
  const words = query.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const telling = words.filter((word) => !LITTLE_WORDS.test(word));
  return (telling.length ? telling : words).map(
    (word) => new RegExp(`(?<![\\p{L}\\p{N}])${word.replace(/(...)s$/, "$1")}`, "giu"),
  );
}

// A word counts most where it makes up much of the heading. Zero if a word is missing.
function merit(section, words) {
  const merits = words.map((word) => {
    const inHeading = section.heading.match(word)?.[0].length ?? 0;
    const inText = section.text.match(word)?.length ?? 0;
    return (inHeading && 1 + (5 * inHeading) / section.heading.length) + inText / (inText + 2);
  });
  return merits.includes(0) ? 0 : merits.reduce((sum, each) => sum + each, 0);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function result({ address, page, heading, text }, words) {
  const any = new RegExp(`(${words.map((word) => word.source).join("|")})`, "iu");
  const start = text.lastIndexOf(" ", text.search(any) - 70) + 1;
  const end = text.indexOf(" ", start + 220);
  const excerpt = (start ? "… " : "") + (end < 0 ? text.slice(start) : `${text.slice(start, end)} …`);
  const parts = excerpt.split(any).map((part, i) => (i % 2 ? element("mark", {}, part) : part));
  const link = element("a", { href: address }, page === heading ? page : `${page} › ${heading}`);
  return element("li", {}, link, element("p", {}, ...parts));
}

function search() {
  const words = patterns(box.value);
  const found = SECTIONS.map((section) => [merit(section, words), section])
    .filter(([value]) => value > 0)
    .sort(([a], [b]) => b - a);
  const shown = found.slice(0, MOST_SHOWN).map(([, section]) => result(section, words));
  document.getElementById("results").replaceChildren(...shown);
  let count = `Sections found: ${found.length}.`;
  if (found.length > MOST_SHOWN) count += ` Here are the best ${MOST_SHOWN}.`;
  if (!found.length) count = "Nothing found. Try fewer words, or the start of a word.";
  document.getElementById("count").textContent = words.length ? count : "Type in the box above.";
}

box.value = new URLSearchParams(location.search).get("q") ?? "";
box.addEventListener("input", () => {
  history.replaceState(null, "", `?q=${encodeURIComponent(box.value)}`);
  search();
});
box.focus();
search();
