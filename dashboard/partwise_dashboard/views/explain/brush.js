// Repainting the partition. `assignment` has one character for each patch, row by row: a concept's index, or "." for none.

const NOBODY = ".";
const WIDTH = 900; // of the canvas, in its own pixels

export default function ({ data, parentElement, setTriggerValue }) {
  const tool = parentElement.querySelector(".brush") ?? build(parentElement, data);
  const canvas = tool.querySelector("canvas");
  const { rows, columns } = data;

  // The server's answer to an earlier stroke must not undo the strokes made since.
  if (data.assignment !== tool.received) {
    const echoed = tool.sent.indexOf(data.assignment);
    tool.sent = echoed < 0 ? [] : tool.sent.slice(echoed + 1);
    if (echoed < 0) tool.assignment = [...data.assignment];
    tool.received = data.assignment;
  }

  function draw() {
    const pen = canvas.getContext("2d");
    const [width, height] = [canvas.width / columns, canvas.height / rows];
    const edge = 4;
    pen.clearRect(0, 0, canvas.width, canvas.height);
    tool.assignment.forEach((own, patch) => {
      const [row, column] = [Math.floor(patch / columns), patch % columns];
      const [x, y] = [Math.round(column * width), Math.round(row * height)];
      const [w, h] = [Math.round((column + 1) * width) - x, Math.round((row + 1) * height) - y];
      pen.fillStyle = own === NOBODY ? "#00000070" : `${data.parts[own].colour}30`;
      pen.fillRect(x, y, w, h);
      if (own === NOBODY) return;
      pen.fillStyle = data.parts[own].colour;
      if (tool.assignment[patch - columns] !== own) pen.fillRect(x, y, w, edge);
      if (tool.assignment[patch + columns] !== own) pen.fillRect(x, y + h - edge, w, edge);
      if (column === 0 || tool.assignment[patch - 1] !== own) pen.fillRect(x, y, edge, h);
      if (column === columns - 1 || tool.assignment[patch + 1] !== own) pen.fillRect(x + w - edge, y, edge, h);
    });
    if (tool.cursor && (tool.hovered || canvas.matches(":focus-visible"))) {
      const [left, top] = corner(tool.cursor);
      Object.assign(pen, { strokeStyle: "white", lineWidth: edge });
      pen.strokeRect(left * width, top * height, size() * width, size() * height);
    }
  }

  const size = () => Number(tool.querySelector("[type=range]").value);
  const corner = (centre) => centre.map((place) => Math.round(place - size() / 2));

  function dab(centre) {
    const [left, top] = corner(centre);
    const paint = tool.querySelector("[type=radio]:checked").value;
    for (let row = Math.max(top, 0); row < Math.min(top + size(), rows); row++)
      for (let column = Math.max(left, 0); column < Math.min(left + size(), columns); column++)
        tool.assignment[row * columns + column] = paint;
  }

  function send() {
    const assignment = tool.assignment.join("");
    if (assignment === (tool.sent.at(-1) ?? tool.received)) return;
    tool.sent.push(assignment);
    setTriggerValue("event", { assignment });
  }

  function follow(event) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const here = [((event.clientX - left) / width) * columns, ((event.clientY - top) / height) * rows];
    if (canvas.hasPointerCapture(event.pointerId) && tool.painting) {
      const from = tool.cursor;
      const steps = Math.ceil(2 * Math.hypot(here[0] - from[0], here[1] - from[1])) || 1;
      for (let step = 1; step <= steps; step++) dab(from.map((start, axis) => start + ((here[axis] - start) * step) / steps));
    }
    tool.cursor = here;
    tool.hovered = event.pointerType === "mouse";
    draw();
  }

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    follow(event);
    tool.painting = true;
    follow(event);
  };
  canvas.onpointermove = follow;
  canvas.onpointerup = canvas.onpointercancel = () => {
    tool.painting = false;
    send();
  };
  canvas.onpointerleave = () => {
    tool.hovered = false;
    draw();
  };
  canvas.onkeydown = (event) => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!move && event.key !== " " && event.key !== "Enter") return;
    event.preventDefault();
    if (move) {
      tool.cursor = [columns, rows].map((end, axis) => Math.min(Math.max(tool.cursor[axis] + move[axis], 0.5), end - 0.5));
    } else {
      dab(tool.cursor);
      send();
    }
    draw();
  };
  canvas.onfocus = canvas.onblur = draw;
  draw();
}

function build(parent, data) {
  const tool = parent.appendChild(document.createElement("div"));
  Object.assign(tool, { className: "brush", sent: [], cursor: [data.columns / 2, data.rows / 2] });
  tool.innerHTML = `
    <div class="easel"><img alt=""><canvas tabindex="0" role="application"></canvas></div>
    <div class="paints" role="radiogroup" aria-label="Paint with"></div>
    <label class="width">Brush size <input type="range" min="1"></label>`;
  tool.querySelector("img").src = data.picture;
  tool.querySelector(".easel").style.setProperty("--aspect", data.aspect);
  const canvas = Object.assign(tool.querySelector("canvas"), { width: WIDTH, height: Math.round(WIDTH / data.aspect) });
  canvas.ariaLabel = "The patches. Arrow keys move the brush, and Space paints.";
  const longer = Math.max(data.rows, data.columns);
  Object.assign(tool.querySelector("[type=range]"), { max: Math.ceil(longer / 4), value: Math.ceil(longer / 14) });
  [...data.parts.entries(), [NOBODY, { name: "Erase", colour: "#8a8fa0" }]].forEach(([value, { name, colour }], place) => {
    const label = tool.querySelector(".paints").appendChild(document.createElement("label"));
    label.style.setProperty("--paint", colour);
    label.append(Object.assign(document.createElement("input"), { type: "radio", name: "paint", value, checked: !place }), name);
  });
  return tool;
}
