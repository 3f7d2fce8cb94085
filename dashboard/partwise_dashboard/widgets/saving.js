// Saves a chart as it would look on paper: dark on white and with its title, whatever the page's theme.

const WIDTH = 800;
const TITLE_HEIGHT = 36;
const PNG_SCALE = 3;
const INK = "#15132e";
const FONT = "Helvetica, Arial, sans-serif";
const ENDINGS = { SVG: "svg", PNG: "png", CSV: "csv", LaTeX: "tex" };

document.addEventListener("click", async ({ target }) => {
  if (!target.matches?.(".downloads button")) return;
  const format = target.textContent;
  const [title, contents] = [target.dataset.title, target.dataset.contents].map(decodeURIComponent);
  const isPicture = format === "SVG" || format === "PNG";
  const text = isPicture ? await drawn(chartAbove(target), title) : contents;
  const file = format === "PNG" ? await rasterised(text) : new Blob([text]);
  const name = (title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["chart"]).join("-").slice(0, 80);
  const link = Object.assign(document.createElement("a"), { download: `${name}.${ENDINGS[format]}` });
  link.href = URL.createObjectURL(file);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
});

function chartAbove(button) {
  const charts = [...document.querySelectorAll(".js-plotly-plot, table.bars")];
  return charts.findLast((chart) => chart.compareDocumentPosition(button) & Node.DOCUMENT_POSITION_FOLLOWING);
}

async function drawn(chart, title) {
  const { height, body } = chart.matches("table") ? bars(chart) : await plot(chart);
  const whole = height + TITLE_HEIGHT;
  const size = { width: WIDTH, height: whole, viewBox: `0 0 ${WIDTH} ${whole}` };
  const svg = element("svg", { ...size, "font-family": FONT, "font-size": 14, fill: INK }, [
    element("rect", { width: WIDTH, height: whole, fill: "white" }),
    element("text", { x: 8, y: 24, "font-size": 16, "font-weight": "bold" }, [title]),
    element("g", { transform: `translate(0 ${TITLE_HEIGHT})` }, body),
  ]);
  return new XMLSerializer().serializeToString(svg);
}

async function plot({ data, layout, offsetHeight: height }) {
  const onPaper = { ...layout, template: {}, title: {}, font: { family: FONT, color: INK } };
  const whole = data.map((trace) => ({ ...trace, selectedpoints: null }));
  const options = { format: "svg", width: WIDTH, height, imageDataOnly: true };
  const svg = await window.Plotly.toImage({ data: whole, layout: onPaper }, options);
  return { height, body: [...new DOMParser().parseFromString(svg, "image/svg+xml").documentElement.children] };
}

function bars(table) {
  const [row, left, span] = [28, 0.27 * WIDTH, 0.5 * WIDTH];
  const text = (cell, x, line, anchor) =>
    element("text", { x, y: (line + 0.65) * row, "text-anchor": anchor }, [cell.textContent]);
  const body = [...table.rows].flatMap((each, line) => {
    const [name, middle, figure] = each.cells;
    const bar = middle.querySelector(".bar");
    if (!bar) return [text(middle, left, line, "start")];
    const [start, width] = [bar.style.marginLeft, bar.style.width].map((share) => (parseFloat(share) / 100) * span);
    return [
      text(name, left - 8, line, "end"),
      element("rect", { x: left + start, y: line * row + 4, width, height: row - 8, fill: bar.style.backgroundColor }),
      text(figure, WIDTH - 80, line, "end"),
    ];
  });
  return { height: table.rows.length * row + 8, body };
}

function element(tag, attributes, children = []) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

async function rasterised(svg) {
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const size = { width: image.width * PNG_SCALE, height: image.height * PNG_SCALE };
  const canvas = Object.assign(document.createElement("canvas"), size);
  canvas.getContext("2d").drawImage(image, 0, 0, size.width, size.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
