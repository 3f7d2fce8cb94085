// One action is one step of the browser's history. To open another page, Streamlit would add two.

if (!window.partwiseHistory) {
  const state = (window.partwiseHistory = { acted: false });
  const push = history.pushState.bind(history);
  for (const type of ["pointerdown", "click", "keydown", "change", "drop"]) {
    addEventListener(type, () => (state.acted = true), { capture: true });
  }
  history.pushState = (...entry) => {
    state.acted ? push(...entry) : history.replaceState(...entry);
    state.acted = false;
  };
}
