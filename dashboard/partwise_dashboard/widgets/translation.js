// A browser that translates the page swaps each text node for an element of its own. React goes on editing the node
// that was taken out, so the old words would stay. A node is put back when React touches it, and is translated anew.

const standIns = new WeakMap(); // by text node
const originals = new WeakMap(); // by stand-in, which may hold several
const isReacts = (node) => Object.keys(node).some((key) => key.startsWith("__reactFiber"));

function putBack(text) {
  const standIn = standIns.get(text);
  const texts = originals.get(standIn) ?? [];
  texts.forEach((each) => standIns.delete(each));
  standIn?.replaceWith(...texts);
}

const edits = new MutationObserver((records) => records.forEach(({ target }) => putBack(target)));

function noteSwaps(records) {
  let added;
  for (const { addedNodes, removedNodes, previousSibling, nextSibling } of records) {
    for (const text of removedNodes) {
      if (text.nodeType !== Node.TEXT_NODE || !isReacts(text) || standIns.has(text)) continue;
      added ??= new Set(records.flatMap((record) => [...record.addedNodes]));
      const isStandIn = (node) => added.has(node) && node instanceof Element && !isReacts(node);
      const standIn = [...addedNodes, previousSibling, nextSibling].find(isStandIn);
      if (!standIn) continue;
      standIns.set(text, standIn);
      originals.set(standIn, [...(originals.get(standIn) ?? []), text]);
      edits.observe(text, { characterData: true });
    }
  }
}

new MutationObserver(noteSwaps).observe(document.body, { childList: true, subtree: true });

// React would also throw on finding that a node it removes, or inserts before, is no longer there.
const { removeChild, insertBefore } = Node.prototype;
Node.prototype.removeChild = function (child) {
  putBack(child);
  return removeChild.call(this, child);
};
Node.prototype.insertBefore = function (node, next) {
  putBack(next);
  return insertBefore.call(this, node, next);
};
