// Joins <partwise-tree> to the page: a click goes to the server, and a node that the server names is selected.

export default function ({ data, parentElement, setTriggerValue }) {
  let tree = parentElement.querySelector("partwise-tree");
  if (!tree) {
    tree = parentElement.appendChild(document.createElement("partwise-tree"));
    Object.assign(tree, { known: null, unanswered: [] });
    tree.addEventListener("nodeselect", ({ detail: node }) => {
      if (node === (tree.unanswered.at(-1) ?? tree.known)) return;
      tree.unanswered.push(node);
      tree.send("event", { node });
    });
  }
  tree.send = setTriggerValue;
  tree.draw(data.drawing);
  tree.light(data.lighting);

  // The answer to an earlier click must not undo a later one.
  const answered = tree.unanswered.lastIndexOf(data.selected);
  if (answered >= 0) tree.unanswered.splice(0, answered + 1);
  else if (data.selected !== tree.known) {
    tree.unanswered = [];
    tree.select(data.selected);
  }
  tree.known = data.selected;
}
