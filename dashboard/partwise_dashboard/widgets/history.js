// One action is one step of the browser's history. To open another page, Streamlit would add two.

let acted = false;
const push = history.pushState.bind(history);
for (const type of ["pointerdown", "click", "keydown", "change", "drop"]) {
  addEventListener(type, () => (acted = true), { capture: true });
}
history.pushState = (...entry) => {
  acted ? push(...entry) : history.replaceState(...entry);
  acted = false;
};
