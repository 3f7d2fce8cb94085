// Drawing, moving and resizing a box on the photo. A box is left, top, right and bottom, as shares of the photo.

const CORNERS = [[0, 1], [2, 1], [0, 3], [2, 3]]; // the two edges that each corner moves
const SMALLEST = 6; // pixels on screen; anything less was a stray tap
const KEY_STEP = 0.01;
const MIDDLE = [0.3, 0.3, 0.7, 0.7];

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const upright = ([a, b, c, d]) => [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];

function moved([left, top, right, bottom], across, down) {
  const [x, y] = [clamp(across, -left, 1 - right), clamp(down, -top, 1 - bottom)];
  return [left + x, top + y, right + x, bottom + y];
}

export default function ({ data, parentElement, setTriggerValue }) {
  const tool = parentElement.querySelector(".framer") ?? build(parentElement, data);
  const frame = tool.querySelector(".frame");

  function show(box) {
    tool.box = box;
    frame.hidden = !box;
    if (!box) return;
    const [left, top, right, bottom] = upright(box).map((edge) => 100 * edge);
    frame.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
  }

  function send(fresh = false) {
    const box = tool.box && upright(tool.box);
    const isLarge = box && Math.min((box[2] - box[0]) * tool.clientWidth, (box[3] - box[1]) * tool.clientHeight) >= SMALLEST;
    show(isLarge ? box : data.box);
    if (isLarge && String(box) !== String(data.box)) setTriggerValue("event", { box, fresh });
  }

  function pointOf(event) {
    const { left, top, width, height } = tool.getBoundingClientRect();
    return [clamp((event.clientX - left) / width, 0, 1), clamp((event.clientY - top) / height, 0, 1)];
  }

  tool.onpointerdown = (event) => {
    if (event.button !== 0) return;
    const start = pointOf(event);
    const isMove = event.target === frame;
    const isResize = "corner" in event.target.dataset;
    const before = isMove || isResize ? tool.box : [...start, ...start];
    const [across, down] = CORNERS[isResize ? event.target.dataset.corner : 3];
    tool.fresh = !isMove && !isResize;
    tool.setPointerCapture(event.pointerId);
    tool.drag = ([x, y]) =>
      isMove ? moved(before, x - start[0], y - start[1]) : Object.assign([...before], { [across]: x, [down]: y });
  };
  tool.onpointermove = (event) => tool.drag && show(tool.drag(pointOf(event)));
  tool.onpointerup = tool.onpointercancel = () => {
    if (tool.drag) send(tool.fresh);
    tool.drag = null;
  };
  tool.onkeydown = (event) => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (event.key === "Enter") send();
    if (!move) return;
    event.preventDefault();
    const [x, y] = move.map((step) => step * KEY_STEP);
    const box = tool.box ?? MIDDLE;
    const resized = [box[0], box[1], clamp(box[2] + x, box[0] + KEY_STEP, 1), clamp(box[3] + y, box[1] + KEY_STEP, 1)];
    show(event.shiftKey ? resized : moved(box, x, y));
  };

  if (String(data.box) !== tool.received && !tool.drag) show(data.box);
  tool.received = String(data.box);
}

function build(parent, data) {
  const tool = parent.appendChild(document.createElement("div"));
  Object.assign(tool, { className: "framer", tabIndex: 0, role: "application" });
  tool.ariaLabel = "The box. Arrow keys move it, with Shift they resize it, and Enter applies it.";
  const corners = CORNERS.map((_, corner) => `<i data-corner="${corner}"></i>`).join("");
  tool.innerHTML = `<img alt="" draggable="false"><div class="frame">${corners}</div>`;
  tool.querySelector("img").src = data.picture;
  tool.style.setProperty("--aspect", data.aspect);
  return tool;
}
