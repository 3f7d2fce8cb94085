// Taps and keys for the tree that the server draws. The keys are those of the ARIA tree pattern.

export default function ({ data, parentElement, setTriggerValue }) {
  let box = parentElement.querySelector(".tree-box");
  const isNew = !box;
  if (isNew) {
    box = parentElement.appendChild(document.createElement("div"));
    box.className = "tree-box";
  }
  const rows = () => [...box.querySelectorAll(".row")];
  const rowOf = (node) => box.querySelector(`[data-node="${node}"]`);

  function focus(row, options) {
    if (!row) return;
    box.querySelector('[tabindex="0"]')?.removeAttribute("tabindex");
    row.tabIndex = 0;
    row.focus(options);
  }

  // `open` is true or false to open or close the node, and null to leave it.
  function send(row, open, select) {
    const nodes = (row.dataset.folded ?? row.dataset.node).split(" ").map(Number);
    if (select) {
      box.querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", "false");
      row.setAttribute("aria-selected", "true");
      box.selected = nodes[0];
    }
    setTriggerValue("event", { nodes, open, select });
  }

  // A tap selects a node and opens it. It closes one only on its mark, or when it was selected already.
  function choose(row, onMark) {
    const expanded = row.getAttribute("aria-expanded");
    const closes = expanded === "true" && (onMark || row.getAttribute("aria-selected") === "true");
    send(row, expanded === null ? null : !closes, true);
  }

  box.onclick = (event) => {
    const row = event.target.closest(".row");
    if (!row) return;
    focus(row, { preventScroll: true });
    choose(row, event.clientX < row.querySelector(".name").getBoundingClientRect().left);
  };

  box.onkeydown = (event) => {
    const row = event.target.closest(".row");
    if (!row) return;
    const all = rows();
    const place = all.indexOf(row);
    const expanded = row.getAttribute("aria-expanded");
    const parent = row.parentElement.parentElement.querySelector(":scope > .row");
    const action = {
      ArrowDown: () => focus(all[place + 1]),
      ArrowUp: () => focus(all[place - 1]),
      Home: () => focus(all[0]),
      End: () => focus(all.at(-1)),
      ArrowRight: () => (expanded === "false" ? send(row, true, false) : expanded && focus(all[place + 1])),
      ArrowLeft: () => (expanded === "true" ? send(row, false, false) : focus(parent)),
      Enter: () => choose(row),
      " ": () => choose(row),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };

  if (box.drawn !== data.html) {
    const focused = box.contains(document.activeElement) ? document.activeElement.dataset.node : null;
    box.innerHTML = box.drawn = data.html;
    (rowOf(data.selected) ?? rows()[0]).tabIndex = 0;
    if (focused) focus(rowOf(focused), { preventScroll: true });
  }

  // A selection that was not made here came from the search box, a link or Back.
  const selected = rowOf(data.selected);
  if (selected && box.selected !== data.selected) {
    requestAnimationFrame(() => {
      const offset = selected.getBoundingClientRect().top - box.getBoundingClientRect().top;
      if (offset < 0 || offset + selected.offsetHeight > box.clientHeight) box.scrollTop += offset - box.clientHeight / 2;
      if (data.searched && !isNew) selected.scrollIntoView({ block: "nearest" });
    });
  }
  box.selected = data.selected;
}
