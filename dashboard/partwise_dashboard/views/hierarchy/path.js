// Each question of a path is a button that picks its fork.

export default function ({ data, parentElement, setTriggerValue }) {
  const box = parentElement.querySelector(".path") ?? parentElement.appendChild(document.createElement("div"));
  box.className = "path";
  if (box.drawn !== data.html) box.innerHTML = box.drawn = data.html;
  for (const question of box.querySelectorAll("[data-node]")) {
    const node = Number(question.dataset.node);
    Object.assign(question, { role: "button", tabIndex: 0, ariaPressed: node === data.selected });
    question.onclick = () => setTriggerValue("event", { node });
    question.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      question.click();
    };
  }
}
