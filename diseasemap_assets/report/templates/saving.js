// Saving a figure, under the name that the export gives it.
const PNG_SCALE = 300 / 96;

function save(name, contents) {
  const href = URL.createObjectURL(contents);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// A spreadsheet runs a cell that starts like a formula, unless a quote comes first.
function csvCell(value) {
  return typeof value === "string" ? `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : (value ?? "");
}

function asCsv(figure, rows) {
  const columns = data.isSimulated ? [...figure.columns, ["isSimulated", "is_simulated"]] : figure.columns;
  const cells = rows.map((row) => columns.map(([column]) => ({ ...row, isSimulated: true })[column]));
  return [columns.map(([, heading]) => heading), ...cells].map((line) => line.map(csvCell).join(",") + "\n").join("");
}

// `drawn` gives what is on show now.
function savingButtons(figure, drawn) {
  const contents = {
    SVG: async ({ view }) => new Blob([await view.toSVG()], { type: "image/svg+xml" }),
    PNG: async ({ view }) => {
      const canvas = await view.toCanvas(PNG_SCALE);
      return new Promise((resolve) => canvas.toBlob(resolve));
    },
    CSV: async ({ rows }) => new Blob([asCsv(figure, rows)], { type: "text/csv" }),
  };
  if (figure.nLeftOut) delete contents.CSV;
  const buttons = Object.entries(contents).map(([format, make]) =>
    button(`Save ${format}`, async () => save(`${drawn().stem}.${format.toLowerCase()}`, await make(drawn()))),
  );
  return element("div", { className: "saving" }, ...buttons);
}
