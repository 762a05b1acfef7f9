// A click on a heading sorts by its column, and another reverses that. Blank cells stay last.
const collator = new Intl.Collator(undefined, { numeric: true });
for (const button of document.querySelectorAll("th button")) {
  const heading = button.parentNode;
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const numbers = heading.classList.contains("number");
    const entries = Array.from(body.rows, (row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, text: cell.textContent, value: Number(cell.dataset.value ?? Number.MAX_VALUE) };
    });
    entries.sort((a, b) =>
      a.text && b.text ? sign * (numbers ? a.value - b.value : collator.compare(a.text, b.text)) : !a.text - !b.text,
    );
    body.replaceChildren();
    for (const { row } of entries) body.append(row);
    heading.closest(".table").scrollTop = 0;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  });
}
