"use strict";
const words = new Intl.Collator("en", { numeric: true });

// NaN unless the cell is a figure, such as 1.2e-7, 1,024, 1.5× or 3/12.
function figureOf(text) {
  const found = /^([-+]?\d[\d,]*\.?\d*(?:e[-+]?\d+)?)(?:[×%/–].*)?$/.exec(text);
  return found ? Number(found[1].replaceAll(",", "")) : NaN;
}

// Figures come before words, and empty cells last, in either direction.
function order(one, other, direction) {
  const kinds = [one, other].map(text => (text === "" ? 2 : Number.isNaN(figureOf(text)) ? 1 : 0));
  return kinds[0] - kinds[1] || direction * (kinds[0] ? words.compare(one, other) : figureOf(one) - figureOf(other));
}

for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody"), heads = [...box.querySelectorAll("th")];
  const names = heads.map(head => head.textContent.toLowerCase());
  const rows = [...body.rows].map(element => ({ element, texts: [...element.cells].map(cell => cell.textContent.toLowerCase()) }));

  heads.forEach((head, column) => {
    const filled = rows.map(row => row.texts[column]).filter(Boolean);
    if (2 * filled.filter(text => !Number.isNaN(figureOf(text))).length > filled.length) {
      for (const cell of [head, ...rows.map(row => row.element.cells[column])]) cell.className = "figures";
    }
    head.addEventListener("click", () => {
      const direction = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      heads.forEach(each => each.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      rows.sort((one, other) => order(one.texts[column], other.texts[column], direction));
      body.replaceChildren(...rows.map(row => row.element));
    });
  });

  // `column:word` looks in that column alone. A matrix's name may hold a colon too.
  function test(word) {
    const column = names.indexOf(word.split(":")[0]), wanted = word.slice(word.indexOf(":") + 1);
    return column >= 0 && word.includes(":") ? texts => texts[column].includes(wanted) : texts => texts.some(text => text.includes(word));
  }

  box.querySelector(".filter").hidden = rows.length < 8;
  box.querySelector("input").addEventListener("input", event => {
    const tests = event.target.value.toLowerCase().split(/\s+/).filter(Boolean).map(test);
    for (const row of rows) row.element.hidden = !tests.every(passes => passes(row.texts));
    box.querySelector("output").textContent = `${rows.filter(row => !row.element.hidden).length} of ${rows.length} rows`;
  });
}
