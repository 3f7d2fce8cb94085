// <partwise-tree> draws what drawing.py laid out. Zooming spreads the rows apart, and panning is plain scrolling.
//   draw(drawing), light(lighting or null), select(node or null), and the event "nodeselect", whose detail is the node.

customElements.get("partwise-tree") || customElements.define("partwise-tree", class extends HTMLElement {
  static ROW = 28; // pixels that a name needs
  static WIDEST_ROW = 52;
  static MARGIN = 14;

  ruler = document.createElement("canvas").getContext("2d");

  connectedCallback() {
    this.resizing = new ResizeObserver(() => this.nodes && this.fit());
    this.resizing.observe(this);
    if (document.readyState === "loading") addEventListener("DOMContentLoaded", () => this.readData());
    else this.readData();
  }

  disconnectedCallback() {
    this.resizing.disconnect();
  }

  readData() {
    const data = this.querySelector('script[type="application/json"]');
    if (!data) return;
    const { drawing, lighting } = JSON.parse(data.textContent);
    if (drawing) this.draw(drawing);
    this.light(this.lighting ?? lighting);
  }

  // The same tree with other names or facts keeps its zoom and its selection.
  draw(drawing) {
    const { nodes, sheet } = (this.drawing = drawing);
    const shape = JSON.stringify([nodes.map((node) => node.children), sheet]);
    if (shape !== this.shape) this.build(nodes, sheet);
    this.shape = shape;
    let renamed = false;
    for (const node of this.nodes) {
      const { name, fact } = nodes[node.id];
      renamed ||= name !== node.item.ariaLabel;
      Object.assign(node, { name, fact });
    }
    if (renamed) {
      for (const node of this.nodes) {
        node.item.ariaLabel = node.label.title = node.text.textContent = node.name;
        node.counted = node.size > 2 && !/\d/.test(node.name); // unless the name says how many
        node.label.dataset.count = node.counted ? node.size : "";
      }
      this.part("names").replaceChildren(...this.nodes.map((node) => new Option(node.name)));
      this.fit();
    }
    this.describe();
  }

  light(lighting) {
    const changed = JSON.stringify(lighting) !== JSON.stringify(this.lighting);
    this.lighting = lighting;
    if (!this.nodes || !changed) return;
    this.paint();
    this.describe();
  }

  // The view moves to the node, or with null, back to the whole tree.
  select(id) {
    if (this.selected) this.selected.item.ariaSelected = "false";
    this.selected = this.nodes[id] ?? null;
    if (this.selected) this.selected.item.ariaSelected = "true";
    this.makeCurrent(this.selected ?? this.root);
    this.describe();
    this.paint();
    if (this.width) this.reveal(this.current);
  }

  part(name) {
    return this.querySelector(`.pw-${name}`);
  }

  build(nodes, sheet) {
    const list = `pw-names-${Math.random().toString(36).slice(2)}`;
    this.innerHTML = `
      <div class="pw-tools">
        <input class="pw-search" list="${list}" placeholder="Search" aria-label="Search for a class or a group">
        <datalist class="pw-names" id="${list}"></datalist>
        <button type="button" class="pw-out" aria-label="Zoom out">−</button>
        <button type="button" class="pw-in" aria-label="Zoom in">+</button>
        <button type="button" class="pw-whole">Whole tree</button>
      </div>
      <div class="pw-view" tabindex="-1"><div class="pw-stage">
        <svg aria-hidden="true"><g class="pw-links"></g><path class="pw-brackets"/><path class="pw-twin"/><path class="pw-lit"/></svg>
        <div class="pw-nodes" role="tree" aria-label="The tree of classes"></div>
      </div></div>
      <div class="pw-caption" aria-live="polite"></div>`;
    [this.view, this.items, this.links] = ["view", "nodes", "links"].map((name) => this.part(name));
    this.nodes = nodes.map((node, id) => ({ ...node, id, photo: sheet?.cells[id] ?? undefined }));
    this.root = this.nodes.at(-1);
    this.selected = this.current = this.width = null;
    this.zoom = 1;
    this.style.setProperty("--rows", this.root.bottom);
    this.sheet = sheet;
    if (sheet) this.appendChild(document.createElement("style")).textContent = `
      #${list}-tree .pw-photo { background-image: url(${sheet.url}); background-size: ${100 * sheet.columns}%; }`;
    this.view.id = `${list}-tree`;

    this.order = []; // each fork before its children, as the keys and a screen reader go through them
    for (const waiting = [Object.assign(this.root, { level: 1 })]; waiting.length; ) {
      const node = waiting.pop();
      node.children = node.children.map((id) => Object.assign(this.nodes[id], { parent: node, level: node.level + 1 }));
      waiting.push(...[...node.children].reverse());
      this.order.push(node);
      this.addNode(node);
    }
    this.largestFirst = [...this.nodes].sort((one, other) => other.size - one.size);
    this.byRow = [...this.nodes].sort((one, other) => one.y - other.y);
    this.byRow.forEach((node, row) => (node.row = row));
    this.makeCurrent(this.root);
    this.listen();
  }

  addNode(node) {
    const add = (parent, name) => parent.appendChild(Object.assign(document.createElement("span"), { className: `pw-${name}` }));
    node.item = Object.assign(add(this.items, "node"), { ariaLevel: node.level, ariaSelected: "false", node });
    node.item.setAttribute("role", "treeitem");
    node.item.dataset.node = node.id;
    node.item.style.setProperty("--hue", node.hue);
    if (node.children.length) node.item.ariaExpanded = "true";
    node.label = add(node.item, "label");
    if (node.photo !== undefined) {
      const { columns } = this.sheet;
      const share = (cell) => `${(100 * cell) / Math.max(columns - 1, 1)}%`;
      add(node.label, "photo").style.backgroundPosition = `${share(node.photo % columns)} ${share(Math.floor(node.photo / columns))}`;
    }
    node.text = add(node.label, "name");
    if (!node.parent) return;
    node.link = this.links.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "path"));
    node.link.style.setProperty("--hue", node.hue);
  }

  // --- The camera. `zoom` is 1 with the whole tree in view.

  fit() {
    const { MARGIN, WIDEST_ROW } = this.constructor;
    if (!this.view.clientWidth || this.view.clientHeight <= 2 * MARGIN) return; // hidden for now
    const wasHidden = !this.width;
    this.width = this.view.clientWidth;
    this.height = this.view.clientHeight - 2 * MARGIN;
    const allNamed = this.height / this.root.bottom >= this.constructor.ROW;
    this.closest = allNamed ? 1 : (0.75 * WIDEST_ROW * this.root.bottom) / this.height;
    this.zoom = Math.max(Math.min(this.zoom, this.closest), 1);
    this.part("tools").hidden = allNamed;
    this.narrow = this.classList.toggle("pw-narrow", this.width < 520);
    const { fontSize, fontFamily } = getComputedStyle(this);
    this.ruler.font = `600 ${fontSize} ${fontFamily}`;
    this.widths = new Map();
    const atTips = allNamed ? this.nodes.filter((node) => !node.children.length) : [];
    const longest = allNamed ? Math.max(...atTips.map((node) => this.measure(node.name))) : Infinity;
    this.column = Math.min(0.46 * this.width, 300, longest + (this.sheet ? 80 : 44));
    this.paint();
    if (wasHidden && this.selected) this.reveal(this.selected);
  }

  measure(name) {
    if (!this.widths.has(name)) this.widths.set(name, this.ruler.measureText(name).width);
    return this.widths.get(name);
  }

  get rowHeight() {
    return (this.zoom * this.height) / this.root.bottom;
  }

  rowAt(offset) {
    return (this.view.scrollTop + offset - this.constructor.MARGIN) / this.rowHeight;
  }

  // Puts `row` at `offset` pixels from the top of the view, or else in its middle.
  look(zoom, row, offset = this.view.clientHeight / 2) {
    zoom = Math.min(Math.max(zoom, 1), this.closest);
    if (zoom !== this.zoom) {
      this.zoom = zoom;
      this.paint();
    }
    this.view.scrollTop = row * this.rowHeight + this.constructor.MARGIN - offset;
  }

  // A group fills the view. A class is brought into it, unless it can be read where it is.
  reveal(node) {
    const offset = node.py - this.view.scrollTop;
    if (node.children.length) this.look(this.root.bottom / (node.bottom - node.top + 2), (node.top + node.bottom) / 2);
    else if (this.rowHeight < this.constructor.ROW) this.look(this.closest, node.y);
    else if (offset < 0 || offset > this.view.clientHeight) this.look(this.zoom, node.y);
  }

  // --- Painting

  paint() {
    if (!this.width) return;
    const { MARGIN } = this.constructor;
    const [left, right, rowHeight] = [MARGIN, this.width - this.column, this.rowHeight];
    const bend = 1e-6 + 1.2 * Math.log(this.zoom); // the closer the look, the more room the small forks get
    for (const node of this.nodes) {
      node.px = right - ((right - left) * Math.expm1(-bend * node.reach)) / Math.expm1(-bend);
      node.py = MARGIN + node.y * rowHeight;
    }
    this.part("stage").style.height = `${Math.floor(this.zoom * this.height) + 2 * MARGIN}px`;
    this.classList.toggle("pw-zoomed", this.zoom > 1);
    this.classList.toggle("pw-roomy", rowHeight > 37);
    this.part("in").disabled = this.zoom >= this.closest;
    this.part("out").disabled = this.part("whole").disabled = this.zoom <= 1;

    const [lit = [], twin = []] = (this.lighting?.paths ?? []).map((path) => path.map((id) => this.nodes[id]));
    const way = (nodes) => nodes.map((node) => this.link(node)).join("");
    this.part("lit").setAttribute("d", way(lit.slice(1)));
    this.part("twin").setAttribute("d", way(twin.filter((node) => !lit.includes(node))));
    const labels = this.placeLabels(right, lit, twin);
    const groups = [...labels].filter(([node, { kind }]) => kind === "pw-tip" && node.children.length);
    const bracket = ([{ top, bottom }]) => `M${right + 5} ${MARGIN + (top + 0.5) * rowHeight}v${(bottom - top - 1) * rowHeight}`;
    this.part("brackets").setAttribute("d", groups.map(bracket).join(""));
    for (const node of this.nodes) {
      const path = lit.includes(node) ? "pw-on-lit" : twin.includes(node) ? "pw-on-twin" : "";
      const label = labels.get(node);
      node.item.className = `pw-node ${path} ${label?.kind ?? ""}`;
      node.item.style.translate = `${node.px}px ${node.py}px`;
      if (label) node.label.style.cssText = `left: ${label.x - node.px}px; top: ${label.y - node.py}px; max-width: ${label.room}px`;
      if (!node.link) continue;
      const thickness = Math.min(0.5, rowHeight / 4) + 0.26 * Math.sqrt(node.size * rowHeight);
      node.link.setAttribute("d", this.link(node));
      node.link.setAttribute("stroke-width", Math.min(thickness, path ? 2 : 5).toFixed(2));
    }
  }

  link({ px, py, parent }) {
    const radius = Math.min(px - parent.px, Math.abs(py - parent.py), 18);
    const turn = py - Math.sign(py - parent.py) * radius;
    return `M${parent.px} ${parent.py}V${turn}Q${parent.px} ${py} ${parent.px + radius} ${py}H${px}`;
  }

  // A class is named at its tip, and so is a group whose classes lie too close for that. Any other fork is named
  // beside its dot. Where two names would overlap, the one that matters more is written.
  placeLabels(right, lit, twin) {
    const { ROW, MARGIN } = this.constructor;
    const labels = new Map();
    const lanes = { tips: [], forks: [] };
    const place = (node, lane, label) => {
      const slot = Math.floor(label.y / ROW);
      const overlaps = (other) =>
        Math.abs(other.y - label.y) < (other.height + label.height) / 2 - 0.01 && other.from < label.to && label.from < other.to;
      if ([slot - 1, slot, slot + 1].some((near) => lane[near]?.some(overlaps))) return;
      (lane[slot] ??= []).push(label);
      labels.set(node, label);
    };
    const isTip = (node) => !node.children.length || (node.bottom - node.top) * this.rowHeight < 2 * ROW;
    const wanted = [this.current, this.selected, lit.at(-1), twin.at(-1)].filter(Boolean);
    // The way further down from a chosen group is named, even where a name must be cut short.
    const below = this.selected?.children.flatMap((child) => [child, ...child.children]) ?? [];
    const first = [...this.root.children, ...below, ...lit, ...twin].filter((node) => !isTip(node));
    for (const node of new Set([...wanted, ...first, ...this.largestFirst])) {
      if (!isTip(node)) {
        const label = this.besideDot(node, right, wanted.includes(node) || node.parent === this.root || (!this.narrow && below.includes(node)));
        if (label) place(node, lanes.forks, label);
      } else if (wanted.includes(node) || !node.parent || !isTip(node.parent)) {
        const y = MARGIN + ((node.top + node.bottom) / 2) * this.rowHeight;
        place(node, lanes.tips, { kind: "pw-tip", x: right + 12, y, room: this.width - right - 14, height: ROW, from: 0, to: 1 });
      }
    }
    return labels;
  }

  // Where a fork's name covers no link but its own: before the dot or after it, with a photo or without.
  besideDot(node, right, insists) {
    const words = this.measure(node.name) + (this.narrow ? 8 : node.counted ? 42 : 16);
    const places = (node.photo !== undefined && !this.narrow ? [true, false] : [false]).flatMap((pictured) => {
      let [start, end] = [node.parent?.px ?? node.px, right];
      for (const step of [-1, 1]) {
        for (let row = node.row + step; Math.abs(this.byRow[row]?.py - node.py) < (pictured ? 15 : 9); row += step) {
          const { px, parent = { px } } = this.byRow[row];
          if (px > node.px) end = Math.min(end, parent.px);
          if (parent.px < node.px) start = Math.max(start, px);
        }
      }
      const [kind, needs, height] = pictured ? ["pw-fork pw-pictured", words + 26, 28] : ["pw-fork", words, 18];
      const [before, after] = [node.px - 7, node.px + 8];
      return [
        { kind: `${kind} pw-before`, x: before, room: before - start - 11, from: before - needs, to: before },
        { kind, x: after, room: end - after - 2, from: after, to: after + needs },
      ].map((place) => ({ ...place, needs, height, y: node.py }));
    });
    const [before, after] = places.slice(-2);
    const fitting = (share) => places.find(({ room, needs, height }) => room >= share * needs && (share === 1 || height < 20));
    if (fitting(1) || fitting(0.8) || !insists) return fitting(1) ?? fitting(0.8);
    const useBefore = before.room > after.room && before.x > Math.min(words, 80);
    return useBefore ? { ...before, room: before.x } : { ...after, room: Math.max(right - after.x, 80) };
  }

  describe() {
    const node = this.selected;
    const size = node?.counted ? `${node.size} classes.` : "";
    const lines = node ? [size, node.fact, this.lighting?.notes[node.id]] : ["Choose a name to look closer."];
    const name = Object.assign(document.createElement("b"), { textContent: node?.name ?? "" });
    const text = lines.filter(Boolean).join(" ");
    this.part("caption").replaceChildren(name, node && text ? `: ${text}` : text);
  }

  // --- Mouse, touch and keys

  makeCurrent(node) {
    this.current?.item.removeAttribute("tabindex");
    this.current = node;
    node.item.tabIndex = 0;
  }

  choose(node) {
    this.select(node.id);
    this.dispatchEvent(new CustomEvent("nodeselect", { detail: node.id, bubbles: true }));
  }

  moveTo(node) {
    if (!node) return;
    this.makeCurrent(node);
    node.item.focus({ preventScroll: true });
    this.paint();
    node.label.scrollIntoView({ block: "nearest" });
  }

  nodeAt(event) {
    const named = event.target.closest(".pw-label")?.parentElement.node;
    if (named) return named;
    const stage = this.part("stage").getBoundingClientRect();
    const distance = (node) => Math.hypot(stage.left + node.px - event.clientX, stage.top + node.py - event.clientY);
    const nearest = this.nodes.reduce((best, node) => (distance(node) < distance(best) ? node : best));
    return distance(nearest) < 20 ? nearest : null;
  }

  listen() {
    const { view } = this;
    const zoomBy = (factor) => this.look(this.zoom * factor, this.rowAt(view.clientHeight / 2));
    const zoomAt = (factor, clientY) => {
      const offset = clientY - view.getBoundingClientRect().top;
      this.look(this.zoom * factor, this.rowAt(offset), offset);
    };
    this.part("in").onclick = () => zoomBy(2);
    this.part("out").onclick = () => zoomBy(0.5);
    this.part("whole").onclick = () => zoomBy(0);

    const search = this.part("search");
    const find = (exactly) => {
      const wanted = search.value.trim().toLowerCase();
      const classesFirst = [...this.nodes.slice(0, this.root.size), ...this.largestFirst];
      const match = (test) => wanted && classesFirst.find((node) => test(node.name.toLowerCase()));
      const found = match((name) => name === wanted) || (!exactly && match((name) => name.includes(wanted)));
      if (found) this.choose(found);
      else if (wanted && !exactly) this.part("caption").textContent = `No class or group is called “${search.value}”.`;
    };
    search.oninput = (event) => (event.inputType ?? "insertReplacementText") === "insertReplacementText" && find(true);
    search.addEventListener("keydown", (event) => event.key === "Enter" && find(false));

    let dragged = 0;
    view.onpointerdown = () => (dragged = 0);
    view.onpointermove = (event) => {
      if (event.pointerType !== "mouse" || event.buttons !== 1) return;
      dragged += Math.abs(event.movementY);
      view.scrollTop -= event.movementY;
    };
    view.onclick = (event) => {
      // The first click of a double click has moved the tree, so the second would hit another node.
      const node = dragged < 5 && event.detail < 2 && (event.target.node ?? this.nodeAt(event));
      if (!node) return;
      this.choose(node);
      node.item.focus({ preventScroll: true });
    };
    // A pinch on a touchpad arrives as the wheel with Ctrl held. The plain wheel scrolls.
    view.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoomAt(Math.exp(-Math.min(Math.max(event.deltaY, -40), 40) / 100), event.clientY);
    }, { passive: false });

    let spread = null;
    view.addEventListener("touchstart", () => (spread = null), { passive: true });
    view.addEventListener("touchmove", (event) => {
      if (event.touches.length !== 2) return;
      if (event.cancelable) event.preventDefault();
      const [one, other] = event.touches;
      const now = Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
      if (spread) zoomAt(now / spread, (one.clientY + other.clientY) / 2);
      spread = now;
    }, { passive: false });

    view.onkeydown = (event) => {
      const node = this.current;
      const place = this.order.indexOf(node);
      const action = {
        ArrowDown: () => this.moveTo(this.order[place + 1]),
        ArrowUp: () => this.moveTo(this.order[place - 1]),
        ArrowRight: () => this.moveTo(node.children.at(-1)),
        ArrowLeft: () => this.moveTo(node.parent),
        Home: () => this.moveTo(this.root),
        End: () => this.moveTo(this.order.at(-1)),
        Enter: () => this.choose(node),
        " ": () => this.choose(node),
        "+": () => zoomBy(2),
        "-": () => zoomBy(0.5),
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    // Typing and arrows are the tree's own, and must not move to another cell of a notebook.
    this.onkeydown = (event) => {
      if (event.defaultPrevented || event.target === search) event.stopPropagation();
    };
  }
});
