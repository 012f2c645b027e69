"use strict";
const words = new Intl.Collator("en", { numeric: true });

// NaN unless the cell is a figure, such as 1.2e-7, 1,024, ≈1.5× or 3/12.
function figureOf(text) {
  const found = /^≈?([-+]?\d[\d,]*\.?\d*(?:e[-+]?\d+)?)(?:[×%/–].*)?$/.exec(text);
  return found ? Number(found[1].replaceAll(",", "")) : NaN;
}

// Figures come before words, and empty cells last, in either direction.
function order(one, other, direction = 1) {
  const kinds = [one, other].map(text => (text === "" ? 2 : Number.isNaN(figureOf(text)) ? 1 : 0));
  return kinds[0] - kinds[1] || direction * (kinds[0] ? words.compare(one, other) : figureOf(one) - figureOf(other));
}

// A spreadsheet would run a cell that starts like a formula.
function csvCell(text) {
  const isFormula = /^\s*[-+=@]/.test(text) && !/^-\d[\d.]*(e[-+]\d+)?$/.test(text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody"), heads = [...box.querySelectorAll("th")];
  const names = heads.map(head => head.textContent), wanted = new Map();
  const rows = [...body.rows].map(element => ({ element, texts: [...element.cells].map(cell => cell.textContent) }));
  const shown = () => rows.filter(row => !row.element.hidden);
  const pinned = Math.max(0, names.findIndex(name => /^(kernel|matrix|size)$/i.test(name)));

  heads.forEach((head, column) => {
    const values = [...new Set(rows.map(row => row.texts[column]))].sort(order), filled = values.filter(Boolean);
    const isFigures = 2 * filled.filter(text => !Number.isNaN(figureOf(text))).length > filled.length;
    for (const cell of [head, ...rows.map(row => row.element.cells[column])]) {
      cell.className = column === pinned ? "pinned" : isFigures ? "figures" : "";
    }
    head.firstChild.addEventListener("click", () => {
      const direction = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      heads.forEach(each => each.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      rows.sort((one, other) => order(one.texts[column], other.texts[column], direction));
      body.replaceChildren(...rows.map(row => row.element));
    });

    const choice = head.appendChild(document.createElement("select"));
    choice.ariaLabel = `Choose by ${names[column]}`;
    choice.append(new Option("all"), ...values.map(text => new Option(text || "(empty)")));
    choice.addEventListener("change", () => {
      choice.selectedIndex ? wanted.set(column, values[choice.selectedIndex - 1]) : wanted.delete(column);
      for (const row of rows) row.element.hidden = [...wanted].some(([index, text]) => row.texts[index] !== text);
      box.querySelector("output").textContent = `${shown().length} of ${rows.length} rows`;
    });
  });

  box.querySelector("a[download]").addEventListener("click", event => {
    const lines = [names, ...shown().map(row => row.texts)].map(texts => `${texts.map(csvCell).join(",")}\r\n`);
    // Without the byte-order mark, Excel would not take it for UTF-8.
    event.target.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  });
}

const enlarged = document.querySelector("dialog");
enlarged.addEventListener("click", () => enlarged.close());
for (const figure of document.querySelectorAll("figure")) {
  const image = figure.querySelector("img");
  figure.querySelector('a[download$=".svg"]').href = image.src;
  figure.querySelector("button").addEventListener("click", () => {
    enlarged.replaceChildren(image.cloneNode());
    enlarged.showModal();
    enlarged.scrollTo(0, 0);
  });
}
