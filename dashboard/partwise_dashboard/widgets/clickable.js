// HTML from the server, in which each element that has `data-<name>` is a button that sends that value.

export default function ({ data: { html, kind, name, selected }, parentElement, setTriggerValue }) {
  const box = parentElement.querySelector("[data-clickable]") ?? parentElement.appendChild(document.createElement("div"));
  box.className = box.dataset.clickable = kind;
  if (box.drawn !== html) box.innerHTML = box.drawn = html;
  for (const button of box.querySelectorAll(`[data-${name}]`)) {
    const value = button.dataset[name];
    const send = () => setTriggerValue("event", { value });
    (button.closest("figure") ?? button).onclick = () => getSelection().isCollapsed && send();
    if (button.matches("button")) continue;
    Object.assign(button, { role: "button", tabIndex: 0, ariaPressed: value === selected });
    button.onkeydown = (event) => (event.key === "Enter" || event.key === " " ? (send(), false) : true);
  }
}
